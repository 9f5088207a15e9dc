"""The examples in the manual run, and its commands, flags and links exist."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from ginisvm_cli.app import app
from ginisvm_cli.main import execute

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: .* -->\n+)?^```(\w+)\n((?s:.*?))^```", re.MULTILINE)


def examples(page, language):
    blocks = BLOCK.findall(page.read_text())
    return [code for skipped, kind, code in blocks if kind == language and not skipped]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each([page for page in PAGES if examples(page, "python") and page.name != "tutorial.md"])
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in examples(page, "python"):
        exec(compile(code, page.name, "exec"), names)
    assert len(names) > 1


@pytest.mark.slow
def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for skipped, kind, code in BLOCK.findall((ROOT / "docs/tutorial.md").read_text()):
        if kind == "python" and not skipped:
            exec(compile(code, "tutorial.md", "exec"), {})
        elif kind == "sh" and not skipped:
            for line in code.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert (program, execute(arguments)) == ("ginisvm", 0), line
    assert list(tmp_path.glob("**/*.bin"))


@each(PAGES)
def test_commands_and_flags_exist(page):
    commands = typer.main.get_command(app).commands
    text = page.read_text().replace("\\\n", " ")
    for name, rest in re.findall(r"(?:^|`|\$ )ginisvm ([a-z][a-z-]+)([^`\n#|]*)", text, re.M):
        if name in commands:
            flags = {flag for p in commands[name].params for flag in (*p.opts, *p.secondary_opts)}
            assert set(re.findall(r"(?<!\S)--[\w-]+", rest)) <= flags | {"--help"}, (name, rest)
    targets = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.M)
    assert set(re.findall(r"(?:^|`)make ([a-z-]+)(?=`|$| +[A-Z#])", text, re.M)) <= set(targets)


@each(PAGES)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()
