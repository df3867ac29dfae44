import ast
import difflib

import pytest

from autograder import grade
from autograder.catalogue import CHECKOUT, exercises
from tests.notebooks import answer, edited, namespace, reference

FOLDER = CHECKOUT / "tests" / "answers"
OTHER_STYLES = [
    (file.name, exercise.name)
    for exercise in exercises().values()
    for file in sorted(FOLDER.glob(f"{exercise.module}*.py"))
]


def other_style(file, name):
    return namespace(exercises()[name].chapter, (FOLDER / file).read_text(encoding="utf-8"))[name]


def assert_full_points(report):
    assert (report.points, report.borrowed) == (report.max_points, []), str(report)


@pytest.mark.parametrize("name", exercises())
def test_the_reference_typed_into_a_cell_passes(name):
    report = grade(name, answer(name, reference(name)))
    assert_full_points(report)
    assert (len(report.stages), len(exercises()[name].hints)) == (report.max_points, 3)


@pytest.mark.parametrize(("file", "name"), OTHER_STYLES)
def test_an_answer_in_another_style_passes(file, name, monkeypatch):
    monkeypatch.setenv("LOOPBOOK_SEED", file)
    assert_full_points(grade(name, other_style(file, name)))


def shape(source, name):
    """A definition's syntax in order, without its names, texts and annotations."""

    def walk(node):
        yield node.attr if isinstance(node, ast.Attribute) else type(node).__name__
        if not isinstance(node, ast.JoinedStr | ast.arguments):
            for child in ast.iter_child_nodes(node):
                if not isinstance(child, ast.expr_context):
                    yield from walk(child)

    found = [one for one in ast.parse(source).body if getattr(one, "name", None) == name]
    return [kind for one in found for kind in walk(one)]


def test_no_other_style_is_a_near_copy_of_its_reference():
    def likeness(file, name):
        sources = reference(name), (FOLDER / file).read_text(encoding="utf-8")
        return difflib.SequenceMatcher(None, *(shape(s, name) for s in sources), False).ratio()

    assert [style for style in OTHER_STYLES if likeness(*style) > 0.75] == []


def test_every_exercise_has_answers_in_other_styles():
    assert {name for _, name in OTHER_STYLES} == set(exercises())


@pytest.mark.parametrize(
    "habit",
    [
        "print(messages)",
        "import logging; logging.warning('one more step')",
        "import warnings; warnings.warn('careful')",
        "import sys; print('oh', file=sys.stderr, flush=True)",
        "import time; time.sleep(60)",
        "breakpoint()",
    ],
)
def test_a_harmless_habit_costs_nothing_and_stays_quiet(habit, capfd):
    source = edited("run_agent", "        reply = ", f"        {habit}\n        reply = ")
    assert_full_points(grade("run_agent", answer("run_agent", source)))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "change",
    [
        ("append(reply)", "append(reply.to_dict())"),
        ("tools=tools.schemas", 'tools=tools.schemas, temperature=0, tool_choice="auto"'),
        ('"content": task', '"content": [{"type": "text", "text": task}]'),
        ("if system else []", 'if system else [{"role": "system", "content": "Be brief."}]'),
        (
            "def run_agent",
            "from functools import wraps\n"
            "@(lambda f: wraps(f)(lambda *a, **k: f(*a, **k)))\ndef run_agent",
        ),
    ],
)
def test_what_the_statement_leaves_free_is_free(change):
    assert_full_points(grade("run_agent", answer("run_agent", edited("run_agent", *change))))
