"""A plan's steps as they change state: what needs what, and when each try began and ended."""

import time
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Literal, TypeAlias, cast

from course.kit.progress import check_state, mentioned
from course.kit.types import Step, StepState
from course.runs.trace import StepChange, record
from course.viewer.narration.cards import show_call

# `stopped` is for what was still running when the run ended.
ShownState: TypeAlias = StepState | Literal["stopped"]


def watch_step(step: Step, state: str) -> None:
    """Pass this as `on_state`, and the view shows the plan as a graph, with a timeline."""
    if not isinstance(step, Step):
        raise TypeError(f"watch_step takes a Step and its state, not {step!r}.")
    check_state(state)
    call = show_call(step.tool, step.args) if step.tool else ""
    needs, now = sorted(mentioned(step)), time.perf_counter()
    record(StepChange(step.id, step.description, call, needs, cast(StepState, state), now))


@dataclass
class Try:
    """One stretch for which a step ran. Its `turn` is one after those that were over by then."""

    start: float
    turn: int
    end: float | None = None
    state: ShownState = "running"


@dataclass
class Node:
    """A step as it stands now."""

    id: int
    description: str
    needs: list[int]
    # The steps that had ended when this one was planned. Only a revision's steps have any.
    after: list[int]
    call: str = ""
    state: ShownState = "pending"
    tries: list[Try] = field(default_factory=list)


class Graph:
    """One run of a plan, with its revisions."""

    def __init__(self) -> None:
        self.nodes: dict[int, Node] = {}
        # The most steps that were running at once, and the time of the last change.
        self.peak = 0
        self.now = 0.0
        self._running: dict[int, Node] = {}
        self._ended: list[int] = []
        self._turn = 0

    def is_followed_by(self, change: StepChange) -> bool:
        """Whether a change belongs to another run, which begins by announcing its steps."""
        return change.state == "pending" and change.id in self.nodes and not self._running

    def add(self, change: StepChange) -> None:
        """Take in the next change."""
        if change.id not in self.nodes:
            self.nodes[change.id] = Node(
                change.id, change.description, change.needs, list(self._ended)
            )
        node = self.nodes[change.id]
        node.call, node.state = change.call, change.state
        self.now = change.seconds
        if self._running.pop(node.id, None):
            # A step is tried again only if the last try has failed.
            last = node.tries[-1]
            last.end, last.state = change.seconds, "done" if change.state == "done" else "failed"
            self._turn = max(self._turn, last.turn + 1)
        if change.state == "running":
            node.tries.append(Try(change.seconds, self._turn))
            self._running[node.id] = node
            self.peak = max(self.peak, len(self._running))
        elif change.state in ("done", "failed"):
            self._ended.append(node.id)

    def stop(self) -> None:
        """The run is over, so nothing is running."""
        while self._running:
            _, node = self._running.popitem()
            last = node.tries[-1]
            node.state, last.state, last.end = "stopped", "stopped", self.now

    def making(self, call: str) -> Node | None:
        """The running step that makes this call."""
        return next((node for node in self._running.values() if node.call == call), None)

    def needs(self, node: Node) -> list[int]:
        """The steps of this graph that a step depends on."""
        return [number for number in node.needs if number in self.nodes]

    def columns(self) -> dict[int, int]:
        """For each step, a column to the right of all that it waited for. A cycle gets only one."""
        before = {node.id: [*self.needs(node), *node.after] for node in self.nodes.values()}
        columns: dict[int, int] = {}
        try:
            for number in TopologicalSorter(before).static_order():
                columns[number] = max((columns[other] + 1 for other in before[number]), default=0)
        except CycleError:
            return dict.fromkeys(self.nodes, 0)
        return columns

    def order(self) -> dict[int, int]:
        """Each step's rank, column by column."""
        ranked = sorted(self.nodes, key=self.columns().__getitem__)
        return {number: rank for rank, number in enumerate(ranked)}
