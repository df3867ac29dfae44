"""Follows a plan through a trace. A step leaves the state `open` only on evidence."""

import re
from collections import Counter
from collections.abc import Callable

from course.kit.hook import ToolRun
from course.kit.progress import filled, mentioned
from course.kit.replies.json_values import find_json
from course.kit.types import Plan, Step
from course.runs.trace import Checklist, Event, ItemState, ModelCall, Trace
from course.viewer.narration.conversations import Conversation
from course.viewer.narration.narrator import Narrator

PLAN = "Plan"


class PlanFollower:
    """Finds the plan among the replies, and then each step among the tool runs or the agents."""

    def __init__(self, trace: Trace, parse: Callable[[str], Plan]) -> None:
        self._trace, self._parse = trace, parse
        self._narrator = Narrator()
        self._planner: Conversation | None = None
        self._shown: list[tuple[ItemState, str]] = []
        self._begin([])
        trace.listeners.append(self._listen)

    def close(self) -> None:
        """The run has ended by itself, so a step that waited for a failed one will never run."""
        if self._trace.error is None:
            self._skip_blocked(len(self._steps))
            self._show()

    def _begin(self, steps: list[Step]) -> None:
        self._steps = steps
        self._states: list[ItemState] = ["open"] * len(steps)
        self._results: dict[int, str] = {}
        # The place of the step that each worker was given, or None if its briefing does not say.
        self._jobs: dict[Conversation, int | None] = {}

    def _listen(self, event: Event) -> None:
        self._narrator.cards(event)
        lane, asked = self._narrator.conversation, self._narrator.answered
        if isinstance(event, ModelCall) and lane and lane.role == "worker":
            self._worker_call(lane)
        elif isinstance(event, ModelCall) and lane:
            self._read_plan(lane)
        elif isinstance(event, ToolRun):
            is_part_of_a_job = asked and asked.lane and self._jobs.get(asked.lane) is not None
            if not is_part_of_a_job:
                self._tool_run(event)
        self._show()

    def _show(self) -> None:
        texts = [f"{step.id}. {step.description}" for step in self._steps]
        if (items := list(zip(self._states, texts, strict=True))) != self._shown:
            self._shown = items
            self._trace.add(Checklist(PLAN, items))

    def _read_plan(self, lane: Conversation) -> None:
        # A parser takes any numbered list. Only the planner's own JSON replaces a plan.
        if planner := self._planner:
            is_planner = lane is planner or lane.system == planner.system != ""
            if not (is_planner and any(map(_holds_steps, find_json(lane.said)))):
                return
        try:
            steps = list(self._parse(lane.said).steps)
        except Exception:
            # The parser is the learner's. A fault in it must not change the run being watched.
            return
        done = {
            _job(step): self._results.get(step.id)
            for step, state in zip(self._steps, self._states, strict=True)
            if state == "done" and "#" not in str(step.args)
        }
        self._planner = lane
        self._begin(steps)
        for at, step in enumerate(steps):
            if _job(step) in done:
                self._states[at] = "done"
                self._keep(step, done[_job(step)])

    def _keep(self, step: Step, result: str | None) -> None:
        if result is not None:
            self._results[step.id] = result

    def _worker_call(self, worker: Conversation) -> None:
        if worker not in self._jobs:
            self._jobs[worker] = self._briefed_on(f"{worker.system}\n{worker.opening}")
        if (at := self._jobs[worker]) is not None:
            ending: ItemState = "done" if worker.said.strip() else "failed"
            self._states[at] = "running" if worker.is_waiting else ending

    def _briefed_on(self, briefing: str) -> int | None:
        """Of the steps that are not done, the one that a briefing names most often."""
        texts = [step.description.strip() for step in self._steps]
        left = [at for at, state in enumerate(self._states) if state != "done" and texts[at]]
        longest_first = "|".join(map(re.escape, sorted(filter(None, texts), key=len, reverse=True)))
        named = Counter(
            re.findall(rf"(?<![A-Za-z0-9])(?:{longest_first})(?![A-Za-z0-9])", briefing)
        )
        most = max((named[texts[at]] for at in left), default=0)
        best = [at for at in left if most and named[texts[at]] == most]
        if len({texts[at] for at in best}) > 1:
            # The others were tried before, and the briefing tells how that went.
            best = [at for at in best if self._states[at] == "open"]
        return best[0] if len({texts[at] for at in best}) == 1 else None

    def _tool_run(self, run: ToolRun) -> None:
        fitting = [
            at
            for at, step in enumerate(self._steps)
            if step.tool == run.name and self._states[at] != "done" and self._fits(at, run)
        ]
        if not fitting:
            return
        # Among steps that are alike: one that is free to run, or else one that is tried again.
        at = min(fitting, key=lambda at: (self._is_blocked(at), self._states[at] == "failed"))
        self._states[at] = "done" if run.error is None else "failed"
        if run.error is None:
            # A step that is the same may be given this result, and not run.
            for twin in fitting:
                self._keep(self._steps[twin], run.result)
        self._skip_blocked(at)

    def _fits(self, at: int, run: ToolRun) -> bool:
        """A `#n` for a later step is filled in by some runners, and left as it is by others."""
        later = {step.id for step in self._steps[at:]}
        earlier = {number: text for number, text in self._results.items() if number not in later}
        return run.arguments in (filled(self._steps[at].args, r) for r in (earlier, self._results))

    def _is_blocked(self, at: int) -> bool:
        needs = mentioned(self._steps[at])
        return any(
            step.id in needs and state in ("failed", "skipped")
            for step, state in zip(self._steps[:at], self._states, strict=False)
        )

    def _skip_blocked(self, end: int) -> None:
        for at in range(end):
            if self._states[at] in ("open", "skipped"):
                self._states[at] = "skipped" if self._is_blocked(at) else "open"


def _job(step: Step) -> str:
    """What a step does, whatever its id."""
    return f"{step.tool} {step.args}" if step.tool and step.args else step.description


def _holds_steps(value: object) -> bool:
    if isinstance(value, dict):
        return "steps" in value
    return isinstance(value, list) and any(isinstance(item, dict | str) for item in value)
