"""Turns a trace's events into cards, one event at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from course.kit.hook import ToolRun
from course.kit.replies.labels import split_labels
from course.kit.replies.text import as_text
from course.kit.types import Verdict
from course.runs.trace import (
    Checklist,
    Event,
    Judged,
    ModelCall,
    StepChange,
    message_text,
    shared_length,
)
from course.support.json_data import Json

_Said: TypeAlias = Literal["thought", "call", "answer", "reply", "invented", "refusal"]
Kind: TypeAlias = _Said | Literal["system", "user", "observation", "error", "verdict", "trouble"]
FROM_MODEL = get_args(_Said)


@dataclass(frozen=True)
class Card:
    """One thing that happened, during or just before model call `number`."""

    kind: Kind
    number: int
    text: str
    # The call that an observation or an error answers, a verdict's mark, or a trouble's name.
    source: str = ""


class Narrator:
    """Remembers enough of a run to show each thing once, though every request repeats it."""

    def __init__(self) -> None:
        self.calls = 0
        self._histories: dict[str, list[Json]] = {}
        self._unsent: list[ToolRun] = []
        # Of the last model call: its first user message, which tells one agent's history from
        # another's; the places of the messages that are new in it; and the results that it lacks.
        self.conversation = ""
        self.new: list[int] = []
        self.lost: list[ToolRun] = []

    def cards(self, event: Event) -> list[Card]:
        """The cards for the next event."""
        if isinstance(event, Checklist | StepChange):
            return []
        if isinstance(event, Judged):
            return [Card("verdict", self.calls, event.verdict.feedback, show_mark(event.verdict))]
        if isinstance(event, ToolRun):
            self._unsent.append(event)
            source = show_call(event.name, event.arguments)
            if event.error is not None:
                return [Card("error", self.calls, event.error, source)]
            return [Card("observation", self.calls, event.result, source)]
        self.calls += 1
        return [*self._sent(event), *self._received(event)]

    def _sent(self, call: ModelCall) -> Iterator[Card]:
        messages = call.messages
        opening = next((m for m in messages if m.get("role") == "user"), {})
        self.conversation = message_text(opening)
        old = self._histories.get(self.conversation, [])
        changed = range(shared_length(old, messages), len(messages))
        self.new = [n for n in changed if n >= len(old) or old[n] != messages[n]]
        self._histories[self.conversation] = messages
        new = [messages[n] for n in self.new]
        told = "\n".join(message_text(m) for m in new if m.get("role") != "assistant")
        unsent, self._unsent = self._unsent, []
        self.lost = [run for run in unsent if run.error is None and not carries(told, run)]
        for message in new:
            role, text = message.get("role"), message_text(message)
            if role in ("system", "developer"):
                yield Card("system", self.calls, text)
            elif role == "tool" or (role == "user" and text.startswith("Observation:")):
                text = text.removeprefix("Observation:").strip()
                if shown := next((run for run in unsent if carries(text, run)), None):
                    unsent.remove(shown)
                else:
                    yield Card(
                        "error" if text.startswith("Error") else "observation", self.calls, text
                    )
            elif role == "user":
                yield Card("user", self.calls, text)

    def _received(self, call: ModelCall) -> Iterator[Card]:
        if call.reply is None:
            yield Card("refusal", self.calls, call.error or "")
            return
        if reasoning := call.reply.get("reasoning_content"):
            yield Card("thought", self.calls, str(reasoning))
        text = message_text(call.reply)
        if call.tool_calls:
            if text.strip():
                yield Card("thought", self.calls, text)
            for function in (one.get("function") or {} for one in call.tool_calls):
                yield Card(
                    "call", self.calls, show_call(function.get("name"), function.get("arguments"))
                )
        elif call.request.get("tools") and text:
            yield Card("answer", self.calls, text)
        else:
            yield from self._written(text)

    def _written(self, text: str) -> Iterator[Card]:
        """Cards for a text reply. They follow its labels; what it means is the loop's to decide."""
        thinking, closed, rest = text.rpartition("</think>")
        preamble, sections = split_labels(rest)
        if not any(label in ("Thought", "Action", "Final Answer") for label, _ in sections):
            yield Card("reply", self.calls, text or "(an empty reply)")
            return
        for thought in (thinking.replace("<think>", "").strip() if closed else "", preamble):
            if thought:
                yield Card("thought", self.calls, thought)
        for index, (label, body) in enumerate(sections):
            following, value = sections[index + 1] if index + 1 < len(sections) else ("", "")
            if label == "Action" and following == "Action Input":
                body = f"{body}[{value}]"
            if label == "Observation":
                rest = "\n".join(f"{name}: {held}" for name, held in sections[index:])
                yield Card("invented", self.calls, rest)
                return
            if label == "Action" and body.startswith("Finish[") and body.endswith("]"):
                yield Card("answer", self.calls, body.removeprefix("Finish[")[:-1])
            elif label != "Action Input":
                yield Card(_LABEL_KINDS.get(label, "reply"), self.calls, body)


_LABEL_KINDS: dict[str, Kind] = {"Thought": "thought", "Action": "call", "Final Answer": "answer"}


def narrate(events: Iterable[Event]) -> list[Card]:
    """The cards for a whole run."""
    narrator = Narrator()
    return [card for event in events for card in narrator.cards(event)]


def carries(text: str, run: ToolRun) -> bool:
    """Whether a text holds a tool's result, however the loop chose to format it."""
    said = run.result if run.error is None else run.error.partition(": ")[2] or run.error
    words = re.findall(r"[A-Za-z0-9]+", said[:300])
    return 3 * sum(word in text for word in words) >= 2 * len(words)


def show_mark(verdict: Verdict) -> str:
    """Whether a draft passed, and its score."""
    score = f"{verdict.score:g}" if isinstance(verdict.score, int | float) else verdict.score
    return f"{'passed' if verdict.passed else 'failed'}, {score} of 10"


def show_call(name: object, arguments: object) -> str:
    """A call as Python would write it. Arguments that are no JSON object are shown as they came."""
    parsed = arguments
    if isinstance(arguments, str):
        try:
            parsed = json.loads(arguments or "{}")
        except (ValueError, RecursionError):
            parsed = None
    if not isinstance(parsed, dict):
        return f"{name}({arguments})"
    values = [f"{key}={as_text([value])[1:-1]}" for key, value in parsed.items()]
    return f"{name}({', '.join(values)})"
