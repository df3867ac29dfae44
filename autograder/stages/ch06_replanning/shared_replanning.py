"""The rules of `run_replanning`, and the planner and the person as its checks play them."""

import json

from autograder.checking.expect import Mismatch, expect_equal, said
from autograder.checking.rules import Cause, Rule, Wrote, raised
from autograder.stages.ch06_replanning.shared import expect_results
from autograder.stages.plans import read, step
from course import Decision, Plan, call
from course.viewer.narration.cards import show_call


def decide(action, *steps, reason="It is best."):
    listed = {"steps": [one.model_dump(exclude_defaults=True) for one in steps]} if steps else {}
    return json.dumps({"decision": action, "reason": reason, **listed})


MISSING = step(1, read("missing.txt"))
CONTINUE = decide("continue")
JUNK = "Let me think about that."

ANSWERS = Rule("When no step is pending, return")
ENDS_SOONER = Rule("A run that ends sooner returns")
IN_ORDER = Rule("Take the pending steps in order. `fill` each")
MARKED = Rule("and mark it as in `run_graph` ... Mark a step `running` before each try. At its end")
ASKS = Rule("If it failed, or `flag(step, result)` is true")
ONLY_THEN = Rule("If it failed, or ... When no step is pending")
ACTS = "Act on the decision as the table says. For all but"
ABORTS = Rule("An abort returns its reason")
SKIPPED = "A step that needs a failed or skipped step is `skipped`, with no questions"
PERSON = Rule("Before a step whose tool is in `irreversible` ... Run it only on `continue`")
OBEYS = Rule("Run it only on `continue`. Act on any other")
LIMIT = Rule("`max_replans` counts the model calls for decisions, over the whole run. If you need")
BAD = Rule("If a decision is bad, add the error's message")
REUSED = Rule("A planner may send finished steps again. If a filled step's")
AS_WRITTEN = f"{SKIPPED} ... and ask `needs` about the step as it was written. The plan to give"

NO_TEXT = Cause(
    'The content of the reply is `None`, and your code uses it as text. Use `content or ""`.',
    raised((TypeError, AttributeError), "NoneType"),
    lambda seen: seen.trace.model_calls[-1].reply["content"] is None,
    Wrote(r"\.content(?! or )"),
)


def always(step, result):
    return True


def book(place: str) -> str:
    """Book a table. It cannot be cancelled."""
    if place == "Full House":
        raise RuntimeError("no table is free")
    return f"Booked at {place}."


def book_review(title: str) -> str:
    """Read a review."""
    return f"Chez {title}"


def search_and_buy(query: str) -> str:
    """Buy the first thing that is found."""
    return "Bought."


def booking(place):
    return call("book", place=place)


class ScriptedPerson:
    """Gives these decisions, and then agrees to everything."""

    def __init__(self, trace, *decisions):
        self._trace, self._decisions = trace, iter(decisions)
        self.asked, self.runs_before = [], []

    def __call__(self, step):
        self.asked.append(show_call(step.tool, step.args))
        self.runs_before.append(len(self._trace.tool_runs))
        return next(self._decisions, Decision("continue"))

    def expect_asked(self, *calls):
        wanted = [show_call(one.name, one.arguments) for one in calls]
        if wanted and not self.asked:
            happened = f"The person was never asked. The first question should be {wanted[0]}."
            raise Mismatch(happened, got=self.asked, wanted=wanted)
        expect_equal("The list of steps that the person was shown", self.asked, wanted)


def expect_record(result, steps, results):
    """The result has every step that the run has had, and these results."""
    if not isinstance(result.plan, Plan):
        happened = f"Your result's plan is of type {type(result.plan).__name__}, and not a Plan."
        happened = "Your result has no plan." if result.plan is None else happened
        raise Mismatch(happened, got=result.plan)
    ids = [one.id for one in result.plan.steps]
    expect_equal("The list of ids in your result's plan", ids, [one.id for one in steps])
    expect_equal("result.plan.steps", result.plan.steps, list(steps))
    if not isinstance(result.results, dict):
        happened = f"result.results is of type {type(result.results).__name__}, and not a dict."
        raise Mismatch(happened, got=result.results)
    expect_results(result.results, results)


def expect_planner_asked(trace):
    """The first tool has failed, and no other ran before the next model call."""
    for run in trace.tool_runs[1:2]:
        before = trace.events[: trace.events.index(run)]
        if not any(one in before for one in trace.model_calls[1:]):
            ran = show_call(run.name, run.arguments)
            raise Mismatch(f"Step 1 failed, and your code ran {ran} without asking the planner.")


def expect_told(trace, number, what, text):
    """A user message of this request holds the text."""
    if not any(text in message for message in said(trace, number, "user")):
        happened = f"No user message in request {number} holds {what}: {text!r}."
        raise Mismatch(happened, at=number, wanted=text)
