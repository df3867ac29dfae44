"""Cards as lines of plain text, for terminals and failure reports."""

from course.support.text import clip
from course.viewer.narration.cards import FROM_MODEL, Card
from course.viewer.narration.row import Row

_WHO = {"observation": "tool", "error": "tool", "verdict": "judge", "trouble": "!"}


def rows(cards: list[Card], mark: int | None = None) -> list[Row]:
    """A row for each card, with model call `mark` marked."""
    result = []
    numbered = 0
    for card in cards:
        who = _WHO.get(card.kind, card.kind)
        joint = " -> " if who == "tool" else ". "
        text = f"{clip(card.source, 60)}{joint}{card.text}" if card.source else card.text
        # An error's reason comes at its end.
        width = 300 if card.kind in ("error", "refusal") else 88
        if card.kind in FROM_MODEL:
            text = f"(thought) {text}" if card.kind == "thought" else text
            first, numbered = card.number != numbered, card.number
            number = card.number if first else None
            result.append(Row(number, "model", clip(text, width), first and card.number == mark))
        else:
            result.append(Row(None, who, clip(text, width)))
    return result
