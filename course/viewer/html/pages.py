"""A run as a page that needs no kernel, and the parts that the live view shares with it."""

import difflib
import re
from functools import lru_cache
from pathlib import Path

from course.runs.saved import load_run, naming_damage
from course.runs.trace import Trace
from course.support.front_end import Display, show
from course.support.text import clip
from course.viewer.html.drawing import graph_html, graph_lines
from course.viewer.html.render import render
from course.viewer.narration.cards import FROM_MODEL, Card, show_mark
from course.viewer.narration.lines import rows
from course.viewer.narration.narration import Narration

SCROLL_ABOVE = 40
MAX_DIFF_WORDS = 2000


def header_html(title: str, narration: Narration, running: bool = False) -> str:
    """The title, the model, and the counts."""
    return render(
        "header", title=title, models=narration.models, totals=narration.totals, running=running
    )


def cards_html(cards: list[Card], scroll: bool = False) -> str:
    """Cards, one under the other."""
    numbered = {card.number: card for card in reversed(cards) if card.kind in FROM_MODEL}
    return render("cards", cards=cards, numbered=numbered, scroll=scroll)


def panels_html(narration: Narration, last_drafts: int | None = None, timed: bool = True) -> str:
    """The graphs, the plan, the todo list and the drafts, or nothing if the run has none."""
    graphs = "".join(graph_html(graph, timed) for graph in narration.graphs)
    if not narration.checklists and not narration.drafts:
        return graphs
    first = 0 if last_drafts is None else max(0, len(narration.drafts) - last_drafts)
    drafts = [
        {
            "number": n + 1,
            "verdict": judged.verdict,
            "mark": show_mark(judged.verdict),
            "pieces": _changes(narration.drafts[max(n - 1, 0)].draft, judged.draft),
        }
        for n, judged in enumerate(narration.drafts[first:], first)
    ]
    return graphs + render("panels", checklists=narration.checklists.values(), drafts=drafts)


def run_page(title: str, narration: Narration, timed: bool = True) -> Display:
    """A whole run. Unless it is `timed`, the page holds nothing that was read from a clock."""
    html = header_html(title, narration) + cards_html(
        narration.cards, len(narration.cards) > SCROLL_ABOVE
    )
    lines = [_summary(title, narration), *map(str, rows(narration.cards))]
    for graph in narration.graphs:
        lines += graph_lines(graph)
    for checklist in narration.checklists.values():
        lines += [
            checklist.title,
            *(f"  {state:<8}{clip(text)}" for state, text in checklist.items),
        ]
    return Display("\n".join(lines), html + panels_html(narration, timed=timed))


def open_run(path: str | Path) -> Trace:
    """Show a saved run, and return its trace for `step_through` or `compare`. It runs no code."""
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
            "cards": [card for card in narration.cards if card.kind not in ("system", "user")],
        }
        for trace, narration in zip(traces, narrations, strict=True)
    ]
    most = max(narration.tokens for narration in narrations) or 1
    lines = map(_summary, (trace.title for trace in traces), narrations)
    show(Display("\n".join(lines), render("compare", runs=runs, most=most)))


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
