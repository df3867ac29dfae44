"""Names what has gone wrong in a run, at the card where it shows."""

import json
from collections.abc import Iterator

from course.kit.hook import ToolRun
from course.kit.replies.text import holds_unparsed_call
from course.runs.trace import Event, Judged, ModelCall
from course.support.text import clip, count
from course.viewer.narration.cards import FROM_MODEL, Card, Narrator, show_call

FUSE = "Blown fuse"


class SymptomFinder:
    """Follows a narrator, and puts a `trouble` card after each card that deserves one."""

    def __init__(self, narrator: Narrator) -> None:
        self._narrator = narrator
        self._first_asked: dict[tuple[str, str], int] = {}
        self._open_todos = 0
        self._refusal: str | None = None
        self._ending: tuple[str, str] | None = None

    def annotate(self, event: Event, cards: list[Card]) -> Iterator[Card]:
        """An event's cards, with trouble cards among them."""
        self._follow(event, cards)
        lost = self._narrator.lost if isinstance(event, ModelCall) and event.reply else []
        for card in cards:
            if card.kind in FROM_MODEL:
                for run in lost:
                    what = clip(show_call(run.name, run.arguments), 60)
                    text = (
                        f"Request {card.number} lacks the result of {what}: the model never saw it."
                    )
                    yield Card("trouble", card.number, text, "Lost result")
                lost = []
            yield card
            if isinstance(event, ModelCall) and (found := self._inspect(event, card)):
                yield Card("trouble", card.number, found[1], found[0])

    def closing(self, error: str | None) -> list[Card]:
        """What is wrong with the way in which the run ended."""
        number = self._narrator.calls
        if error == "KeyboardInterrupt":
            return [Card("trouble", number, "You stopped the run here.", "Interrupted")]
        # A live model's failure already has its own card.
        told = error and self._refusal and error.endswith(f": {self._refusal}")
        if error and not error.startswith("ScriptEnded") and not told:
            return [Card("trouble", number, error, "The run raised")]
        return [Card("trouble", number, self._ending[1], self._ending[0])] if self._ending else []

    def _inspect(self, call: ModelCall, card: Card) -> tuple[str, str] | None:
        if card.kind == "call":
            first = self._first_asked.setdefault(
                (self._narrator.conversation, card.text), card.number
            )
            if first < card.number:
                return "Repeated call", f"The model already asked for this in call {first}."
        if card.kind == "invented":
            return "Invented Observation", "The model wrote this itself. No tool produced it."
        if card.kind == "answer" and call.request.get("tools") and holds_unparsed_call(card.text):
            return "Unparsed call", (
                "The model wrote a tool call as text, and the server did not parse it, so nothing "
                "ran. `loopbook doctor` says what this server can do."
            )
        if card.kind == "refusal" and call.code == "cap":
            return FUSE, "The cap on the live model ended this run. Nothing in the loop did."
        if card.kind == "answer" and self._open_todos:
            return (
                "Todos open",
                f"The model answers with {count(self._open_todos, 'item')} not done.",
            )
        if card.kind == "refusal" and call.code == "script_ended":
            return FUSE, "The model's own limit ended this run. Nothing in the loop did."
        if card.kind == "refusal" and call.code != "http":
            return "Refused request", "The request is malformed. A hosted API refuses it too."
        return None

    def _follow(self, event: Event, cards: list[Card]) -> None:
        """Keep track of the open todos, and of what it would mean if the run ended now."""
        unfinished = (
            "The run ended while the model was still at work. Either max_steps ran out, or the "
            "loop stops too soon."
        )
        if isinstance(event, ModelCall):
            kinds = {card.kind for card in cards}
            self._ending, self._refusal = None, event.error
            if "call" in kinds:
                self._ending = "Call not run", "The run ended here, and nothing ran this call."
            elif event.reply and event.request.get("stop") and "answer" not in kinds:
                self._ending = FUSE, unfinished
        elif isinstance(event, ToolRun):
            if self._ending:
                self._ending = FUSE, unfinished
            if event.name == "update_todos" and event.error is None:
                self._open_todos = _remaining(event.result)
        elif isinstance(event, Judged):
            failed = FUSE, "The run ended, and no draft had passed."
            self._ending = None if event.verdict.passed else failed


def _remaining(result: str) -> int:
    try:
        return int(json.loads(result)["remaining"])
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return 0
