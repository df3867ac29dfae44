"""Works out a paradigm's state from the trace, with the parsers that the chapter hands in."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from course.kit.hook import ToolRun
from course.kit.replies.text import as_text
from course.kit.types import Judge, Plan, Step, Todo, Verdict
from course.runs.trace import (
    Checklist,
    Event,
    ItemState,
    Judged,
    ModelCall,
    Trace,
    message_text,
    record,
)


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
        trace.add(Checklist("Todo list", items))

    trace.listeners.append(listener)


class PlanFollower:
    """Finds the plan among the replies, and then each step among the tool runs or the agents."""

    def __init__(self, trace: Trace, parse: Callable[[str], Plan]) -> None:
        self._trace, self._parse = trace, parse
        self._steps: list[Step] = []
        self._states: list[ItemState] = []
        trace.listeners.append(self._listen)

    def _listen(self, event: Event) -> None:
        before = self._steps, list(self._states)
        if isinstance(event, ModelCall) and event.reply:
            self._model_call(event, message_text(event.reply))
        elif isinstance(event, ToolRun) and "running" not in self._states:
            self._tool_run(event)
        if (self._steps, self._states) != before:
            texts = [f"{step.id}. {step.description}" for step in self._steps]
            self._trace.add(Checklist("Plan", list(zip(self._states, texts, strict=True))))

    def _model_call(self, call: ModelCall, text: str) -> None:
        if call.request.get("tools"):
            # Only a step's own agent is offered tools. Its first reply without calls ends the step.
            at = next((n for n, s in enumerate(self._states) if s in ("running", "open")), None)
            if at is not None:
                self._states[at] = "running" if call.tool_calls else "done" if text else "failed"
        elif set(self._states) <= {"open"}:
            try:
                self._steps = list(self._parse(text).steps)
            except Exception:
                return
            self._states = ["open"] * len(self._steps)
        else:
            # This is the call that answers, and the steps without a tool are left to it.
            self._skip_open(len(self._steps))
            self._states = ["done" if state == "open" else state for state in self._states]

    def _tool_run(self, run: ToolRun) -> None:
        for at, step in enumerate(self._steps):
            fixed = {name: value for name, value in step.args.items() if "#" not in str(value)}
            fits = step.tool == run.name and all(
                run.arguments.get(n) == v for n, v in fixed.items()
            )
            if fits and self._states[at] == "open":
                self._skip_open(at)
                self._states[at] = "done" if run.error is None else "failed"
                return

    def _skip_open(self, end: int) -> None:
        for at, step in enumerate(self._steps[:end]):
            if step.tool and self._states[at] == "open":
                self._states[at] = "skipped"
