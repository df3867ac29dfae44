from math import isclose

import pytest

from autograder.checking.expect import expect, said, shown, stage
from autograder.checking.rules import Rule
from course import Task, scripted
from course.runs.trace import message_text


@stage(1, Rule("Every other task is asked once"))
@pytest.mark.parametrize(
    ("steps", "shots", "places"),
    [([4, 1, 6, 5, 2], 2, [1, 4]), ([1, 3, 7, 5], 1, [0]), ([5, 2, 2, 1, 2, 9, 3], 3, [1, 2, 3])],
    ids=["mixed", "shortest first", "a tie"],
)
def test_the_score_is_of_the_other_tasks(mend_few_shot_score, trace, token, steps, shots, places):
    """The tasks have {steps} steps, and `shots` is {shots}."""
    tasks = [Task(f"What is in box {token(str(n))}?", 701 + 13 * n, s) for n, s in enumerate(steps)]
    examples = [tasks[place] for place in places]
    others = [task for task in tasks if task not in examples]

    def knows_all_but_one(request):
        asked = message_text(request["messages"][-1])
        return next(
            (f"It is {t.answer}." for t in tasks if t.question in asked and t != others[0]), "0"
        )

    score = mend_few_shot_score.unchecked(
        scripted(knows_all_but_one, repeat=True), list(tasks), shots
    )
    asked = []
    for number in range(1, len(trace.model_calls) + 1):
        system, user = (" ".join(said(trace, number, role)) for role in ("system", "user"))
        with Rule("the fewest `steps` are the examples ... The system message holds"):
            for task in tasks:
                which = f"{task.question!r}, whose `steps` is {task.steps}"
                if task in examples:
                    holds = task.question in system and str(task.answer) in system
                    happened = f"should hold the question and the answer of {which}"
                else:
                    holds = task.question not in system
                    happened = f"holds {which}. That is not one of the examples"
                expect(holds, f"The system message of request {number} {happened}.", at=number)
        for task in examples:
            happened = f"Request {number} asks {task.question!r}, which is one of its own examples."
            expect(task.question not in user, happened, at=number)
        asked += [task for task in others if task.question in user]
    for task in others:
        times = asked.count(task)
        happened = f"was asked {times} times" if times else "was never asked"
        expect(times == 1, f"{task.question!r} is no example, and {happened}.")

    with Rule("It returns the share"):
        right, total = len(others) - 1, len(others)
        expect(
            isinstance(score, int | float) and isclose(score, right / total),
            f"The model got {right} of {total} right, and you returned {shown(score)}.",
        )
