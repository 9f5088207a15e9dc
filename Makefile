PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

# Recipes read these from the environment, so that a path with spaces or quotes stays one word.
DATA ?= digits
BOARD ?= icebreaker
export DATA BOARD

.DEFAULT_GOAL := help
.PHONY: help setup gowin sim bitstream bitstream-sim sweep formal mutate coverage bench paper test test-slow lint lock clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile
	@echo
	@echo '  DATA=my.csv chooses the table, BOARD=name the board, and ARGS="..." adds flags.'

setup: $(READY) ## Create the environment and fetch Icarus Verilog (other targets do it too)
	@$(BIN)/ginisvm doctor --install

gowin: $(VENV)/.gowin ## Add the tools for the Tang Nano boards (172 MB; bitstream does it for them)

sim: $(READY) ## Train, quantize, generate the RTL and verify it under noise
	$(BIN)/ginisvm run "$$DATA" $(ARGS)

bitstream: $(READY) ## The same, then fit the board and build a netlist-checked bitstream
	@case "$$BOARD" in [Tt]ang-*) $(MAKE) --silent gowin;; esac
	$(BIN)/ginisvm run "$$DATA" --board "$$BOARD" $(ARGS)

bitstream-sim: $(READY) ## Unpack an iCE40 bitstream of iris, and simulate it over its UART pins
	@mkdir -p build/unpacked
	$(BIN)/ginisvm train iris -o build/unpacked/float.npz
	$(BIN)/ginisvm quantize build/unpacked/float.npz iris -o build/unpacked/fixed.npz
	$(BIN)/ginisvm bitstream build/unpacked/fixed.npz iris --board icebreaker --lanes 2 \
		--simulate --out build/unpacked

sweep: $(READY) ## Sweep widths and noise, and write the report
	$(BIN)/ginisvm sweep "$$DATA" $(ARGS)

formal: $(READY) ## Prove water-filling, the sums and the handshakes
	$(BIN)/python -m ginisvm_sim.formal $(ARGS)

coverage: $(READY) ## Measure line and toggle coverage of several cores and the links, in Verilator
	$(BIN)/python -m benchmarks.coverage $(ARGS)

mutate: $(READY) ## Plant random faults in the Verilog, and see how many the default run catches
	$(BIN)/python -m ginisvm_sim.mutation $(ARGS)

bench: $(READY) ## Route a few designs, and print resources, Fmax and throughput
	$(BIN)/python -m benchmarks.hardware $(ARGS)

paper: $(READY) ## Repeat the paper's experiments
	$(BIN)/python -m benchmarks.paper $(ARGS)

test: $(READY) ## Run the tests, but for the slow ones
	$(BIN)/pytest -n auto --dist worksteal -m "not slow" $(ARGS)

test-slow: gowin ## Run the tests that synthesize, route, prove or install
	$(BIN)/pytest -n auto --dist worksteal -m slow $(ARGS)

lint: $(READY) ## Run ruff, mypy and import-linter
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: $(READY) ## Bring requirements.lock into line with pyproject.toml
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --group dev \
		--extra cluster --extra excel --extra formal --extra parquet \
		--no-annotate --custom-compile-command "make lock" -o requirements.lock pyproject.toml

clean: ## Remove results and caches, but not the environment
	rm -rf build dist .hypothesis .*_cache

$(VENV)/.gowin: $(READY)
	@echo "Installing the Gowin tools (172 MB) ..." >&2
	@$(BIN)/python -m pip install --quiet --constraint requirements.lock -e '.[gowin]'
	@touch $@

# uv is ten times faster, but only pip knows the mirror that a user may have configured.
$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("ginisvm needs Python 3.11 or later: name one with make PYTHON=...")'
	@echo "Setting up $(VENV) ..." >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@{ $(BIN)/python -m pip install --quiet --constraint requirements.lock uv && \
		$(BIN)/uv pip install --quiet --compile-bytecode --python $(VENV) -r requirements.lock -e .; } || \
		$(BIN)/python -m pip install --quiet -r requirements.lock -e .
	@touch $@
