"""The verification plan names only tests that exist."""

import re
from pathlib import Path

TESTS = Path(__file__).parent
PLAN = (TESTS.parent / "docs/verification.md").read_text().partition("\n### Features")[2]


def missing(plan):
    """A test's name belongs to the path before it."""
    path = TESTS
    for name in re.findall(r"`([\w/]+(?:/|\.py)|test_\w+)`", plan):
        if name.endswith(("/", ".py")):
            path = TESTS / name
            found = path.is_file() or any(path.glob("test_*.py"))
        else:
            found = path.is_file() and f"\ndef {name}(" in path.read_text()
        if not found:
            yield name


def test_every_named_test_exists():
    assert PLAN.count("`test_") > 30
    assert list(missing(PLAN)) == []


def test_a_wrong_name_is_noticed():
    plan = "`sim/nothing/` `test_verification_plan.py` `test_a_wrong_name_is_noticed` `test_no`"
    assert list(missing(plan)) == ["sim/nothing/", "test_no"]
