"""Puts a judge's verdicts and a todo list into the trace, for the view's panels."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from course.kit.hook import ToolRun
from course.kit.replies.text import as_text
from course.kit.types import Judge, Todo, Verdict
from course.runs.trace import Checklist, Event, ItemState, Judged, Trace, record
from course.support.text import count

TODOS = "Todo list"


def watch_judge(judge: Judge) -> Judge:
    """The same judge, but its drafts and verdicts reach the trace, and so the view."""

    @wraps(judge)
    def watched(draft: str) -> Verdict:
        verdict = judge(draft)
        if not isinstance(verdict, Verdict):
            raise TypeError(f"A judge returns a Verdict, and this one returned {verdict!r}.")
        feedback = as_text(verdict.feedback or "")
        record(Judged(str(draft), Verdict(bool(verdict.passed), verdict.score, feedback)))
        return verdict

    return watched


def follow_todos(trace: Trace, parse: Callable[[Any], list[Todo]]) -> None:
    """Add a checklist to the trace whenever `update_todos` succeeds."""

    def listener(event: Event) -> None:
        if not (
            isinstance(event, ToolRun) and event.name == "update_todos" and event.error is None
        ):
            return
        try:
            todos = parse(event.arguments["todos"])
            items: list[tuple[ItemState, str]] = [
                ("done" if t.done else "open", as_text(t.text)) for t in todos
            ]
        except Exception:
            # The parser is the learner's. A fault in it must not change the run being watched.
            return
        trace.add(Checklist(TODOS, items))

    trace.listeners.append(listener)


def todo_change(old: Checklist | None, new: Checklist) -> str:
    """What an update did to the list, by the items' numbers."""
    before = {text: state for state, text in old.items} if old else {}
    changes: dict[str, list[str]] = {"adds": [], "ticks": [], "reopens": []}
    for number, (state, text) in enumerate(new.items, 1):
        if text not in before:
            changes["adds"].append(str(number))
        if state != before.get(text, "open"):
            changes["ticks" if state == "done" else "reopens"].append(str(number))
    said = [
        f"{verb} item{'s' * (len(found) > 1)} {', '.join(found)}"
        for verb, found in changes.items()
        if found
    ]
    if dropped := len(before.keys() - {text for _, text in new.items}):
        said.append(f"drops {count(dropped, 'item')}")
    return "; ".join(said) or "changes nothing"
