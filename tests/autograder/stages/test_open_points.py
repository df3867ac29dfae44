"""Where a statement leaves a point open, either way gets full points."""

import pytest

from autograder import grade
from tests.notebooks import answer, edited

SPLIT_OUTSIDE_BRACKETS = """def split(text):
        pieces, start = [], 0
        for label in LABEL.finditer(text):
            body, depth = text[start : label.start()], 0
            for character in body:
                depth = max(0, depth + (character == "[") - (character == "]"))
            if not depth:
                pieces += [body, label[1]]
                start = label.end()
        return [*pieces, text[start:]]

    pieces = [piece.strip() for piece in split("""
BARE_EMPTY_RESULT = (
    'return PlanResult(answer, "answered" if answer else "empty", plan, results)',
    'if not answer:\n        return PlanResult("", "empty")\n'
    '    return PlanResult(answer, "answered", plan, results)',
)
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
    "a label inside any open bracket is text": (
        "parse_step",
        ("pieces = [piece.strip() for piece in LABEL.split(", SPLIT_OUTSIDE_BRACKETS),
    ),
    "a step with an empty description is not valid": (
        "parse_plan",
        (
            "        if step.id in earlier:",
            "        if not step.description.strip():\n"
            '            raise ValueError(f"Step {step.id} needs a description.")\n'
            "        if step.id in earlier:",
        ),
    ),
    "an empty description is no description": (
        "parse_plan",
        ('"description" in item', 'bool(item.get("description"))'),
    ),
    "an empty answer comes without the plan": ("run_plan_and_execute", BARE_EMPTY_RESULT),
    "an empty answer comes without the conclusions": ("run_plan_and_solve", BARE_EMPTY_RESULT),
    "the pending step with the lowest id is next": (
        "run_replanning",
        ("progress.pending[0]", "min(progress.pending, key=lambda step: step.id)"),
    ),
    "flag gets the step as it was written": (
        "run_replanning",
        ("flag(step,", "flag(progress.steps[step.id],"),
    ),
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
    "a hybrid sends a failed request again": (
        "run_hybrid",
        asking_twice('    best_draft, best_score = ""'),
    ),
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
