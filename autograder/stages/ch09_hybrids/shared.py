"""What the checks of chapter 09 have in common."""

import ast
import re
from contextlib import suppress

from autograder.checking.expect import expect_sent
from autograder.checking.rules import Cause, got
from course import Plan, Step, Verdict

NO_PLAN = "I am sorry, I would rather not."
GOOD = (True, 9)
# Not in the order of the alphabet, so that sorting by a text cannot break a tie in the right way.
TITLES = ("Moon", "Boat", "Temple", "Crow", "Frost", "River")


def planned(*jobs, ids=None):
    """A plan's JSON. A job is a description, or a description and a call."""
    steps = [
        Step(id=n, description=job)
        if isinstance(job, str)
        else Step(id=n, description=job[0], tool=job[1].name, args=job[1].arguments)
        for n, job in zip(ids or range(1, len(jobs) + 1), jobs, strict=True)
    ]
    return Plan(steps=steps).model_dump_json(exclude_defaults=True)


def titled(token, kind, how_many):
    """So many different texts, such as "Moon, draft 1: k4t9c2"."""
    return [
        f"{TITLES[n % len(TITLES)]}, {kind} {n + 1}: {token(f'{kind} {n}')}"
        for n in range(how_many)
    ]


class Marker:
    """A judge with a mark for each draft in turn, the last for any more.

    A mark is a score that fails, (True, score), or a whole verdict.
    """

    def __init__(self, token, name, *marks):
        def verdict(n, mark):
            passed, score = mark if isinstance(mark, tuple) else (False, mark)
            return Verdict(passed, score, f"Look at {{part}} {token(f'{name} {n}')}. Mend it.")

        self.verdicts = [
            mark if isinstance(mark, Verdict) else verdict(n, mark) for n, mark in enumerate(marks)
        ]
        self.feedback = [verdict.feedback for verdict in self.verdicts]
        self.seen = []

    def __call__(self, draft):
        self.seen.append(draft)
        return self.verdicts[min(len(self.seen), len(self.verdicts)) - 1]


def expect_told(trace, number, texts):
    """Request `number` holds each of the texts, which are given by what they are."""
    for what, text in texts.items():
        expect_sent(trace, number, what, text)


def _must_beat_zero(seen):
    """A name is set to 0, is later set to something else, and is what a value has to exceed."""
    zeros, others = set(), set()
    for line in seen.code.splitlines():
        with suppress(SyntaxError, IndexError):
            statement = ast.parse(line).body[0]
            if isinstance(statement, ast.Assign):
                sides = statement.targets[0], statement.value
                pairs = zip(*(getattr(side, "elts", [side]) for side in sides), strict=False)
                for name, value in pairs:
                    if ast.unparse(value) in ("0", "0.0"):
                        zeros.add(ast.unparse(name))
                    elif not isinstance(value, ast.BinOp):
                        others.add(ast.unparse(name))
    tests = (rf"(?m)^(el)?if \S+ > {re.escape(name)}:$" for name in zeros & others)
    return any(re.search(test, seen.code) for test in tests)


STARTS_AT_ZERO = Cause(
    "Your best score starts at 0, so a draft that scores 0 never beats it. Start below 0.",
    got(""),
    _must_beat_zero,
)
