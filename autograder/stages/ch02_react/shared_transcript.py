"""Reads the requests of a text ReAct run, round by round."""

from collections import defaultdict
from contextlib import contextmanager

from autograder.checking.difference import short
from autograder.checking.expect import (
    Mismatch,
    expect,
    expect_equal,
    offered,
    request,
)
from autograder.checking.references import namespace_of
from autograder.checking.rules import Rule
from autograder.process import swapped
from autograder.stages.ch02_react.shared import added
from course.models.rules import stop_sequences

EVERY_REQUEST = Rule("Every request has the whole history")
TWO_MESSAGES = Rule("Each round that does not finish adds two messages")


def round_of(trace, number):
    """The reply as it was kept, and the Observation without its label, in request `number`."""
    new = added(trace, number, EVERY_REQUEST)
    with TWO_MESSAGES:
        roles = [message["role"] for message in new]
        what = f"The list of roles that request {number} adds to the history"
        expect_equal(what, roles, ["assistant", "user"])
        kept, last = (message["content"] for message in new)
        _, label, observation = last.partition("Observation:")
        if not label:
            happened = f"Request {number} ends with {short(last)}.\nIt lacks the label"
            raise Mismatch(f"{happened} 'Observation:'.", at=number, got=last)
    return kept, observation


def expect_holds(what, number, text, *parts):
    for part in parts:
        if part not in text:
            happened = f"In request {number}, {what} is {short(text.strip())}."
            happened += f"\nIt lacks {short(part)}."
            raise Mismatch(happened, at=number, got=text, wanted=part)


def expect_observation(trace, number, *words):
    """Request `number` ends with an Observation that holds the words."""
    _, observation = round_of(trace, number)
    expect_holds("the Observation", number, observation, *words)
    expect(observation.strip(), f"The Observation in request {number} is empty.", at=number)


def expect_kept(trace, number, *words):
    """The reply that request `number` adds holds the words."""
    expect_holds("the model's last reply", number, round_of(trace, number)[0], *words)


def expect_text_protocol(trace):
    """Every request has the stop sequence, and offers no tools."""
    with EVERY_REQUEST:
        for number in range(1, len(trace.model_calls) + 1):
            stops = stop_sequences(request(trace, number).request)
            has = f"has stop={stops!r}" if stops else "has no stop sequence"
            happened = f"Request {number} {has}. It should have '\\nObservation:'."
            expect("\nObservation:" in stops, happened, at=number)
            happened = f"Request {number} offers tools through `tools=`. It should offer none."
            expect(not offered(trace, number), happened, at=number)


@contextmanager
def parser_errors(answer, trace):
    """The messages that the answer's own `parse_step` raises, for each reply by its number."""
    namespace, messages = namespace_of(answer.answer), defaultdict(list)
    parser = namespace.get("parse_step")

    def parse_step(*arguments, **keywords):
        try:
            return parser(*arguments, **keywords)
        except ValueError as error:
            messages[len(trace.model_calls)].append(str(error))
            raise

    with swapped(namespace, {"parse_step": parse_step} if parser else {}):
        yield messages
