"""Draws a run's graph and its timeline.

An untrusted notebook strips inline SVG, and an image cannot take the theme's text colour. So all
text is HTML, and only the arrows are images, which are made of numbers alone.
"""

import base64
from collections import Counter
from typing import Any, get_args

from course.kit.types import StepState
from course.support.text import clip, count
from course.viewer.html.render import render
from course.viewer.narration.graph import Graph, Node, Try

# In pixels: the height of a step's row, that of an arrow which passes a column, and the gap between
# two columns.
ROW, LANE, GAP = 54, 14, 34
# Beyond this, arrows are a tangle. The timeline still has every step.
MAX_DRAWN = 40
# In per cent of the timeline.
TURN_WIDTH = 4


def graph_html(graph: Graph, timed: bool) -> str:
    """Both panels. The timeline is in seconds if it is `timed`, and otherwise in turns."""
    return render(
        "graph",
        summary=_summary(graph),
        columns=_columns(graph) if len(graph.nodes) <= MAX_DRAWN else [],
        peak=graph.peak,
        sizes={"row": ROW, "lane": LANE, "gap": GAP},
        **_timeline(graph, timed),
    )


def graph_lines(graph: Graph) -> list[str]:
    """The steps as plain text."""
    lines = [f"Plan: {_summary(graph)}"]
    for node in graph.nodes.values():
        notes = "; ".join(filter(None, [_needs(graph, node), _note(node)]))
        text = f"{node.id}. {clip(node.description, 60)}" + (f" ({notes})" if notes else "")
        lines.append(f"  {node.state:<8}{text}")
    return lines


def _summary(graph: Graph) -> str:
    counts = Counter[str](node.state for node in graph.nodes.values())
    states = [state for state in (*get_args(StepState), "stopped") if counts[state]]
    return ", ".join(f"{counts[state]} {state}" for state in states)


def _needs(graph: Graph, node: Node) -> str:
    needs = graph.needs(node)
    return f"needs {', '.join(map(str, needs))}" if needs else ""


def _note(node: Node) -> str:
    if len(node.tries) > 1:
        return f"{len(node.tries)} tries"
    return "reused" if node.call and not node.tries and node.state in ("done", "failed") else ""


def _columns(graph: Graph) -> list[dict[str, Any]]:
    """Each column's steps, the lanes under them for arrows that pass, and the arrows into it."""
    at = graph.columns()
    edges = [(a, b.id) for b in graph.nodes.values() for a in graph.needs(b) if at[a] < at[b.id]]
    drawn = []
    previous: dict[int, int] = {}
    for column in range(max(at.values()) + 1):
        nodes = [node for node in graph.nodes.values() if at[node.id] == column]
        lanes = list(dict.fromkeys(a for a, b in edges if at[a] < column < at[b]))
        middles = {node.id: n * ROW + ROW // 2 for n, node in enumerate(nodes)}
        middles |= {a: len(nodes) * ROW + n * LANE + LANE // 2 for n, a in enumerate(lanes)}
        curves = [(previous[a], middles[b], True) for a, b in edges if at[b] == column]
        curves += [(previous[a], middles[a], False) for a in lanes]
        steps = [
            {"node": node, "needs": _needs(graph, node), "note": _note(node)} for node in nodes
        ]
        drawn.append({"steps": steps, "lanes": lanes, "arrows": curves and _arrows(curves)})
        previous = middles
    return drawn


def _arrows(curves: list[tuple[int, int, bool]]) -> str:
    """An image's address. A curve is its height at each end, and whether it has a tip."""
    path = ""
    for left, right, tip in curves:
        path += f"M0 {left}C{GAP // 2} {left} {GAP // 3} {right} {GAP - 7} {right}H{GAP}"
        path += "m-6 -4l6 4l-6 4" if tip else ""
    height = max(max(left, right) for left, right, _ in curves) + LANE // 2
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{GAP}" height="{height}">'
        f'<path d="{path}" fill="none" stroke="#888" stroke-width="1.5"/></svg>'
    )
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def _timeline(graph: Graph, timed: bool) -> dict[str, Any]:
    tries = [one for node in graph.nodes.values() for one in node.tries]
    first = min((one.start for one in tries), default=graph.now)
    elapsed = max(graph.now - first, 0)
    turns = max((one.turn + 1 for one in tries), default=0)
    running = any(one.end is None for one in tries)
    # Each turn gets a width of its own, or instant steps that ran in a row would seem to overlap.
    per_turn = (min(TURN_WIDTH, 50 / turns) if timed and elapsed else 100 / turns) if turns else 0
    per_second = (100 - per_turn * turns) / elapsed if timed and elapsed else 0

    def span(one: Try) -> tuple[float, float]:
        start = per_second * (one.start - first) + per_turn * one.turn
        if one.end is None:
            return start, 100
        return start, per_second * (one.end - first) + per_turn * (one.turn + 1)

    def percent(stretch: float) -> str:
        return f"{min(max(stretch, 0), 100):.1f}%"

    rows = []
    for node in graph.nodes.values():
        bars, reached = [], 0.0
        for one in node.tries:
            start, end = span(one)
            gap, width = percent(start - reached), percent(end - start)
            bars.append({"state": one.state, "gap": gap, "width": width})
            reached = end
        rows.append({"node": node, "bars": bars, "note": _note(node)})
    took = f"{elapsed:.2f} s{' so far' * running}" if timed else count(turns, "turn")
    return {"rows": rows, "took": took}
