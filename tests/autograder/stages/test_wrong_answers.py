from importlib import import_module

import pytest

from autograder import grade
from autograder.catalogue import chapters, exercises
from tests.notebooks import answer

MODULES = [chapter.module for chapter in chapters().values()]
WRONG = [wrong for name in MODULES for wrong in import_module(f"tests.mistakes.{name}").WRONG]


@pytest.mark.parametrize("wrong", WRONG, ids=lambda wrong: f"{wrong.exercise}: {wrong.mistake}")
def test_the_mistake_costs_points_and_is_named(wrong):
    report = grade(wrong.exercise, answer(wrong.exercise, wrong.source))
    assert report.points < report.max_points
    assert wrong.says in " ".join(str(report).split()), str(report)


def test_every_exercise_has_wrong_answers():
    assert {wrong.exercise for wrong in WRONG} == set(exercises())
