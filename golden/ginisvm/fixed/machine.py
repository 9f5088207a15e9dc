"""The kernel machine in integers: every word, format and width that the hardware has."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..base_machine import Machine
from ..decoders.base import SequenceDecoder
from ..decoders.sequences import sequences_for
from ..decoders.thresholds import Evidence, Thresholds
from ..inputs import InputSteps
from ..parts import Part, Register, Values, Word, Words
from ..storage.registry import stored
from ..support.arrays import Floats, Ints, Labels, Marks, frozen, in_chunks
from ..support.checks import check_range
from ..support.errors import InputError
from .decoders.base import FixedDecoder
from .formats import Format
from .inner_widths import InnerWidths
from .input_stages.base import InputStage
from .input_stages.projection import FixedProjection
from .input_stages.scaling import RawScaling, Scaling
from .integers import exact_dtype, saturate
from .kernels import FixedKernel
from .limits import check_machine
from .scaler import SHIFT_BITS
from .scoring import Scoring
from .thresholds import FixedThresholds

_INPUT_STAGES = ("scaling", "projection", "rescaling")


@stored("fixed-machine")
@dataclass(frozen=True, eq=False, kw_only=True)
class FixedMachine(Machine, InnerWidths):
    """A quantized `KernelMachine`. Make one with `ginisvm.quantize`.

    `input_format` is that of the kernel's features. They are the words that the core takes, unless
    it has input stages: the `scaling` of raw integers, and a `projection` with its `rescaling`.
    """

    inputs: InputSteps
    input_format: Format
    vector_format: Format
    weight_format: Format
    intercept_bits: int
    intercept_shift: int  # an intercept's word, shifted left by this, is in score LSBs
    vectors: Ints  # (n_vectors, n_features)
    norms: Ints | None  # (n_vectors,): each vector's sum of squared levels, for distances
    weights: Ints  # (weights_per_vector, n_vectors): a row for each score, unless sparse
    intercepts: Ints  # (n_scores,)
    kernel: FixedKernel
    decoder: FixedDecoder
    classes: Labels
    rounding: str
    integration: SequenceDecoder | None = None
    destinations: Ints | None = None  # if sparse, the score that each of `weights` is added to
    thresholds: Thresholds | None = None  # in real units; `fixed_thresholds` has their words
    scaling: RawScaling | None = None  # does the arithmetic of `inputs`
    projection: FixedProjection | None = None
    rescaling: Scaling | None = None

    def __post_init__(self) -> None:
        for name in ("vectors", "norms", "weights", "destinations", "intercepts"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, frozen(getattr(self, name), np.int64))
        object.__setattr__(self, "classes", frozen(self.classes))
        check_machine(self)

    @property
    def input_stages(self) -> dict[str, InputStage]:
        """By their fields, in the order of the datapath."""
        return {name: stage for name in _INPUT_STAGES if (stage := getattr(self, name))}

    @cached_property
    def input_words(self) -> Values:
        """What the core takes for each sample."""
        taken = (stage.takes for stage in self.input_stages.values())
        return next(taken, Values(self.n_features, self.input_format.bits, signed=True))

    @property
    def n_inputs(self) -> int:
        return self.input_words.length

    @property
    def word_bits(self) -> int:
        return self.input_words.bits

    @property
    def scaled_format(self) -> Format:
        """Of the words that stand for the results of `inputs`."""
        return self.projection.word_format if self.projection else self.input_format

    @cached_property
    def host_steps(self) -> InputSteps:
        """What the host does to a row, before it rounds that to `word_format`."""
        return self.scaling.host_steps(self.inputs) if self.scaling else self.inputs

    @property
    def word_format(self) -> Format:
        """For unsigned words it is a bit wider than they are, and `host_steps` has the limits."""
        _, bits, signed = self.input_words
        return Format(bits + (not signed), 1.0) if self.scaling else self.scaled_format

    @cached_property
    def without_input_stages(self) -> Self:
        """The rest of the datapath, whose rows are the kernel's features."""
        if not self.input_stages:
            return self
        stages: dict[str, Any] = dict.fromkeys(_INPUT_STAGES)
        return replace(self, inputs=InputSteps.identity(self.n_features), **stages)

    @property
    def n_scores(self) -> int:
        return len(self.intercepts)

    @property
    def weights_per_vector(self) -> int:
        return len(self.weights)

    @property
    def destination_bits(self) -> int:
        """Zero unless the weights are sparse."""
        return 0 if self.destinations is None else (self.n_scores - 1).bit_length()

    @property
    def measures_distances(self) -> bool:
        return self.kernel.on_distances

    @property
    def distance_scale(self) -> float:
        """What one LSB of a squared distance stands for."""
        return (self.input_format.scale / 2**self.kernel.input_shift) ** 2

    @property
    def score_scale(self) -> float:
        """What one LSB of a score stands for."""
        return self.weight_format.scale * self.kernel.scale

    @property
    def decoded_values(self) -> Values:
        """What the decoder makes of each sample."""
        return self.decoder.values(
            n_scores=self.n_scores, n_classes=len(self.classes), score_bits=self.score_bits
        )

    @property
    def values(self) -> Values:
        """What the core sends for each sample."""
        decoded = self.decoded_values
        return self.integration.values(decoded) if self.integration else decoded

    @property
    def value_meaning(self) -> list[str]:
        """What the core's answers mean, as lines of a comment."""
        later = self.integration.meaning if self.integration else []
        lines = [self.decoder.meaning(self.score_scale), *later]
        if self.thresholds and self.thresholds.positive is not None:
            lines.append(f"The positive class is that of label {self.thresholds.positive}.")
        if self.thresholds and self.thresholds.rejects:
            lines.append(f"Label {len(self.classes)} is no class: the answer is unknown.")
        return lines

    @cached_property
    def fixed_thresholds(self) -> FixedThresholds | None:
        if self.thresholds is None:
            return None
        bits, lsb = self._evidence_format
        return FixedThresholds.of(
            self.thresholds,
            bits=bits,
            lsb=lsb,
            distance_bits=self.distance_bits,
            distance_lsb=self.distance_scale,
        )

    @property
    def parts(self) -> dict[str, Part]:
        """By their fields, in the order of the datapath."""
        names = (*_INPUT_STAGES, "kernel", "decoder", "integration")
        parts = {name: getattr(self, name) for name in names}
        parts["thresholds"] = self.fixed_thresholds
        return {name: part for name, part in parts.items() if part is not None}

    @property
    def memories(self) -> dict[str, Words]:
        memories = {
            "vectors": Words(self.vectors, self.vector_format.bits, signed=True),
            "weights": Words(self.weights, self.weight_format.bits, signed=True),
            "intercepts": Words(self.intercepts, self.intercept_bits, signed=True),
        }
        if self.destinations is not None:
            memories["destinations"] = Words(self.destinations, self.destination_bits, signed=False)
        if self.norms is not None:
            memories["norms"] = Words(self.norms, self.norm_bits, signed=False)
        for part in self.parts.values():
            memories |= part.memories
        return memories

    @property
    def parameters(self) -> dict[str, Word]:
        """The single numbers that are loaded with a model, in the order of their row."""
        scaler = self.kernel.scaler
        parameters = {
            "kernel_shift": scaler.shift_word,
            "kernel_factor": Word(scaler.factor, scaler.factor_bits, signed=False),
            "intercept_shift": Word(self.intercept_shift, SHIFT_BITS - 1, signed=False),
        }
        for part in self.parts.values():
            parameters |= part.parameters
        return parameters

    @property
    def registers(self) -> dict[str, Register]:
        """What the host may set while the core runs. Each has a port `set_<name>`."""
        each = (part.registers(self.score_scale) for part in self.parts.values())
        return {name: register for own in each for name, register in own.items()}

    def with_registers(self, **words: int) -> Self:
        """The same hardware with other words in the named registers."""
        for name, word in words.items():
            if (register := self.registers.get(name)) is None:
                raise InputError(f"this model has no register {name!r}")
            check_range(name, word, register.least, register.most)
        return self.with_words(**{name: int(word) for name, word in words.items()})

    def with_words(self, **words: Any) -> Self:
        """The same hardware with other words in the named memories or registers."""
        for field, part in self.parts.items():
            names = words.keys() & {*part.memories, *part.registers(self.score_scale)}
            if names:
                own = {name: words.pop(name) for name in names}
                words[field] = part.with_words(**own)
        return replace(self, **words)

    def without_settings(self) -> Self:
        """What the model's identity is taken from, so that no register changes it."""
        parts: dict[str, Any] = {name: p.without_settings() for name, p in self.parts.items()}
        return replace(self, **parts)

    @cached_property
    def weight_levels(self) -> Ints:
        """Shape (n_scores, n_vectors). A destination beyond the last score leads nowhere."""
        levels = self.weight_format.levels(self.weights)
        if self.destinations is None:
            return levels
        dense = np.zeros((1 << self.destination_bits, self.n_vectors), np.int64)
        np.add.at(dense, (self.destinations, np.arange(self.n_vectors)), levels)
        return dense[: self.n_scores]

    @property
    def real_vectors(self) -> Floats:
        return self.vector_format.values(self.vectors)

    @property
    def real_weights(self) -> Floats:
        """Shape (n_scores, n_vectors)."""
        return self.weight_levels.astype(float) * self.weight_format.scale

    @property
    def real_intercepts(self) -> Floats:
        return (self.intercepts << self.intercept_shift) * self.score_scale

    @cached_property
    def scoring(self) -> Scoring:
        return Scoring(
            vectors=self.vector_format.levels(self.vectors).astype(exact_dtype(self.dot_bits)),
            norms=self.norms,
            weights=self.weight_levels.astype(exact_dtype(self.sum_bits)),
            intercepts=self.intercepts << self.intercept_shift,
            kernel=self.kernel,
            rounding=self.rounding,
        )

    @property
    def model_bits(self) -> int:
        """All stored words and tables."""
        return sum(memory.words.size * memory.bits for memory in self.memories.values())

    def with_decode_margin(self, decode_margin: float) -> Self:
        """The same hardware with another value in its gain register. No label changes."""
        return replace(self, decoder=self.decoder.with_margin(decode_margin, self.score_scale))

    def encode(self, X: Any) -> Ints:
        """The input words that the core takes for rows `X`. They saturate."""
        return self.word_format.words(self.host_steps(X))

    def feature_words(self, codes: Ints) -> Ints:
        """What the input stages make of input words."""
        for stage in self.input_stages.values():
            codes = stage(codes)
        return codes

    def codes_near(self, features: Floats) -> Ints:
        """Input words that bring the kernel's features near these, such as its vectors."""
        words = self.input_format.words(features)
        for stage in reversed(self.input_stages.values()):
            words = stage.preimage(words)
        return words

    def input_map(self) -> tuple[Floats, Floats, Ints, Ints]:
        """`encode` for firmware: word = round(x · gain + bias), held to low … high."""
        steps, words = self.host_steps, self.word_format
        gain, bias = steps.scale / words.step, (steps.offset - words.offset) / words.step
        return gain, bias, words.words(steps.low), words.words(steps.high)

    def trace(
        self, codes: Ints, impulses: Ints | None = None, ends: Marks | None = None
    ) -> dict[str, Ints]:
        """Every stage's values for input words `codes`, in the order of the datapath.

        `inputs`, any input stages, `dots`, `distances` (RBF), `kernels`, `scores`, the decoder's
        own stages, `terms` (integration), `labels` and `values`. `impulses`, of shape
        (n, n_scores), are added to the scores. `ends` marks each sequence's last frame, and by
        default every frame.
        """
        stages = {"inputs": codes, **self._kernel_stages(codes)}
        nearest = stages["distances"].min(axis=1) if self._needs_nearest else None
        return stages | self.decide(self.scoring.weigh(stages["kernels"]), impulses, ends, nearest)

    def respond(
        self, codes: Ints, impulses: Ints | None = None, ends: Marks | None = None
    ) -> dict[str, Ints]:
        """`trace` from `scores` onward, in memory that does not grow with rows × vectors."""
        scores, nearest = self._scores(codes, with_nearest=self._needs_nearest)
        return self.decide(scores, impulses, ends, nearest)

    def evidence(self, X: Any, ends: Marks | None = None) -> Evidence:
        """What any thresholds would be compared with, in real units."""
        scores, nearest = self._scores(self.encode(X), with_nearest=self.measures_distances)
        values = self.decide(scores, ends=ends)["values"] if self.integration else scores
        distances = None if nearest is None else nearest * self.distance_scale
        return Evidence.of(self, values * self._evidence_format[1], distances, ends)

    def kernel_values(self, codes: Ints) -> Ints:
        """Shape (n, n_vectors)."""
        return self._kernel_stages(codes)["kernels"]

    def decide(
        self,
        scores: Ints,
        impulses: Ints | None = None,
        ends: Marks | None = None,
        nearest: Ints | None = None,
    ) -> dict[str, Ints]:
        """The stages from `scores` on. Without the `nearest` vector's distance, no row is far."""
        if impulses is not None:
            scores = saturate(scores + impulses, self.score_bits)
        stages = {"scores": scores} | self.decoder.decode(scores, self.rounding)
        if self.integration:
            del stages["labels"]
            stages["terms"] = terms = stages.pop("values")
            stages["labels"], stages["values"] = self.integration.decide(terms, ends)
        if self.fixed_thresholds:
            values = stages["values"] if self.integration else scores
            evidence = Evidence.of(self, values, nearest, ends)
            stages["labels"] = self.fixed_thresholds.labels(evidence)
        return stages

    def saturations(self, X: Any) -> dict[str, int]:
        """How many inputs and kernel values of rows `X` were held at a limit."""
        wanted, words = self.inputs.unclipped(X), self.scaled_format
        nearest = words.values(words.words(np.clip(wanted, self.inputs.low, self.inputs.high)))
        held, codes = np.abs(nearest - wanted) > words.step * 0.5001, self.encode(X)

        def count(chunk: Ints) -> Ints:
            dots = self.scoring.dots(self.feature_words(chunk))
            return self.kernel.saturates(dots, self.rounding).sum(axis=1)

        kernels = in_chunks(count, codes, cells_per_row=self.n_vectors)
        return {"inputs": int(held.sum()), "kernels": int(kernels.sum())}

    def predictions_of(self, labels: Ints, values: Ints) -> Labels:
        """What `predict` returns for the core's answers. Without classes, that is the score."""
        return self.outcomes[labels] if len(self.classes) else values[:, 0] * self.score_scale

    def probabilities_of(self, values: Ints) -> Floats:
        """What `predict_proba` returns for the core's answers."""
        return self.decoder.probabilities(values, self.score_scale)

    def predict(self, X: Any, *, groups: Any = None) -> Labels:
        """One for each row, or for each sequence that `groups` names."""
        return self.predictions_of(*self._decisions(X, groups))

    def predict_proba(self, X: Any, *, groups: Any = None) -> Floats:
        """Shape (n, n_classes), in the order of `classes`."""
        return self.probabilities_of(self._decisions(X, groups)[1])

    def _decisions(self, X: Any, groups: Any) -> tuple[Ints, Ints]:
        codes = self.encode(X)
        sequences = sequences_for(self.integration, groups, len(codes))
        answers = self.respond(codes[sequences.order], ends=sequences.ends)
        decided = sequences.decided(self.integration)
        return answers["labels"][decided], answers["values"][decided]

    @property
    def _needs_nearest(self) -> bool:
        return self.thresholds is not None and self.thresholds.max_distance is not None

    @property
    def _evidence_format(self) -> tuple[int, float]:
        """The width and the LSB of a score or, with integration, of one frame's value."""
        if not self.integration or self.decoder.sends_scores:
            return self.score_bits, self.score_scale
        return self.decoded_values.bits, 2.0 ** -(self.decoder.probability_bits or 0)

    def _scores(self, codes: Ints, *, with_nearest: bool) -> tuple[Ints, Ints | None]:
        def columns(chunk: Ints) -> Ints:
            stages = self._kernel_stages(chunk)
            scores = self.scoring.weigh(stages["kernels"])
            return np.c_[scores, stages["distances"].min(axis=1)] if with_nearest else scores

        table = in_chunks(columns, codes, cells_per_row=self.n_vectors)
        return (table[:, :-1], table[:, -1]) if with_nearest else (table, None)

    def _kernel_stages(self, codes: Ints) -> dict[str, Ints]:
        stages = {}
        for stage in self.input_stages.values():
            stages[stage.stage] = codes = stage(codes)
        return stages | self.scoring.kernel_stages(codes)
