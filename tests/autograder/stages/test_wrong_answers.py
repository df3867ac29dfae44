import re
from importlib import import_module

import pytest

from autograder import grade
from autograder.catalogue import CHECKOUT, chapters, exercises
from tests.notebooks import answer

MODULES = [chapter.module for chapter in chapters().values()]
WRONG = [wrong for name in MODULES for wrong in import_module(f"tests.mistakes.{name}").WRONG]
UNSEEN = re.findall(
    r"(?ms)^# %% (\w+)\n# Bug: ([^\n]*)\n(.*?)(?=^# %%|\Z)",
    (CHECKOUT / "tests" / "data" / "unseen_bugs.txt").read_text(encoding="utf-8"),
)


@pytest.fixture
def hasty(monkeypatch):
    """The checks end at the first failure, which is the one that a report tells."""
    monkeypatch.setattr(
        "autograder.diagnosis.grading._is_decided",
        lambda stage, outcomes: any(outcome.failure for outcome in outcomes),
    )


@pytest.mark.parametrize("wrong", WRONG, ids=lambda wrong: f"{wrong.exercise}: {wrong.mistake}")
def test_the_mistake_costs_points_and_is_named(wrong, hasty):
    report = grade(wrong.exercise, answer(wrong.exercise, wrong.source))
    assert report.points < report.max_points
    assert wrong.says in " ".join(str(report).split()), str(report)
    assert report.failure.lines or report.failure.kind in ("runaway", "reference"), str(report)


@pytest.mark.parametrize(("name", "bug", "source"), UNSEEN, ids=[row[1] for row in UNSEEN])
def test_a_strangers_bug_costs_points_and_its_report_quotes_their_code(name, bug, source):
    report = grade(name, answer(name, source))
    assert report.points < report.max_points
    lines, typed = report.failure.lines, source.split("\n")
    assert lines and all(
        one.code.split("\n")[0].strip()[:40] in typed[one.number - 1] for one in lines
    )
    assert bool(report.failure.cause) != bool(report.failure.rule)


def test_every_exercise_has_wrong_answers():
    assert {wrong.exercise for wrong in WRONG} == set(exercises())
    assert len(UNSEEN) == 40
