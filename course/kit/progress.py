"""The bookkeeping of a plan that is being run: each step's state and result."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args

from .types import Plan, Step, StepState

_REFERENCE = re.compile(r"#(\d{1,9})\b")


class Progress:
    """A run's `steps`, `states` and `results`, each by step id. Every step starts as pending.

    `on_state(step, state)` hears of every change, on the thread that makes it. Several threads may
    `mark` at once.
    """

    def __init__(self, plan: Plan, on_state: Callable[[Step, str], object] | None = None) -> None:
        if not isinstance(plan, Plan):
            raise TypeError(f"Progress takes a Plan, not a {type(plan).__name__}.")
        _check_ids(plan.steps)
        self.steps: dict[int, Step] = {}
        self.states: dict[int, str] = {}
        self.results: dict[int, str] = {}
        self._on_state = on_state
        self._add(plan.steps)

    def __repr__(self) -> str:
        return f"<Progress states={self.states} results={dict(sorted(self.results.items()))}>"

    @property
    def plan(self) -> Plan:
        """Every step that the run has had, in order, whatever became of it."""
        return Plan(steps=list(self.steps.values()))

    @property
    def pending(self) -> list[Step]:
        """The steps that are still to come, in order."""
        return [step for step in self.steps.values() if self.states[step.id] == "pending"]

    def mark(self, step: Step, state: str, result: str | None = None) -> None:
        """Give a step a new state, and a result if it has one."""
        if not isinstance(step, Step):
            raise TypeError(f"mark takes a Step, not {step!r}. For an id, use progress.steps[id].")
        if step.id not in self.steps:
            raise ValueError(f"Step {step.id} is not part of this run.")
        check_state(state)
        # The result first: a thread that sees the state may want it at once.
        if result is not None:
            self.results[step.id] = result
        self.states[step.id] = state
        if self._on_state:
            self._on_state(step, state)

    def revise(self, steps: Sequence[Step]) -> None:
        """Skip every pending step, and add these under new ids, so that no result is overwritten.

        In a `#n` or a `depends_on`, `n` is an earlier one of these steps if there is one with that
        id, and otherwise the step that the run already has.
        """
        check_revision(steps, self)
        for dropped in self.pending:
            self.mark(dropped, "skipped")
        new_ids: dict[int, int] = {}
        renumbered = []
        for number, step in enumerate(steps, max(self.steps, default=0) + 1):
            renumbered.append(_renumbered(step, number, new_ids))
            new_ids[step.id] = number
        self._add(renumbered)

    def _add(self, steps: Sequence[Step]) -> None:
        for step in steps:
            self.steps[step.id] = step
            self.mark(step, "pending")


def check_state(state: object) -> None:
    """Raise `ValueError` unless this is a step's state."""
    if state not in get_args(StepState):
        raise ValueError(f"A state is one of {', '.join(get_args(StepState))}, not {state!r}.")


def check_revision(steps: Sequence[Step], progress: Progress) -> None:
    """Raise `ValueError`, with a message for the planner, unless these steps could go next."""
    _check_ids(steps)
    usable = {number for number, state in progress.states.items() if state == "done"}
    for step in steps:
        if unknown := set(step.depends_on) - usable:
            raise ValueError(
                f"Step {step.id} depends on {min(unknown)}, which is neither done nor an earlier "
                "one of the new steps. Send every step that is still to do."
            )
        usable.add(step.id)


def mentioned(step: Step) -> set[int]:
    """The numbers that a step names, in `depends_on` or as `#n`, less its own."""
    texts = " ".join(value for value in step.args.values() if isinstance(value, str))
    return {*step.depends_on, *map(int, _REFERENCE.findall(texts))} - {step.id}


def filled(arguments: Mapping[str, Any], results: Mapping[int, str]) -> dict[str, Any]:
    """The arguments, with each `#n` that has one of these results replaced by it."""

    def result(found: re.Match[str]) -> str:
        return results.get(int(found[1]), found[0])

    return {k: _REFERENCE.sub(result, v) if isinstance(v, str) else v for k, v in arguments.items()}


def _check_ids(steps: Sequence[Step]) -> None:
    if len({step.id for step in steps}) < len(steps):
        raise ValueError("Two steps have the same id. Give each its own.")


def _renumbered(step: Step, number: int, new_ids: dict[int, int]) -> Step:
    args = filled(step.args, {old: f"#{new}" for old, new in new_ids.items()})
    depends_on = [new_ids.get(old, old) for old in step.depends_on]
    return step.model_copy(update={"id": number, "args": args, "depends_on": depends_on})
