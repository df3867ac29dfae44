"""A run as a page that needs no kernel, and the parts that the live view shares with it."""

import difflib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from course.kit.replies.text import as_text
from course.runs.saved import load_run, naming_damage
from course.runs.trace import Trace
from course.support.front_end import Display, is_watched, show
from course.support.text import clip, encodable
from course.viewer.html.context import MAX_BARS, context_panel
from course.viewer.html.drawing import graph_html, graph_lines
from course.viewer.html.render import render
from course.viewer.html.work import work_html, work_lines
from course.viewer.narration.cards import FROM_MODEL, Card, show_mark
from course.viewer.narration.conversations import Conversation
from course.viewer.narration.lines import lane_lines
from course.viewer.narration.narration import Narration
from course.viewer.narration.panels import TODOS
from course.viewer.narration.plans import PLAN

# Above how many cards they scroll, and at which height in em. A todo list stays on the screen.
ALONE, UNDER_A_LIST = (40, 48), (14, 34)
MAX_DIFF_WORDS = 2000


def header_html(title: str, narration: Narration, running: bool = False) -> str:
    """The title, the model, and the counts."""
    return render(
        "header",
        title=title,
        models=narration.models,
        totals=narration.totals,
        origin=narration.origin,
        running=running,
    )


@dataclass(frozen=True)
class Block:
    """Cards in a row that belong to one conversation. Without a name it has no frame."""

    cards: list[Card]
    name: str = ""
    depth: int = 0
    # False if it goes on from cards that are already on the page.
    begins: bool = True


def blocks_of(
    cards: list[Card], names: Mapping[Conversation, str], after: Card | None = None
) -> list[Block]:
    """The cards, conversation by conversation."""
    return [
        Block(list(group), names[lane], lane.depth, n > 0 or not after or after.lane is not lane)
        if lane and lane in names
        else Block(list(group))
        for n, (lane, group) in enumerate(groupby(cards, lambda card: card.lane))
    ]


def cards_html(blocks: list[Block], height: int = 0) -> str:
    """Cards, one under the other. With a `height` in em, they scroll."""
    cards = [card for block in blocks for card in block.cards]
    numbered = {card.number: card for card in reversed(cards) if card.kind in FROM_MODEL}
    return render("cards", blocks=blocks, numbered=numbered, height=height)


def checklists_html(narration: Narration) -> str:
    """The plan and the todo list, or nothing if the run has neither."""
    checklists = [
        {"title": title, "rows": items, "note": _note(title, items) * narration.is_over}
        for title, items in _checklists(narration).items()
    ]
    return render("checklists", checklists=checklists) if checklists else ""


def panels_html(
    narration: Narration, latest: int | None = None, timed: bool = True, bars: int = MAX_BARS
) -> str:
    """The graphs, drafts, edits and context's size, if the run has anything to show in them."""
    work = work_html(narration, latest) if narration.work else ""
    context = context_panel(narration, bars=bars).html if narration.gauge.is_eventful else ""
    graphs = "".join(graph_html(graph, timed) for graph in narration.graphs)
    first = 0 if latest is None else max(0, len(narration.drafts) - latest)
    drafts = [
        {
            "number": n + 1,
            "verdict": judged.verdict,
            "mark": show_mark(judged.verdict),
            "pieces": _changes(narration.drafts[max(n - 1, 0)].draft, judged.draft),
        }
        for n, judged in enumerate(narration.drafts[first:], first)
    ]
    return graphs + (render("drafts", drafts=drafts) if drafts else "") + work + context


def run_page(title: str, narration: Narration, timed: bool = True) -> Display:
    """A whole run. Unless it is `timed`, the page holds nothing that was read from a clock."""
    cards, names = narration.cards, narration.names
    most, height = UNDER_A_LIST if TODOS in narration.checklists else ALONE
    html = header_html(title, narration) + checklists_html(narration)
    html += cards_html(blocks_of(cards, names), height if len(cards) > most else 0)
    html += panels_html(narration, timed=timed)
    origin = [clip(str(narration.origin), 600)] if narration.origin else []
    lines = [_summary(title, narration), *origin, *lane_lines(cards, names)]
    for graph in narration.graphs:
        lines += graph_lines(graph)
    for name, items in _checklists(narration).items():
        lines += [name, *(f"  {state:<8}{clip(text)}" for state, text in items)]
    lines += work_lines(narration) if narration.work else []
    lines += [context_panel(narration).text] if narration.gauge.is_eventful else []
    return Display("\n".join(lines), html)


def show_json(value: object, title: str = "") -> None:
    """Show a value or its JSON on one line, which a click unfolds. Other text stays as it is."""
    whole = line = as_text(value).strip()
    with suppress(ValueError, RecursionError):
        whole = json.dumps(json.loads(line), indent=2, ensure_ascii=False)
    html = render("json", title=title, line=line, whole=whole)
    show(Display(encodable(f"{title} {line}".strip()), html))


def show_run(trace: Trace) -> None:
    """Show a run that is over, such as a recorded one, as `watch` would have left it."""
    narration = Narration.of(trace)
    show(run_page(trace.title, narration, timed=is_watched()))


def open_run(path: str | Path) -> Trace:
    """Show a saved run or a chat log, and return its trace for other views. It runs no code."""
    trace = load_run(Path(path))
    with naming_damage(Path(path)):
        page = run_page(trace.title, Narration.of(trace))
    show(page)
    return trace


def compare(*traces: Trace) -> None:
    """Show finished runs side by side, each with its calls and tokens."""
    if len(traces) < 2:
        raise ValueError("compare needs two traces or more: compare(first, second).")
    narrations = [Narration.of(trace) for trace in traces]
    runs = [
        {
            "title": trace.title,
            "narration": narration,
            "blocks": blocks_of(
                [card for card in narration.cards if card.kind not in ("system", "user")],
                narration.names,
            ),
        }
        for trace, narration in zip(traces, narrations, strict=True)
    ]
    most = max(narration.tokens for narration in narrations) or 1
    lines = map(_summary, (trace.title for trace in traces), narrations)
    show(Display("\n".join(lines), render("compare", runs=runs, most=most)))


def _checklists(narration: Narration) -> dict[str, list[tuple[str, str]]]:
    shown = {"running": "stopped"} if narration.is_over else {}
    return {
        title: [(shown.get(state, state), text) for state, text in checklist.items]
        for title, checklist in narration.checklists.items()
    }


def _note(title: str, items: list[tuple[str, str]]) -> str:
    is_unseen = title == PLAN and any(state == "open" for state, _ in items)
    return "For an open step, the run shows no tool run and no agent of its own." * is_unseen


def _summary(title: str, narration: Narration) -> str:
    return f"{clip(title)} ({clip(narration.models)}): {narration.totals}"


@lru_cache(maxsize=64)
def _changes(old: str, new: str) -> list[tuple[str, str]]:
    """The new text in pieces: `same`, `del` for what it has dropped, `ins` for what is new."""
    before, after = (re.findall(r"\s+|\w+|.", text) for text in (old, new))
    if old == new or len(before) + len(after) > MAX_DIFF_WORDS:
        return [("same", new)]
    pieces: list[tuple[str, str]] = []
    dropped = added = ""
    for change, a, b, c, d in difflib.SequenceMatcher(None, before, after, False).get_opcodes():
        was, now = "".join(before[a:b]), "".join(after[c:d])
        # A space that two rewritten passages share would only chop them into confetti.
        if change != "equal" or (now == " " and (dropped or added)):
            dropped, added = dropped + was, added + now
            continue
        pieces += [("del", dropped), ("ins", added), ("same", now)]
        dropped = added = ""
    return [piece for piece in [*pieces, ("del", dropped), ("ins", added)] if piece[1]]
