"""What the checks of chapter 04 have in common."""

import json

import pytest

from autograder.checking.expect import (
    expect,
    expect_equal,
)
from course import Verdict, scripted


def written(passed, score=5, feedback="See @."):
    return json.dumps({"passed": passed, "score": score, "feedback": feedback}, ensure_ascii=False)


class Examiner:
    """A judge with a mark for each draft: a score that fails, or (True, score)."""

    def __init__(self, token, *marks):
        rounds = range(1, len(marks) + 1)
        self.drafts = [f"Draft {n}: {token(f'draft {n}')}" for n in rounds]
        self.lessons = [f"Lesson {n}: {token(f'lesson {n}')}" for n in rounds]
        self.feedback = [f"Mend {token(f'feedback {n}')}." for n in rounds]
        self.verdicts = [
            Verdict(*(mark if isinstance(mark, tuple) else (False, mark)), feedback)
            for mark, feedback in zip(marks, self.feedback, strict=True)
        ]
        self.seen = []

    def __call__(self, draft):
        self.seen.append(draft)
        expect(
            draft in self.drafts,
            f"The judge was given {draft!r}, which is not one of the model's drafts.",
            "Judge the text of each draft as it came, and nothing else.",
        )
        return self.verdicts[self.drafts.index(draft)]

    def revising(self):
        return scripted(*self.drafts)

    def learning(self):
        return scripted(
            *(text for pair in zip(self.drafts, self.lessons, strict=True) for text in pair)
        )

    def expect_record(self, result, rounds):
        once = "Judge every draft exactly once, the last one too."
        expect_equal("What the judge saw", self.seen, self.drafts[:rounds], once)
        record = "The result lists every draft and every verdict, the last ones too."
        expect_equal("result.drafts", result.drafts, self.drafts[:rounds], record)
        expect_equal("result.verdicts", result.verdicts, self.verdicts[:rounds], record)


BEST = pytest.mark.parametrize(
    ("scores", "best", "cause"),
    [
        ((4, 6, 2), 1, "A revision can be worse. At the cap return the best draft, not the last."),
        ((3, 7, 7), 1, "On a tie the earliest draft wins."),
        (
            (0, 0, 0),
            0,
            "0 is a score too. There is always a best draft, and on a tie it is the first.",
        ),
        ((1, 2, 8), 2, "The last draft is judged too, and may be the best."),
    ],
    ids=["middle", "tie", "zeros", "last"],
)
DECIDES = "`verdict.passed` alone ends the loop, and the draft that passed is the answer."
FAILS = "Go on while `verdict.passed` is false: a `Verdict` itself always counts as true."
BLANK = 'A reply\'s content can be None. Treat it as the draft `""`, and judge it like any other.'


def blank_fails(draft):
    expect(isinstance(draft, str), f"The judge was given {draft!r}. A draft is always text.", BLANK)
    return Verdict(bool(draft), 5, "Write something.")
