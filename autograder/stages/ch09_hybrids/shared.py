"""What the checks of chapter 09 have in common."""

from autograder.checking.expect import (
    expect,
    shown,
)
from course import Plan, Step, Verdict

NO_PLAN = "I am sorry, I would rather not."


def planned(*jobs):
    """A plan's JSON, with ids from 1. A job is a description, or a description and a call."""
    steps = [
        Step(id=n, description=job)
        if isinstance(job, str)
        else Step(id=n, description=job[0], tool=job[1].name, args=job[1].arguments)
        for n, job in enumerate(jobs, 1)
    ]
    return Plan(steps=steps).model_dump_json(exclude_defaults=True)


class Marker:
    """A judge with a mark for each draft in turn: a score that fails, or (True, score)."""

    def __init__(self, token, name, *marks):
        self.feedback = [f"Mend {token(f'{name} {n}')}." for n in range(len(marks))]
        self.verdicts = [
            Verdict(*(mark if isinstance(mark, tuple) else (False, mark)), feedback)
            for mark, feedback in zip(marks, self.feedback, strict=True)
        ]
        self.seen = []

    def __call__(self, draft):
        happened = f"The judge was given {shown(draft)}. A draft is always text."
        expect(isinstance(draft, str), happened)
        self.seen.append(draft)
        happened = f"The judge was called once too often. It was given {shown(self.seen)}."
        expect(len(self.seen) <= len(self.verdicts), happened)
        return self.verdicts[len(self.seen) - 1]
