"""Cards as lines of plain text, for terminals and failure reports."""

from itertools import groupby

from course.support.text import clip
from course.viewer.narration.cards import FROM_MODEL, Card
from course.viewer.narration.conversations import Conversation
from course.viewer.narration.row import Row

_WHO = {"observation": "tool", "error": "tool", "verdict": "judge", "trouble": "!"}


def rows(cards: list[Card], mark: int | None = None) -> list[Row]:
    """A row for each card, with model call `mark` marked."""
    result = []
    numbered = 0
    for card in cards:
        who = _WHO.get(card.kind, card.kind)
        joint = " -> " if who == "tool" else ". "
        text = " | ".join(filter(None, [card.brief or card.text, card.note]))
        text = f"{clip(card.source, 60)}{joint}{text}" if card.source else text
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


def lane_lines(cards: list[Card], names: dict[Conversation, str]) -> list[str]:
    """The rows as text, each conversation's under its heading."""
    lines = []
    for lane, group in groupby(zip(cards, rows(cards), strict=True), lambda pair: pair[0].lane):
        indent = "    " * lane.depth if lane else ""
        lines += [f"{indent}[{names[lane]}]"] if lane and lane in names else []
        lines += [f"{indent}{row}" for _, row in group]
    return lines
