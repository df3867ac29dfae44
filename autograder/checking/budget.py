"""Holds an agent of the learner's own design to its `max_calls`."""

from autograder.checking.expect import Mismatch
from autograder.checking.rules import Cause, Rule, Wrote, lacks, raised
from course import Chat, scripted
from course.models.script import Item
from course.runs.trace import SIMULATED
from solutions.hybrids import OutOfCalls

# The model answers so many calls more, so that a near miss gets a count in its report.
SLACK = 3
WITHIN_BUDGET = Rule(
    "run makes at most `max_calls` model calls",
    Cause("Your code never reads `max_calls`.", lacks(r"^(?!def ).*max_calls")),
)
LETS_OUT_OF_CALLS_OUT = Cause(
    "`limited` raises `OutOfCalls` when the budget is used up, and your code lets it out.",
    raised(OutOfCalls, "model calls are used"),
    Wrote(r"\blimited\("),
    lacks("raise OutOfCalls"),
)


class OverBudget(Mismatch):
    """Too many model calls, which no reply of the model's can excuse."""


def chat_for(model: Item, budget: int) -> Chat:
    """A simulated model, which stops a run that goes far beyond its budget."""
    return scripted(model, repeat=True, max_calls=budget + SLACK, model=SIMULATED)


def expect_within(budget: int, made: int) -> None:
    """A run that has `made` so many model calls has kept to its budget."""
    if made > budget:
        more = " and was then stopped" * (made > budget + SLACK)
        happened = f"Your agent made {made} model calls{more}. max_calls is {budget}."
        with WITHIN_BUDGET:
            raise OverBudget(happened, at=budget + 1, got=made, wanted=budget)
