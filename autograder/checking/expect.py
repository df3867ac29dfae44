"""The words that checks are written in. Each failed expectation is a sentence for the learner.

A `cause` that is given as text is its author's word on what the check holds. Nothing has tested it,
so a report shows it as the rule. The course's own checks quote their statements, with `Rule`.
"""

import json
from collections.abc import Callable, Sequence
from types import UnionType
from typing import Any, TypeVar, get_args

import openai
import pytest

from autograder.catalogue import STAGE_NAMES
from autograder.checking.difference import as_data, difference, misplaced, same
from autograder.checking.rules import NOTHING, Rule
from course import Chat, Result, Trace, http_error, scripted
from course.kit.hook import ToolRun
from course.models.script import Call
from course.runs.trace import ModelCall, message_text
from course.support.json_data import Json
from course.support.text import clip, count, holds
from course.viewer.narration.cards import show_call

E = TypeVar("E", bound=BaseException)


class Mismatch(AssertionError):
    """What happened and what should have, the model call or tool run at fault, and the values."""

    def __init__(
        self,
        happened: str,
        cause: str = "",
        at: int | None = None,
        *,
        got: object = NOTHING,
        wanted: object = NOTHING,
        run: ToolRun | None = None,
    ) -> None:
        super().__init__(happened)
        self.happened, self.cause, self.at = happened, cause, at
        self.got, self.wanted, self.run = got, wanted, run


class WrongType(Mismatch):
    """What an answer returned is not of the type that it should return."""


def stage(number: int, cause: Rule | str = "") -> pytest.MarkDecorator:
    """Put a check in a stage, with the rule that it holds."""
    if number not in STAGE_NAMES:
        raise ValueError(f"A stage is 1, 2 or 3, and not {number!r}.")
    return pytest.mark.stage(number, cause=cause)


def expect(condition: object, happened: str, cause: str = "", at: int | None = None) -> None:
    """Fail the check unless the condition holds."""
    if not condition:
        raise Mismatch(happened, cause, at)


def shown(value: object) -> str:
    """A value as a report shows it."""
    text = repr(value)
    return text if len(text) <= 400 else f"{text[:397]}..."


def plain(value: object) -> Any:
    """A value as JSON data, so that comparing it runs none of the learner's `__eq__`."""
    return as_data(value)


def expect_equal(what: str, got: object, wanted: object, cause: str = "") -> None:
    """`what` names the value: "The status"."""
    if not same(got, wanted):
        raise Mismatch(difference(what, got, wanted), cause, got=got, wanted=wanted)


def expect_type(who: str, got: object, wanted: type | UnionType) -> None:
    """What `who` returned is of the right type, and if it is a result, its answer is text."""
    if not isinstance(got, wanted):
        kinds = get_args(wanted) if isinstance(wanted, UnionType) else [wanted]
        names = " or ".join(kind.__name__ for kind in kinds)
        found = "None" if got is None else f"{clip(shown(got))}, of type {type(got).__name__}"
        happened = f"{who} returned {found}.\nIt should return: {names}."
        raise WrongType(happened, got=got, wanted=wanted)
    if isinstance(got, Result) and not isinstance(got.answer, str):
        happened = f"The result's answer is {clip(shown(got.answer))}."
        rule = 'An answer is always text, and `""` when there is none.'
        raise Mismatch(happened, rule, got=got.answer, wanted=str)


def expect_result(result: Result, answer: str, status: str, cause: str = "") -> None:
    """The run ended with this answer and this status."""
    got, wanted = (result.answer, result.status), (answer, status)
    if same(got, wanted):
        return
    happened = difference("Your result's status", result.status, status) * (got[1] != status)
    if same(got[::-1], wanted):
        happened = f"Your result has its answer and its status the wrong way round: {shown(got)}."
    elif not same(result.answer, answer):
        happened += "\n" + difference("Your result's answer", result.answer, answer)
    raise Mismatch(happened.strip(), cause, got=got, wanted=wanted)


def expect_raises(kind: type[E], action: Callable[[], object], cause: str = "") -> E:
    """The action raises `kind`. Any other error is reported as the crash that it is."""
    try:
        value = action()
    except WrongType as returned:
        value = returned.got
    except kind as error:
        return error
    named = "an error" if kind is Exception else kind.__name__
    happened = f"Your code returned {clip(shown(value), 200)}.\nIt should raise {named}."
    raise Mismatch(happened, cause, got=value, wanted=kind)


def has_message(error: BaseException) -> bool:
    """Whether an error says anything."""
    return bool(str(error).strip()) and error.args != (None,)


def expect_rejected(parser: Callable[[Any], object], value: object, cause: str = "") -> None:
    """The parser raises `ValueError`, with a message that could be sent to the model."""
    error = expect_raises(ValueError, lambda: parser(value), cause)
    expect(has_message(error), "Your ValueError has no message that could go back to the model.")


def expect_calls(trace: Trace, wanted: int, cause: str = "") -> None:
    """The model was called exactly so many times."""
    made = len(trace.model_calls)
    if made != wanted:
        off = f"{abs(made - wanted)} too {'many' if made > wanted else 'few'}"
        did = f"made {count(made, 'model call')}, {off}" if made else "never called the model"
        happened = f"Your code {did}. There should be {count(wanted, 'call')}."
        raise Mismatch(happened, cause, min(made, wanted + 1), got=made, wanted=wanted)


def expect_tools_ran(trace: Trace, wanted: Sequence[Call], cause: str = "") -> None:
    """Exactly these tools ran, with these arguments, in this order."""
    ran = [(run.name, run.arguments) for run in trace.tool_runs]
    should = [(call.name, call.arguments) for call in wanted]
    if same(ran, should):
        return

    def show(call: tuple[str, object]) -> str:
        return clip(show_call(*call), 200)

    at, fault = misplaced(ran, should, "run", show)
    if not ran:
        happened = f"Your code ran no tool. The first should be {show(should[0])}."
        if refused := [event for event in trace.events if isinstance(event, ToolRun)]:
            happened += f"\nThe toolbox refused a call: {clip(str(refused[0].error), 300)}"
    elif not should:
        happened = f"Your code ran {show(ran[0])}. It should run no tool."
    elif fault:
        happened = f"The list of tools that ran {fault}"
    elif ran[at][0] != should[at][0] or len(show(ran[at]) + show(should[at])) < 120:
        happened = f"Tool run {at + 1} is {show(ran[at])}.\nIt should be {show(should[at])}."
    else:
        whose = f"In tool run {at + 1}, the dict of arguments for {ran[at][0]}"
        happened = difference(whose, ran[at][1], should[at][1])
    raise Mismatch(
        happened, cause, got=ran, wanted=should, run=next(iter(trace.tool_runs[at:]), None)
    )


def request(trace: Trace, number: int) -> ModelCall:
    """Model call `number`, counted from 1."""
    made = len(trace.model_calls)
    if made < number:
        stopped = f"stopped after {count(made, 'model call')}. There should be a call {made + 1}"
        happened = f"Your code {stopped if made else 'never called the model'}."
        raise Mismatch(happened, at=made, got=made, wanted=number)
    return trace.model_calls[number - 1]


def expect_sent(trace: Trace, number: int, what: str, *texts: str, cause: str = "") -> None:
    """Request `number` holds each text, in any message. `what` names them for the learner."""
    sent = request(trace, number).text
    for text in texts:
        if not holds(sent, text):
            happened = f"Request {number} should hold {what}, but lacks {text!r}."
            raise Mismatch(happened, cause, number, got=sent, wanted=text)


def expect_not_sent(trace: Trace, number: int, what: str, *texts: str, cause: str = "") -> None:
    """Request `number` holds none of the texts, anywhere in its messages."""
    call = request(trace, number)
    sent = call.text + json.dumps(call.messages)
    for text in texts:
        if holds(sent, text):
            happened = f"Request {number} holds {what}: {text!r}. It should not."
            raise Mismatch(happened, cause, number, got=text)


def said(trace: Trace, number: int, *roles: str) -> list[str]:
    """The text of each message in request `number` that has one of the roles."""
    return [message_text(m) for m in request(trace, number).messages if m.get("role") in roles]


def offered(trace: Trace, number: int) -> list[str]:
    """The names of the tools that request `number` offers."""
    schemas: list[Json] = request(trace, number).request.get("tools") or []
    return [schema["function"]["name"] for schema in schemas]


def expect_http_error_passes(run: Callable[[Chat], object], *replies: Any) -> None:
    """After the given replies the server refuses the key, and `run` lets the SDK's error out."""
    chat = scripted(*replies, http_error(401, "the API key is wrong"), repeat=True)
    with Trace() as trace:
        expect_raises(openai.AuthenticationError, lambda: run(chat))
    # To send the same request again changes nothing. To go on to another hides the error.
    refused, *later = [call for call in trace.model_calls if call.code == "http"]
    expect(
        all(call.messages == refused.messages for call in later),
        f"Request {len(replies) + 1} raised AuthenticationError, and your code went on to another.",
        at=len(replies) + 1,
    )
