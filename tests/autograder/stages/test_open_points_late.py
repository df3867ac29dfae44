"""Where a statement of chapters 07 to 10 leaves a point open, either way gets full points."""

import pytest

from autograder import grade
from tests.notebooks import answer, edited

ASKS_TWICE = """\
    from openai import APIError

    def chat(ask=chat, **request):
        try:
            return ask(**request)
        except APIError:
            return ask(**request)

"""
RUNS_TWICE = """\
                with (trace := Trace()):
                    correct = task.accepts(agent(chat, task.question, tools).answer)
"""


def asking_twice(line):
    return line, ASKS_TWICE + line


OPEN_POINTS = {
    "confirm gets its arguments by name": (
        "guard",
        ("confirm(tool.name, arguments)", "confirm(name=tool.name, arguments=arguments)"),
    ),
    "the message of pdf_texts is passed on": (
        "make_server",
        (
            *("except ValueError:", "except ValueError as error:"),
            *('f"{path} cannot be read as a PDF."', "str(error)"),
        ),
    ),
    "the error has only the file's name": (
        "make_server",
        ("no file {path}", "no file {file.name}"),
    ),
    "a review sends a failed request again": ("review_plan", asking_twice("    def judge_draft")),
    "refining sends a failed request again": ("refine_prompt", asking_twice("    def edited")),
    "a hybrid sends a failed request again": ("run_hybrid", asking_twice('    best, top = ""')),
    "steps run in the order of their ids": (
        "run_hybrid",
        ("in plan.steps:", "in sorted(plan.steps, key=lambda step: step.id):"),
    ),
    "a run whose request failed is tried again": (
        "evaluate",
        ("                raise\n", RUNS_TWICE),
    ),
}


@pytest.mark.parametrize(("name", "changes"), OPEN_POINTS.values(), ids=OPEN_POINTS)
def test_an_open_point_costs_nothing(name, changes):
    report = grade(name, answer(name, edited(name, *changes)))
    assert report.points == report.max_points, str(report)
