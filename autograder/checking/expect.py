"""The words that checks are written in. Each failed expectation is a sentence for the learner."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Sequence
from types import UnionType
from typing import Any, TypeVar, get_args

import openai
import pytest
from pydantic import BaseModel

from autograder.catalogue import STAGE_NAMES
from course import Chat, Result, Trace, http_error, scripted
from course.models.script import Call
from course.runs.trace import ModelCall, message_text
from course.support.json_data import Json
from course.support.text import clip, count
from course.viewer.narration.cards import show_call

E = TypeVar("E", bound=BaseException)


class Mismatch(AssertionError):
    """What happened and what should have; its likely cause; and the model call to mark."""

    def __init__(self, happened: str, cause: str = "", at: int | None = None) -> None:
        super().__init__(happened)
        self.happened, self.cause, self.at = happened, cause, at


def stage(number: int, cause: str = "") -> pytest.MarkDecorator:
    """Put a check in a stage. `cause` is shown for a failure that brings none of its own."""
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

    def convert(item: Any) -> object:
        if isinstance(item, BaseModel):
            return [type(item).__name__, dict(item)]
        if dataclasses.is_dataclass(item):
            return [type(item).__name__, vars(item)]
        return {"object": repr(item)}

    return json.loads(json.dumps(value, default=convert, skipkeys=True))


def expect_equal(what: str, got: object, wanted: object, cause: str = "") -> None:
    """`what` names the value: "The status"."""
    sentence = f"{what} is {shown(got)}.\nIt should be {shown(wanted)}."
    expect(plain(got) == plain(wanted), sentence, cause)


def expect_type(who: str, got: object, wanted: type | UnionType) -> None:
    """What `who` returned is of the right type, and if it is a result, its answer is text."""
    if not isinstance(got, wanted):
        kinds = get_args(wanted) if isinstance(wanted, UnionType) else [wanted]
        names = " or ".join(kind.__name__ for kind in kinds)
        cause = "Does every path through your code end in a return?" if got is None else ""
        if got is None and wanted is str:
            cause += ' And a reply\'s `content` can be None: give `""` in its place.'
        if type(got).__name__ in names.split():
            cause = "Use the class from the set-up cell, not one of your own with the same name."
        found = "None" if got is None else f"{clip(shown(got))}, of type {type(got).__name__}"
        raise Mismatch(f"{who} returned {found}.\nIt should return: {names}.", cause)
    if isinstance(got, Result):
        expect(
            isinstance(got.answer, str),
            f"The result's answer is {clip(shown(got.answer))}. An answer is always text.",
            'A reply\'s content can be None. Where there is no answer, give "".',
        )


def expect_result(result: Result, answer: str, status: str, cause: str = "") -> None:
    """The run ended with this answer and this status."""
    expect(
        plain([result.answer, result.status]) == [answer, status],
        f"Your result has the answer {shown(result.answer)} and the status {shown(result.status)}."
        f"\nIt should have the answer {answer!r} and the status {status!r}.",
        cause,
    )


def expect_raises(kind: type[E], action: Callable[[], object], cause: str = "") -> E:
    """The action raises `kind`. Any other error is reported as the crash that it is."""
    try:
        value = action()
    except kind as error:
        return error
    raise Mismatch(f"Your code returned {shown(value)}.\nIt should raise {kind.__name__}.", cause)


def has_message(error: BaseException) -> bool:
    """Whether an error says anything."""
    return bool(str(error).strip()) and error.args != (None,)


def expect_rejected(parser: Callable[[Any], object], value: object, cause: str = "") -> None:
    """The parser raises `ValueError`, with a message that could be sent to the model."""
    error = expect_raises(ValueError, lambda: parser(value), cause)
    expect(
        has_message(error),
        "Your ValueError has no message.",
        "The message goes back to the model, so say what is wrong with the reply.",
    )


def expect_calls(trace: Trace, wanted: int, cause: str = "") -> None:
    """The model was called exactly so many times."""
    made = len(trace.model_calls)
    happened = f"Your code called the model {count(made, 'time')}. It should be {wanted}."
    expect(made == wanted, happened, cause, at=min(made, wanted + 1))


def expect_tools_ran(trace: Trace, wanted: Sequence[Call], cause: str = "") -> None:
    """Exactly these tools ran, with these arguments, in this order."""
    ran = [(run.name, run.arguments) for run in trace.tool_runs]
    should = [(call.name, call.arguments) for call in wanted]

    def listed(calls: Iterable[tuple[str, object]]) -> str:
        return ", ".join(clip(show_call(*call), 200) for call in calls) or "no tool"

    happened = f"Your code ran {listed(ran)}.\nIt should run {listed(should)}."
    expect(plain(ran) == plain(should), happened, cause)


def request(trace: Trace, number: int) -> ModelCall:
    """Model call `number`, counted from 1."""
    made = len(trace.model_calls)
    happened = (
        f"Your code stopped after {count(made, 'model call')}. There should be a call {number}."
    )
    expect(made >= number, happened, at=made)
    return trace.model_calls[number - 1]


def expect_sent(trace: Trace, number: int, what: str, *texts: str, cause: str = "") -> None:
    """Request `number` holds each text, in any message. `what` names them for the learner."""
    sent = request(trace, number).text
    for text in texts:
        happened = f"Request {number} should hold {what}, but lacks {text!r}."
        expect(_holds(sent, text), happened, cause, number)


def expect_not_sent(trace: Trace, number: int, what: str, *texts: str, cause: str = "") -> None:
    """Request `number` holds none of the texts, anywhere in its messages."""
    call = request(trace, number)
    sent = call.text + json.dumps(call.messages)
    for text in texts:
        happened = f"Request {number} holds {what}: {text!r}. It should not."
        expect(not _holds(sent, text), happened, cause, number)


def _holds(sent: str, text: str) -> bool:
    """A text may have been put inside JSON, which escapes it."""
    return text in sent or json.dumps(text)[1:-1] in sent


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
    expect_raises(
        openai.AuthenticationError,
        lambda: run(chat),
        "An HTTP error is not the model's mistake, and no reply can mend it. Is the model call "
        "inside a `try` with a bare `except:` or `except Exception`?",
    )
