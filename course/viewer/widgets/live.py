"""`watch`: the view of a run while it runs."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from course.kit.types import Plan, Todo
from course.runs.keys import unfinished_end, without_keys
from course.runs.trace import Event, Fragment, ModelCall, Trace
from course.support.front_end import Display, is_watched, show
from course.viewer.html import pages
from course.viewer.html.render import render
from course.viewer.narration.conversations import Conversation
from course.viewer.narration.narration import Narration
from course.viewer.narration.panels import TODOS, follow_todos
from course.viewer.narration.plans import PlanFollower
from course.viewer.widgets.controls import display_widget

# Jupyter drops messages beyond about 1,000 a second, so the view repaints at most this often.
REPAINT_SECONDS = 0.1
# Or as soon as this many cards are waiting, which keeps each message to the browser small.
BACKLOG = 60
# A box sends its whole list of children at each change, so the cards hang in a tree of boxes.
GROUP_SIZE = 25
# Only the latest widgets of cards are looked at again. The page at the end has every change.
UNSETTLED = 12
PACED_CALLS = 10
PACED_FRAGMENTS = 100
LIVE_ROWS = 5
LIVE_BARS = 12
# How much of the end of a reply is shown while it arrives.
LIVE_CHARACTERS = 2000
LOST = "The live view of this run cannot be shown here. Run the cell again to see it."


@contextmanager
def watch(
    title: str = "Run",
    *,
    plan: Callable[[str], Plan] | None = None,
    todos: Callable[[Any], list[Todo]] | None = None,
    pace: float = 0.3,
) -> Iterator[Trace]:
    """Show each step of whatever runs inside the `with` block, and give back its trace.

    Pass `plan=parse_plan` or `todos=parse_todos` for a panel with the plan or the todo list. A
    scripted model answers at once, so its first ten replies are each held back for `pace` seconds
    while somebody is looking. A streamed reply's text is shown as it arrives.
    """
    if not isinstance(title, str):
        raise TypeError('watch takes a title, and watches its block: `with watch("Title"): ...`')
    trace = Trace(title)
    view = LiveView(title, pace) if is_watched() else None
    if view:
        trace.listeners.append(view.add)
        trace.readers.append(view.read)
    follower = PlanFollower(trace, plan) if plan else None
    if todos:
        follow_todos(trace, todos)
    try:
        with trace:
            yield trace
    finally:
        trace.listeners.clear()
        trace.readers.clear()
        if follower:
            follower.close()
        # A notebook that is run by a program must come out the same each time.
        page = pages.run_page(title, Narration.of(trace), timed=view is not None)
        if view:
            view.finish(page)
        else:
            show(page)


class LiveView:
    """Widgets that are redrawn only if they change, so that what a reader has unfolded stays so."""

    def __init__(self, title: str, pace: float) -> None:
        import ipywidgets
        from IPython.display import display

        self._title, self._pace = title, pace
        self._narration = Narration()
        self._lock = threading.RLock()
        self._timer: threading.Timer | None = None
        self._painted_at = 0.0
        self._painted_cards = 0
        # Each widget of cards: the widget, the places of its cards, and how they were drawn.
        self._chunks: list[tuple[Any, slice, object]] = []
        self._headings: dict[Conversation, tuple[str, int]] = {}
        self._finished = False
        # By thread or task, the text of the reply that is being streamed there.
        self._arriving: dict[int, str] = {}
        self._fragments = 0
        self._layout = ipywidgets.Layout(margin="0", flex="none")
        self._style = ipywidgets.widgets.widget_string.HTMLStyle()
        self._widgets: list[Any] = [self._layout, self._style]
        self._header = self._html(pages.header_html(title, self._narration, running=True))
        self._lists, self._groups, self._panels = self._html(""), self._box(), self._html("")
        # A box that fills from below stays scrolled to its end.
        self._window = ipywidgets.Box([self._groups], layout={"flex_flow": "column-reverse"})
        self._widgets += [self._window, self._window.layout]
        self._streams = self._html("")
        parts = [self._header, self._lists, self._window, self._streams, self._panels]
        self._root = ipywidgets.VBox(parts)
        self._handle = display_widget(self._root, LOST)
        self._excuse = display(Display("", render("lost_widget", text=LOST)), display_id=True)

    def add(self, event: Event) -> None:
        """Take an event in, and paint it now or very soon."""
        scripted = isinstance(event, ModelCall) and event.scripted
        if scripted and self._pace > 0 and self._narration.narrator.calls < PACED_CALLS:
            time.sleep(self._pace)
        with self._lock:
            self._narration.add(event)
            if isinstance(event, ModelCall):
                self._arriving.pop(event.strand, None)
            self._paint_soon()

    def read(self, fragment: Fragment) -> None:
        """Take in more of a reply that is being streamed."""
        if fragment.scripted and self._pace > 0 and self._fragments < PACED_FRAGMENTS:
            time.sleep(self._pace / 4)
        with self._lock:
            self._fragments += 1
            text = without_keys(self._arriving.get(fragment.strand, "") + fragment.text)
            self._arriving[fragment.strand] = text[-LIVE_CHARACTERS:]
            self._paint_soon()

    def _paint_soon(self) -> None:
        with self._lock:
            wait = self._painted_at + REPAINT_SECONDS - time.monotonic()
            if wait <= 0 or len(self._narration.cards) - self._painted_cards >= BACKLOG:
                self._paint()
            elif self._timer is None:
                # The cell may block for a long time before its next event.
                self._timer = threading.Timer(wait, self._paint)
                self._timer.daemon = True
                self._timer.start()

    def finish(self, page: Display) -> None:
        """Swap the widgets for a page: a saved widget shows nothing once its kernel is gone."""
        import ipywidgets

        with self._lock:
            self._finished = True
            self._handle.update(page)
            self._excuse.update({}, raw=True)
            # A browser that was reloaded meanwhile misses those updates, and still has this box.
            self._root.children = [ipywidgets.HTML(page.html)]
            for widget in self._widgets:
                widget.close()

    def _paint(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._timer = None
            if self._finished:
                return
            names = self._narration.names
            self._redraw(names)
            if (known := len(self._narration.cards)) > self._painted_cards:
                places, self._painted_cards = slice(self._painted_cards, known), known
                blocks = self._blocks(places, names)
                self._chunks.append((self._html(pages.cards_html(blocks)), places, _looks(blocks)))
                groups = self._groups.children
                if not groups or len(groups[-1].children) >= GROUP_SIZE:
                    self._groups.children += (self._box(),)
                self._groups.children[-1].children += (self._chunks[-1][0],)
            self._header.value = pages.header_html(self._title, self._narration, running=True)
            self._lists.value = pages.checklists_html(self._narration)
            if TODOS in self._narration.checklists:
                self._window.layout.max_height = f"{pages.UNDER_A_LIST[1]}em"
            texts = [text.removesuffix(unfinished_end(text)) for text in self._arriving.values()]
            self._streams.value = render("arriving", texts=texts) if texts else ""
            self._panels.value = pages.panels_html(self._narration, LIVE_ROWS, bars=LIVE_BARS)
            self._painted_at = time.monotonic()

    def _redraw(self, names: dict[Conversation, str]) -> None:
        """Draw those cards again of which the run has since told more."""
        headings = {lane: (name, lane.depth) for lane, name in names.items()}
        is_renamed = not self._headings.items() <= headings.items() or (
            names and not self._headings
        )
        self._headings = headings
        every = range(len(self._chunks))
        for number in every if is_renamed else every[-UNSETTLED:]:
            widget, places, drawn = self._chunks[number]
            if (looks := _looks(blocks := self._blocks(places, names))) != drawn:
                widget.value = pages.cards_html(blocks)
                self._chunks[number] = widget, places, looks

    def _blocks(self, places: slice, names: dict[Conversation, str]) -> list[pages.Block]:
        cards = self._narration.cards
        return pages.blocks_of(
            cards[places], names, cards[places.start - 1] if places.start else None
        )

    def _html(self, value: str) -> Any:
        import ipywidgets

        self._widgets.append(ipywidgets.HTML(value, layout=self._layout, style=self._style))
        return self._widgets[-1]

    def _box(self, *children: Any) -> Any:
        import ipywidgets

        self._widgets.append(ipywidgets.VBox(children, layout=self._layout))
        return self._widgets[-1]


def _looks(blocks: list[pages.Block]) -> object:
    """All that can change in how they are drawn."""
    return [
        (block.name, block.depth, card.kind, card.text, card.source, card.note, card.brief)
        for block in blocks
        for card in block.cards
    ]
