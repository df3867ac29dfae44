"""A trace as a file that a learner can hand to a teacher."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, Field, ValidationError

from course.kit.hook import Edit, SuiteRun, ToolRun
from course.runs.logs import NoLog, json_values, logged_events
from course.runs.trace import (
    Checklist,
    Event,
    Judged,
    ModelCall,
    StepChange,
    Trace,
    expect_trace,
    shared_length,
)
from course.support.atomic import write_atomically
from course.support.json_data import Json, dig
from course.support.text import decoded

FORMAT = "loopbook-run"
VERSION = 3
MAX_BYTES = 100 * 1024 * 1024
MAX_MESSAGES = 20_000_000


class _Call(BaseModel):
    kind: Literal["model"] = "model"
    # How many messages the request shares with the one before. Only the rest are stored.
    shared: int = Field(ge=0)
    event: ModelCall


class _Run(BaseModel):
    kind: Literal["tool"] = "tool"
    event: ToolRun


class _Verdict(BaseModel):
    kind: Literal["verdict"] = "verdict"
    event: Judged


class _Items(BaseModel):
    kind: Literal["checklist"] = "checklist"
    event: Checklist


class _Step(BaseModel):
    kind: Literal["step"] = "step"
    event: StepChange


class _Change(BaseModel):
    kind: Literal["edit"] = "edit"
    event: Edit


class _Tests(BaseModel):
    kind: Literal["tests"] = "tests"
    event: SuiteRun


_Entry: TypeAlias = _Call | _Run | _Verdict | _Items | _Step | _Change | _Tests


class _File(BaseModel):
    version: int = Field(ge=1, le=VERSION)
    title: str
    error: str | None
    events: list[Annotated[_Entry, Field(discriminator="kind")]]


_KINDS = {
    ModelCall: "model",
    ToolRun: "tool",
    Judged: "verdict",
    Checklist: "checklist",
    StepChange: "step",
    Edit: "edit",
    SuiteRun: "tests",
}
# Later versions only add kinds. A run without them stays readable for older installations.
_SINCE = {"step": 2, "edit": 3, "tests": 3}


def save_run(trace: Trace, path: str | Path) -> Path:
    """Write a run to a file. It replaces an earlier saved run, but never any other file."""
    expect_trace(trace)
    path = Path(path)
    if path.exists() and not _holds_a_run(path):
        raise FileExistsError(f"{path} exists and is not a saved run. Choose another name.")
    text = json.dumps(to_content(trace), default=str, indent=1) + "\n"
    if len(text) > MAX_BYTES:
        raise ValueError(f"This run needs more than the {MAX_BYTES >> 20} MB that a file may have.")
    write_atomically(path, text)
    return path


def to_content(trace: Trace) -> Json:
    """What a file holds of a trace."""
    entries: list[Json] = []
    previous: list[Json] = []
    for event in trace.events:
        entry: Json = {"kind": _KINDS[type(event)], "event": dict(vars(event))}
        if isinstance(event, ModelCall):
            entry["shared"] = shared = shared_length(previous, event.messages) if event.reply else 0
            if origin := entry["event"].pop("origin"):
                entry["event"]["origin"] = asdict(origin)
            if event.reply:
                entry["event"]["request"] = {**event.request, "messages": event.messages[shared:]}
                previous = event.messages
        elif isinstance(event, Judged):
            entry["event"]["verdict"] = vars(event.verdict)
        entries.append(entry)
    version = max((_SINCE.get(entry["kind"], 1) for entry in entries), default=1)
    content = {"format": FORMAT, "version": version, "title": trace.title, "error": trace.error}
    return content | {"events": entries}


def from_content(content: Json) -> Trace:
    """The trace that `to_content` was given."""
    saved = _File.model_validate(content)
    return Trace(saved.title, _events(saved), saved.error)


def load_run(path: Path) -> Trace:
    """The trace of a saved run or a chat log, or `ValueError` with what is wrong."""
    values, cut_line = _load(path)
    if not _is_a_run(values):
        with naming_damage(path):
            return Trace(path.name, logged_events(values, cut_line))
    [content] = values
    version = content.get("version")
    if isinstance(version, int | float) and version > VERSION:
        raise ValueError(f"{path} has format version {version!r}. Upgrade Loopbook to open it.")
    with naming_damage(path):
        return from_content(content)


@contextmanager
def naming_damage(path: Path | str) -> Iterator[None]:
    """Turns what a file's odd content makes the block raise into a `ValueError` that says so."""
    try:
        yield
    except NoLog as error:
        raise ValueError(f"{path} is not a run or a chat log that can be shown: {error}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(
            f"{path} is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}."
        ) from None
    except (AttributeError, TypeError, KeyError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}.") from None


def _events(saved: _File) -> list[Event]:
    events: list[Event] = []
    previous: list[Json] = []
    total = 0
    for entry in saved.events:
        event = entry.event
        if isinstance(entry, _Call) and entry.event.reply:
            if entry.shared > len(previous):
                raise ValueError("a request builds on messages that are missing")
            previous = previous[: entry.shared] + entry.event.request["messages"]
            if (total := total + len(previous)) > MAX_MESSAGES:
                raise ValueError(f"its requests hold more than {MAX_MESSAGES:,} messages")
            event = replace(entry.event, request={**entry.event.request, "messages": previous})
        events.append(event)
    return events


def _holds_a_run(path: Path) -> bool:
    try:
        values, cut_line = _load(path)
        return _is_a_run(values) and not cut_line
    except ValueError:
        return False


def _is_a_run(values: list[Any]) -> bool:
    return len(values) == 1 and dig(values[0], "format") == FORMAT


def _load(path: Path) -> tuple[list[Any], int]:
    if not path.is_file():
        raise ValueError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than {MAX_BYTES >> 20} MB.")
    try:
        return json_values(decoded(path.read_bytes()))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it again as that.") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is cut off, or is not JSON: {error}.") from None
