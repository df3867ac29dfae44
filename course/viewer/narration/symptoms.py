"""Names what has gone wrong in a run, at the card where it shows."""

import json
from collections.abc import Iterator

from course.kit.hook import Edit, ToolRun
from course.kit.replies.text import holds_unparsed_call
from course.runs.trace import UNANSWERED, Event, Judged, ModelCall
from course.support.text import clip, count
from course.viewer.narration.cards import FROM_MODEL, Card, Kind, show_call
from course.viewer.narration.conversations import Conversation
from course.viewer.narration.narrator import Narrator

LIMIT = "Limit reached"
# A trace shows that a run stopped, and never which line of the loop stopped it.
_STOPPED = "A step limit ends a run so, and so does a hand-over, or a loop that stops too soon."
# More tokens than an empty reply takes, even where they are estimated.
_FEW = 15
_CUT = {
    "length": "The reply reached a limit on tokens before the model had finished.",
    "content_filter": "The provider's filter left out some or all of this reply.",
}


class SymptomFinder:
    """Follows a narrator, and puts a `trouble` card after each card that deserves one."""

    def __init__(self, narrator: Narrator) -> None:
        self._narrator = narrator
        self._first_asked: dict[tuple[Conversation | None, str], int] = {}
        self._open_todos: dict[Conversation | None, int] = {}
        self._refusal: str | None = None
        self._ending: tuple[Kind, str, str] | None = None

    def annotate(self, event: Event, cards: list[Card]) -> Iterator[Card]:
        """An event's cards, with trouble cards among them."""
        self._follow(event, cards)
        lost = self._narrator.lost if isinstance(event, ModelCall) and event.reply else []
        for card in cards:
            if card.kind in FROM_MODEL:
                for run in lost:
                    what = clip(show_call(run.name, run.arguments), 60)
                    text = f"Request {card.number} lacks the result of {what}."
                    yield Card("trouble", card.number, text, "Lost result", card.lane)
                lost = []
            yield card
            if isinstance(event, ModelCall) and (found := self._inspect(event, card)):
                yield Card("trouble", card.number, found[1], found[0], card.lane)
        if isinstance(event, ModelCall) and cards and (why := _CUT.get(event.finish_reason or "")):
            yield Card("trouble", cards[-1].number, why, "Cut off", cards[-1].lane)

    def closing(self, error: str | None) -> list[Card]:
        """What is wrong with the way in which the run ended."""
        number = self._narrator.calls
        if error == "KeyboardInterrupt":
            return [Card("trouble", number, "You stopped the run here.", "Interrupted")]
        # A live model's failure already has its own card.
        told = error and self._refusal and error.endswith(f": {self._refusal}")
        if error and not error.startswith("ScriptEnded") and not told:
            return [Card("trouble", number, error, "The run raised")]
        if self._ending is None:
            return []
        kind, name, text = self._ending
        return [Card(kind, number, text, name)]

    def _inspect(self, call: ModelCall, card: Card) -> tuple[str, str] | None:
        if card.kind == "call":
            first = self._first_asked.setdefault((card.lane, card.text), card.number)
            if first < card.number:
                return "Repeated call", f"The model already asked for this in call {first}."
        if card.kind == "reply" and (unsent := _unsent_tokens(call)):
            return (
                "Empty reply",
                f"The server counted {unsent} tokens written, and sent none of them.",
            )
        if card.kind == "invented":
            return "Invented Observation", "The model wrote this itself. No tool produced it."
        if card.kind == "answer" and call.request.get("tools") and holds_unparsed_call(card.text):
            return "Unparsed call", (
                "The model wrote a tool call as text, and the server did not parse it, so nothing "
                "ran. `loopbook doctor` says what this server can do."
            )
        if card.kind == "refusal" and call.code == "cap":
            return LIMIT, "The cap on the live model ended this run. Nothing in the loop did."
        if card.kind == "answer" and (left := self._open_todos.get(card.lane)):
            return "Todos open", f"The model answers with {count(left, 'item')} not done."
        if card.kind == "refusal" and call.code == "script_ended":
            return LIMIT, "The model's own limit ended this run. Nothing in the loop did."
        if card.kind == "refusal" and call.code not in ("http", UNANSWERED):
            return "Refused request", "The request is malformed. A hosted API refuses it too."
        return None

    def _follow(self, event: Event, cards: list[Card]) -> None:
        """Keep track of the open todos, and of what it would mean if the run ended now."""
        if isinstance(event, ModelCall):
            kinds = {card.kind for card in cards}
            self._ending, self._refusal = None, event.error
            if "call" in kinds and event.logged:
                self._ending = "end", "No result", "The log ends before this call's result."
            elif "call" in kinds:
                unrun = "The run ended here, and no tool of a toolbox ran this call."
                self._ending = "trouble", "Call not run", unrun
            elif event.reply and event.request.get("stop") and _lacks_its_answer(event, kinds):
                self._ending = "end", "No answer", f"The last reply holds none. {_STOPPED}"
        elif isinstance(event, ToolRun):
            if self._narrator.answered:
                self._ending = "end", "No answer", f"The run ended on a tool call. {_STOPPED}"
            if event.name == "update_todos" and event.error is None:
                self._open_todos[cards[0].lane] = _remaining(event.result)
        elif isinstance(event, Edit):
            # The same call may now give something else.
            self._first_asked.clear()
        elif isinstance(event, Judged):
            failed: tuple[Kind, str, str] = "end", "No pass", "The run ended on a failed verdict."
            self._ending = None if event.verdict.passed else failed


def _unsent_tokens(call: ModelCall) -> int:
    """What the model wrote by the server's count, if the reply holds nothing."""
    is_counted = not (call.scripted or call.estimated or call.logged)
    holds = any(value for key, value in (call.reply or {}).items() if key != "role")
    return call.completion_tokens * (is_counted and not holds and call.completion_tokens > _FEW)


def _lacks_its_answer(call: ModelCall, kinds: set[Kind]) -> bool:
    """Only in the text protocol does an answer have a label."""
    return "Observation" in str(call.request["stop"]) and "answer" not in kinds


def _remaining(result: str) -> int:
    try:
        return int(json.loads(result)["remaining"])
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return 0
