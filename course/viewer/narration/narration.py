"""All that the views show of a run, gathered one event at a time."""

from collections.abc import Iterable
from itertools import groupby

from course.kit.hook import Edit, SuiteRun, ToolRun
from course.runs.origin import Origin
from course.runs.trace import (
    UNANSWERED,
    Checklist,
    Event,
    Judged,
    ModelCall,
    StepChange,
    Trace,
    expect_trace,
)
from course.support.text import count
from course.viewer.narration.cards import Card
from course.viewer.narration.conversations import Conversation
from course.viewer.narration.ending import final_answer
from course.viewer.narration.graph import Graph
from course.viewer.narration.narrator import Narrator
from course.viewer.narration.panels import TODOS, todo_change
from course.viewer.narration.sizes import Gauge
from course.viewer.narration.symptoms import SymptomFinder


class Narration:
    """A run's cards, the state of its panels, and its running counts."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.narrator = Narrator()
        self._symptoms = SymptomFinder(self.narrator)
        self._lanes = self.narrator.conversations.all
        self.cards: list[Card] = []
        self.checklists: dict[str, Checklist] = {}
        self.drafts: list[Judged] = []
        self.graphs: list[Graph] = []
        # Each edit and each run of the tests, after how many model calls.
        self.work: list[tuple[int, Edit | SuiteRun]] = []
        self.gauge = Gauge()
        self.is_over = False
        self.origin: Origin | None = None
        # For the card of each tool run that a step made: its place, and the step's graph and id.
        self._made_by: dict[int, tuple[int, int]] = {}
        self._answers: list[Card] = []
        self.tool_runs = self.tokens = self._results = 0
        self._is_estimate = False
        # The names of the models of each kind.
        self._models: dict[str, dict[str, None]] = {}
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
        cards = list(self._symptoms.annotate(event, self.narrator.cards(event)))
        self.cards += cards
        if isinstance(event, ModelCall):
            self._add_call(event, cards)
        elif isinstance(event, ToolRun):
            self.tool_runs += event.ran
            if self.graphs and (node := self.graphs[-1].making(self.cards[-1].source)):
                self._made_by[len(self.cards) - 1] = len(self.graphs) - 1, node.id
        elif isinstance(event, StepChange):
            if not self.graphs or self.graphs[-1].is_followed_by(event):
                self.graphs.append(Graph())
            self.graphs[-1].add(event)
        elif isinstance(event, Edit | SuiteRun):
            self.work.append((self.narrator.calls, event))
        elif isinstance(event, Checklist):
            self._add_checklist(event)
        else:
            self.drafts.append(event)
            self._name_writer(event.draft)

    def close(self, error: str | None) -> None:
        """Say that the run is over, and with which exception, if any."""
        self.is_over = True
        for graph in self.graphs:
            graph.stop()
        answer = final_answer(self.cards, self._lanes, self.drafts, self.tool_runs > 0)
        if answer and answer.lane and error is None:
            answer.kind, answer.lane.role = "answer", answer.lane.role or "writer"
        self._order_parallel_cards()
        self._gather_workers()
        self._put_calls_above_workers()
        self.cards += self._symptoms.closing(error)

    @property
    def names(self) -> dict[Conversation, str]:
        """The heading of each conversation, if there are several."""
        return self.narrator.conversations.names()

    def _add_call(self, call: ModelCall, cards: list[Card]) -> None:
        self.tokens += call.prompt_tokens + call.completion_tokens
        self._results += sum(card.kind == "observation" for card in cards)
        self._is_estimate |= call.scripted or call.estimated
        self.origin = self.origin or call.origin
        if call.code != UNANSWERED or not self._models:
            self._models.setdefault(call.source, {})[call.model] = None
        lane = self.narrator.conversation
        assert lane
        if call.code != UNANSWERED:
            self.gauge.add(call, lane, self.narrator.rewrite)
        if call.logged:
            # A log has no offer of tools to go by, and each of its conversations stands alone.
            if cards and cards[-1].kind == "reply" and lane.said.strip():
                cards[-1].kind = "answer"
            return
        if self.graphs and '"decision"' in call.text:
            lane.role = "planner"
        elif lane.role == "judge":
            self._name_writer(call.text)
        # The run went on, so what looked like its answer was not.
        for card in self._answers:
            card.kind = "reply" if card.lane is lane else "conclusion"
        self._answers = [card for card in cards if card.kind == "answer"]
        while self._answers and len(self._lanes) > 1:
            self._answers.pop().kind = "conclusion"

    def _add_checklist(self, checklist: Checklist) -> None:
        before, lane = self.checklists.get(checklist.title), self.narrator.conversation
        self.checklists[checklist.title] = checklist
        if checklist.title == TODOS and (call := self.narrator.answered):
            # The panel has the list, so the call and its result need not repeat it.
            call.brief = f"update_todos: {todo_change(before, checklist)}"
            self.cards[-1].source = "update_todos"
        elif checklist.title != TODOS and before is None and lane:
            lane.role = lane.role or "planner"

    def _name_writer(self, judged: str) -> None:
        lane = next((one for one in reversed(self._lanes) if one.role != "judge"), None)
        for one in filter(None, [self.narrator.conversation, lane]):
            if not one.role and one.said.strip() and one.said.strip() in judged:
                one.role = "writer"

    def _gather_workers(self) -> None:
        """Where workers ran side by side, bring each one's cards together."""
        ranks = {lane: rank for rank, lane in enumerate(self._lanes) if lane.role == "worker"}

        def level(card: Card) -> int | None:
            return card.lane.depth if card.lane and card.lane in ranks else None

        def rank(card: Card) -> int:
            return ranks.get(card.lane, 0) if card.lane else 0

        self.cards = [
            card
            for depth, group in groupby(self.cards, level)
            for card in (group if depth is None else sorted(group, key=rank))
        ]

    def _put_calls_above_workers(self) -> None:
        """A reply may start several workers. Each call goes directly above its own."""
        calls = dict(self.narrator.started_by)
        moved, cards = set(calls.values()), list[Card]()
        placed = set[Card]()
        for card in self.cards:
            call = calls.pop(card.lane, None) if card.lane else None
            if call and call not in placed:
                placed.add(call)
                cards.append(call)
            cards += [] if card in moved else [card]
        self.cards = cards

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
        listed = [
            f"{kind} model" if [*names] == [kind] else f"{kind}: {', '.join(names)}"
            for kind, names in self._models.items()
        ]
        return "; ".join(listed) or "no model"

    def about(self, tokens: int) -> str:
        """A number of this run's tokens, marked if any were estimated."""
        return f"{'about ' * self._is_estimate}{count(tokens, 'token')}"

    @property
    def totals(self) -> str:
        """What the run has cost so far."""
        calls, runs = count(self.narrator.calls, "model call"), count(self.tool_runs, "tool run")
        # A tool that is no `Tool` is known only by what the model was sent.
        if not self.tool_runs and self._results:
            runs = count(self._results, "tool result")
        return f"{calls}, {runs}, {self.about(self.tokens)}"
