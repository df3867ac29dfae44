"""All that the views show of a run, gathered one event at a time."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from course.kit.hook import ToolRun
from course.runs.trace import Checklist, Event, Judged, ModelCall, StepChange, Trace, expect_trace
from course.support.text import count
from course.viewer.narration.cards import Card, Narrator
from course.viewer.narration.graph import Graph
from course.viewer.narration.symptoms import SymptomFinder


class Narration:
    """A run's cards, the state of its panels, and its running counts."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.narrator = Narrator()
        self._symptoms = SymptomFinder(self.narrator)
        self.cards: list[Card] = []
        self.checklists: dict[str, Checklist] = {}
        self.drafts: list[Judged] = []
        self.graphs: list[Graph] = []
        # For the card of each tool run that a step made: its place, and the step's graph and id.
        self._made_by: dict[int, tuple[int, int]] = {}
        self._asked_to_decide = False
        self.tool_runs = self.tokens = 0
        self._models: dict[str, bool] = {}
        for event in events:
            self.add(event)

    @classmethod
    def of(cls, trace: Trace) -> "Narration":
        """The narration of a run that is over."""
        expect_trace(trace)
        narration = cls(trace.events)
        narration.close(trace.error)
        return narration

    def add(self, event: Event) -> None:
        """Take in the next event."""
        self.cards += self._symptoms.annotate(event, self.narrator.cards(event))
        if isinstance(event, ModelCall):
            self.tokens += event.prompt_tokens + event.completion_tokens
            self._models[str(event.request.get("model"))] = event.scripted
            self._asked_to_decide = bool(self.graphs) and '"decision"' in event.text
        elif isinstance(event, ToolRun):
            self.tool_runs += event.ran
            if self.graphs and (node := self.graphs[-1].making(self.cards[-1].source)):
                self._made_by[len(self.cards) - 1] = len(self.graphs) - 1, node.id
        elif isinstance(event, StepChange):
            if not self.graphs or self.graphs[-1].is_followed_by(event):
                self.graphs.append(Graph())
            self.graphs[-1].add(event)
        elif isinstance(event, Checklist):
            self.checklists[event.title] = event
        else:
            self.drafts.append(event)

    def close(self, error: str | None) -> None:
        """Say that the run is over, and with which exception, if any."""
        self._order_parallel_cards()
        self.cards += self._symptoms.closing(error)
        # Plain text can be a plan, a draft or a lesson. Only at the end of a run that used tools is
        # it known to be the answer, unless the planner was asked for a decision.
        may_answer = self.tool_runs and not self.drafts and not self._asked_to_decide
        if may_answer and self.cards[-1].kind == "reply":
            self.cards[-1] = replace(self.cards[-1], kind="answer")

    def _order_parallel_cards(self) -> None:
        """Put the results of steps that overlapped in the plan's order. Threads finish in any."""
        orders = [graph.order() if graph.peak > 1 else None for graph in self.graphs]
        ranks = {
            place: (number, order[step])
            for place, (number, step) in self._made_by.items()
            if (order := orders[number])
        }
        places: list[int] = []
        for parallel, group in groupby(range(len(self.cards)), ranks.__contains__):
            places += sorted(group, key=ranks.__getitem__ if parallel else None)
        self.cards = [self.cards[place] for place in places]

    @property
    def models(self) -> str:
        """Which models ran."""
        if self._models in ({"scripted": True}, {"simulated": True}):
            return f"{next(iter(self._models))} model"
        kinds = {"scripted": True, "live": False}
        names = {k: [n for n, s in self._models.items() if s == v] for k, v in kinds.items()}
        return (
            "; ".join(f"{k}: {', '.join(found)}" for k, found in names.items() if found)
            or "no model"
        )

    @property
    def totals(self) -> str:
        """What the run has cost so far."""
        tokens = f"{'about ' * any(self._models.values())}{count(self.tokens, 'token')}"
        calls, runs = count(self.narrator.calls, "model call"), count(self.tool_runs, "tool run")
        return f"{calls}, {runs}, {tokens}"
