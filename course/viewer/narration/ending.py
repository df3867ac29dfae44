"""Which reply, if any, is the answer of a run that is over."""

from course.runs.trace import Judged
from course.viewer.narration.cards import FROM_MODEL, Card
from course.viewer.narration.conversations import Conversation

_TEXTS = ("reply", "answer", "conclusion")


def final_answer(
    cards: list[Card], lanes: list[Conversation], drafts: list[Judged], used_tools: bool
) -> Card | None:
    """Plain text can be a plan, a draft or a lesson, so it takes more than being the last."""
    roles = {lane.role for lane in lanes if not lane.parent}
    told = [card for card in cards if card.kind in (*FROM_MODEL, "verdict", "observation", "error")]
    own = [card for card in told if card.kind != "verdict" and _role(card) != "judge"]
    if not own or own[-1].kind not in _TEXTS or _role(own[-1]) == "planner":
        return None
    last, since = own[-1], told[told.index(own[-1]) + 1 :]
    if last.lane is None or last.lane.parent or not last.lane.said.strip():
        return None
    if verdicts := sum(card.kind == "verdict" for card in since):
        judged = drafts[-verdicts:]
        is_draft = last.text.strip() in judged[-1].draft or judged[-1].draft in last.text
        return last if is_draft and all(one.verdict.passed for one in judged) else None
    if since:
        return last if all(card.lane and card.lane.approves for card in since) else None
    if last.lane.role == "worker":
        # In the text protocol, a reply without a label is a bad one.
        is_native = any(one.get("role") == "tool" for one in last.lane.last.messages)
        return last if "planner" not in roles and (is_native or last.kind != "reply") else None
    # Where drafts are judged, one that was not is no answer. A plan may have been judged, though.
    is_unjudged = "writer" in roles or ("planner" not in roles and (drafts or "judge" in roles))
    return last if (used_tools or "planner" in roles) and not is_unjudged else None


def _role(card: Card) -> str:
    return card.lane.role if card.lane else ""
