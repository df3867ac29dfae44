"""What a view is made of, and the cards for one reply."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from course.kit.replies.labels import split_labels
from course.kit.replies.text import as_text
from course.kit.types import Verdict
from course.runs.trace import ModelCall, message_text
from course.viewer.narration.conversations import Conversation

# A `conclusion` ends one conversation among several, and an `answer` the run.
_Said: TypeAlias = Literal[
    "thought", "call", "answer", "conclusion", "reply", "invented", "refusal"
]
_Remark: TypeAlias = Literal["verdict", "trouble", "end"]
Kind: TypeAlias = _Said | _Remark | Literal["system", "user", "observation", "error"]
FROM_MODEL = get_args(_Said)
_PROTOCOL = re.compile(
    r"Action[\W\d]{1,9}[\w.-]+ ?[(\[［]|Action Input|Final Answer|Thought[\W\d]{0,5}[:：]"
)
_FINISH = re.compile(r"[Ff]inish\[(.*)\]", re.DOTALL)
_LABEL_KINDS: dict[str, Kind] = {"Thought": "thought", "Action": "call", "Final Answer": "answer"}


@dataclass(eq=False)
class Card:
    """One thing that happened, during or just before model call `number`."""

    kind: Kind
    number: int
    text: str
    # The call that an observation or an error answers, a verdict's mark, or a remark's name.
    source: str = ""
    lane: Conversation | None = None
    # A line under the text, and one to fold the text behind.
    note: str = ""
    brief: str = ""


def reply_cards(call: ModelCall, number: int) -> Iterator[Card]:
    """What the model said, or why it said nothing."""
    if call.reply is None:
        yield Card("refusal", number, call.error or "")
        return
    if reasoning := call.reply.get("reasoning_content"):
        yield Card("thought", number, str(reasoning))
    text = message_text(call.reply)
    if call.tool_calls:
        if text.strip():
            yield Card("thought", number, text)
        for function in (one.get("function") or {} for one in call.tool_calls):
            yield Card("call", number, show_call(function.get("name"), function.get("arguments")))
    elif call.request.get("tools") and text:
        yield Card("answer", number, text)
    elif _PROTOCOL.search(text) or _is_taught_labels(call):
        yield from _written(text, number)
    else:
        yield Card("reply", number, text or "(an empty reply)")


def _is_taught_labels(call: ModelCall) -> bool:
    """Otherwise a line that begins with "Action:" may be from the minutes of a meeting."""
    prompts = [message_text(one) for one in call.messages[:2] if one.get("role") != "assistant"]
    return "Observation" in " ".join([str(call.request.get("stop")), *prompts])


def _written(text: str, number: int) -> Iterator[Card]:
    """Cards for a text reply. They follow its labels; what it means is the loop's to decide."""
    thinking, closed, rest = text.rpartition("</think>")
    preamble, sections = split_labels(rest)
    if not any(label in _LABEL_KINDS for label, _ in sections):
        yield Card("reply", number, text or "(an empty reply)")
        return
    for thought in (thinking.replace("<think>", "").strip() if closed else "", preamble):
        if thought:
            yield Card("thought", number, thought)
    for index, (label, body) in enumerate(sections):
        following, value = sections[index + 1] if index + 1 < len(sections) else ("", "")
        if label == "Action" and following == "Action Input":
            body = f"{body}[{value}]"
        if label == "Observation":
            rest = "\n".join(f"{name}: {held}" for name, held in sections[index:])
            yield Card("invented", number, rest)
            return
        if label == "Action" and (final := _FINISH.fullmatch(body)):
            yield Card("answer", number, final[1])
        elif label != "Action Input":
            yield Card(_LABEL_KINDS.get(label, "reply"), number, body)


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
