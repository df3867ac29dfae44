"""What happened in a run. Chats and tools report here, from any thread."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeAlias

from pydantic import FiniteFloat

from course.kit import hook
from course.kit.hook import Edit, SuiteRun, ToolRun
from course.kit.tokens import estimate_tokens
from course.kit.types import StepState, Verdict
from course.runs.keys import without_keys
from course.runs.origin import Origin
from course.runs.replies import text_in
from course.runs.scope import Scopes, strand
from course.runs.sdk import Tap
from course.support.json_data import Json

# The `code` of the messages at a chat log's end, of which nobody knows whether they were sent.
UNANSWERED = "unanswered"
# The name of the simulated model.
SIMULATED = "simulated"


@dataclass(frozen=True)
class ModelCall:
    """One request as it crossed the wire, and the reply or the error that it got."""

    request: Json
    reply: Json | None = None
    error: str | None = None
    # What kind of error: the name of a broken rule, "http", "script_ended" or "cap".
    code: str | None = None
    finish_reason: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    scripted: bool = True
    # Whether the tokens of a call that was not scripted are estimates too.
    estimated: bool = False
    # Whether it was read from a chat log, which has the messages and not the request as it was.
    logged: bool = False
    # Where it comes from, if it is part of a recording.
    origin: Origin | None = None
    # The thread or task that made it.
    strand: int = field(default=0, compare=False, repr=False)

    @property
    def model(self) -> str:
        """The name of the model that was asked."""
        name = self.origin.model if self.origin else self.request.get("model")
        return str(name or "unnamed model")

    @property
    def source(self) -> str:
        """What kind of model that was: scripted, simulated, recorded, live, or a chat log's."""
        if self.scripted:
            return SIMULATED if self.model == SIMULATED else "scripted"
        return "recorded" if self.origin else "chat log" if self.logged else "live"

    @property
    def messages(self) -> list[Json]:
        """The request's messages, less any that are not even objects."""
        sent = self.request.get("messages")
        if not isinstance(sent, list):
            return []
        return sent if self.reply else [message for message in sent if isinstance(message, dict)]

    @property
    def tool_calls(self) -> list[Json]:
        """The calls in the reply."""
        return list((self.reply or {}).get("tool_calls") or [])

    @property
    def text(self) -> str:
        """The text of all the request's messages."""
        return "\n".join(message_text(message) for message in self.messages)


@dataclass(frozen=True)
class Judged:
    """A draft and its verdict, reported by a judge that `watch_judge` wraps."""

    draft: str
    verdict: Verdict


ItemState: TypeAlias = Literal["open", "running", "done", "failed", "skipped"]


@dataclass(frozen=True)
class Checklist:
    """A plan or a todo list as it stands now. It replaces the last one with the same title."""

    title: str
    items: list[tuple[ItemState, str]]


@dataclass(frozen=True)
class StepChange:
    """A step of a plan has a new state, reported by `watch_step`."""

    id: int
    description: str
    # Its tool and arguments as Python would write them, or empty if it has no tool.
    call: str
    # The numbers that it names as dependencies. Not all of them need be steps.
    needs: list[int]
    state: StepState
    # On a clock with no fixed start, so only differences mean anything.
    seconds: FiniteFloat


Event: TypeAlias = ModelCall | ToolRun | Judged | Checklist | StepChange | Edit | SuiteRun


@dataclass(frozen=True)
class Fragment:
    """More text of the reply that is being streamed on a thread or task."""

    text: str
    strand: int
    scripted: bool


_lock = threading.RLock()


@dataclass(eq=False, repr=False)
class Trace:
    """Collects the events of its block, and of the threads that it sets to work."""

    title: str = "Run"
    events: list[Event] = field(default_factory=list)
    # The exception that ended the `with` block, if one did.
    error: str | None = None
    listeners: list[Callable[[Event], None]] = field(default_factory=list)
    # These hear a streamed reply's text while it arrives. The trace keeps only the whole reply.
    readers: list[Callable[[Fragment], None]] = field(default_factory=list, init=False)

    def __enter__(self) -> Self:
        _scopes.enter(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            _tap.settle(self)
        finally:
            _scopes.leave(self)
        if error is not None:
            self.error = without_keys(f"{type(error).__name__}: {error}".removesuffix(": "))

    def add(self, event: Event) -> None:
        """Keep an event, and tell the listeners."""
        self.events.append(event)
        for listener in self.listeners:
            listener(event)

    def __repr__(self) -> str:
        calls, runs = len(self.model_calls), len(self.tool_runs)
        return f"<Trace model_calls={calls} tool_runs={runs} tokens={self.tokens}>"

    @property
    def model_calls(self) -> list[ModelCall]:
        """Every request, refused ones too."""
        return [one for one in self.events if isinstance(one, ModelCall) and one.code != UNANSWERED]

    @property
    def tool_runs(self) -> list[ToolRun]:
        """Every time that a tool's function really ran."""
        return [event for event in self.events if isinstance(event, ToolRun) and event.ran]

    @property
    def origin(self) -> Origin | None:
        """For a recorded run: its model, quantisation, server, settings and date."""
        return next((call.origin for call in self.model_calls if call.origin), None)

    @property
    def tokens(self) -> int:
        """Tokens in and out over all calls. A scripted model estimates them."""
        return sum(call.prompt_tokens + call.completion_tokens for call in self.model_calls)


def expect_trace(value: object) -> None:
    """Raise `TypeError`, with how to get one, unless this is a trace."""
    if not isinstance(value, Trace):
        raise TypeError(
            f"This needs a trace, not a {type(value).__name__}: `with watch() as trace: ...`"
        )


class Histories:
    """Reuses the last request's message objects, or a long run's trace would hold n² of them."""

    def __init__(self) -> None:
        self._last: list[Json] = []

    def share(self, request: Json) -> None:
        """Put the earlier objects in the place of this request's equal ones."""
        messages = request["messages"]
        for index, (old, new) in enumerate(zip(self._last, messages, strict=False)):
            if old == new:
                messages[index] = old
        self._last = messages


def record(event: Event, traces: list[Trace] | None = None) -> None:
    """Add an event to these traces, or else to those that the caller is inside."""
    event = without_keys(event)
    if isinstance(event, ModelCall | ToolRun):
        event = replace(event, strand=strand())
    with _lock:
        for trace in _scopes.current() if traces is None else traces:
            trace.add(event)


def pass_on(traces: list[Trace], chunk: object, scripted: bool = False) -> None:
    """Give these traces' readers the text in a stream's chunk."""
    readers = [reader for trace in traces for reader in trace.readers]
    if readers and (text := text_in(chunk)):
        for reader in readers:
            reader(Fragment(text, strand(), scripted))


def open_traces() -> list[Trace]:
    """The traces that the caller is inside."""
    return _scopes.current()


def _record_overheard(traces: list[Trace], request: Json, outcome: Json) -> None:
    _overheard.share(request)
    if "error" in outcome:
        call = ModelCall(request, error=outcome["error"], code="http", scripted=False)
    else:
        reply, usage = outcome["reply"], outcome["usage"]
        read, wrote = usage or map(
            estimate_tokens, ([request["messages"], request.get("tools")], reply)
        )
        call = ModelCall(
            request,
            reply,
            finish_reason=outcome["finish_reason"],
            prompt_tokens=read,
            completion_tokens=wrote,
            scripted=False,
            estimated=not usage,
        )
    record(call, traces)


_overheard = Histories()
_tap: Tap[Trace] = Tap(open_traces, _record_overheard, pass_on)
_scopes: Scopes[Trace] = Scopes(_tap.patches)
hook.listeners.append(record)


def message_text(message: Json) -> str:
    """A message's content as text, whether it was sent as text or in parts."""
    content = message.get("content")
    if isinstance(content, list):
        parts = [part.get("text", "") if isinstance(part, dict) else part for part in content]
        return "".join(map(str, parts))
    return "" if content is None else str(content)


def shared_length(old: list[Json], new: list[Json]) -> int:
    """How many messages two requests have in common at their start."""
    if new[: len(old)] == old:
        return len(old)
    return next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), len(new))
