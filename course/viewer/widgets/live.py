"""`watch`: the view of a run while it runs."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from course.kit.types import Plan, Todo
from course.runs.trace import Event, ModelCall, Trace
from course.support.front_end import is_watched, show
from course.viewer.html.pages import cards_html, header_html, panels_html, run_page
from course.viewer.narration.narration import Narration
from course.viewer.narration.panels import PlanFollower, follow_todos

# Jupyter drops messages beyond about 1,000 a second, so the view repaints at most this often.
REPAINT_SECONDS = 0.1
# Or as soon as this many cards are waiting, which keeps each message to the browser small.
BACKLOG = 60
# A box sends its whole list of children at each change, so the cards hang in a tree of boxes.
GROUP_SIZE = 25
PACED_CALLS = 10
LIVE_DRAFTS = 5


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
    while somebody is looking.
    """
    if not isinstance(title, str):
        raise TypeError('watch takes a title, and watches its block: `with watch("Title"): ...`')
    trace = Trace(title)
    view = LiveView(title, pace) if is_watched() else None
    if view:
        trace.listeners.append(view.add)
    if plan:
        PlanFollower(trace, plan)
    if todos:
        follow_todos(trace, todos)
    try:
        with trace:
            yield trace
    finally:
        trace.listeners.clear()
        # A notebook that is run by a program must come out the same each time.
        page = run_page(title, Narration.of(trace), timed=view is not None)
        if view:
            view.finish(page)
        else:
            show(page)


class LiveView:
    """Widgets that only ever gain children, so that what a reader has unfolded stays unfolded."""

    def __init__(self, title: str, pace: float) -> None:
        import ipywidgets
        from IPython.display import display

        self._title, self._pace = title, pace
        self._narration = Narration()
        self._lock = threading.RLock()
        self._timer: threading.Timer | None = None
        self._painted_at = 0.0
        self._painted_cards = 0
        self._finished = False
        self._layout = ipywidgets.Layout(margin="0", flex="none")
        self._style = ipywidgets.widgets.widget_string.HTMLStyle()
        self._widgets: list[Any] = [self._layout, self._style]
        self._header = self._html(header_html(title, self._narration, running=True))
        self._groups = self._box()
        self._panels = self._html("")
        self._handle = display(self._box(self._header, self._groups, self._panels), display_id=True)

    def add(self, event: Event) -> None:
        """Take an event in, and paint it now or very soon."""
        scripted = isinstance(event, ModelCall) and event.scripted
        if scripted and self._pace > 0 and self._narration.narrator.calls < PACED_CALLS:
            time.sleep(self._pace)
        with self._lock:
            self._narration.add(event)
            wait = self._painted_at + REPAINT_SECONDS - time.monotonic()
            if wait <= 0 or len(self._narration.cards) - self._painted_cards >= BACKLOG:
                self._paint()
            elif self._timer is None:
                # The cell may block for a long time before its next event.
                self._timer = threading.Timer(wait, self._paint)
                self._timer.daemon = True
                self._timer.start()

    def finish(self, page: object) -> None:
        """Swap the widgets for a page: a saved widget shows nothing once its kernel is gone."""
        with self._lock:
            self._finished = True
            self._handle.update(page)
            for widget in self._widgets:
                widget.close()

    def _paint(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._timer = None
            if self._finished:
                return
            if cards := self._narration.cards[self._painted_cards :]:
                self._painted_cards += len(cards)
                if (
                    not self._groups.children
                    or len(self._groups.children[-1].children) >= GROUP_SIZE
                ):
                    self._groups.children += (self._box(),)
                self._groups.children[-1].children += (self._html(cards_html(cards)),)
            self._header.value = header_html(self._title, self._narration, running=True)
            self._panels.value = panels_html(self._narration, LIVE_DRAFTS)
            self._painted_at = time.monotonic()

    def _html(self, value: str) -> Any:
        import ipywidgets

        self._widgets.append(ipywidgets.HTML(value, layout=self._layout, style=self._style))
        return self._widgets[-1]

    def _box(self, *children: Any) -> Any:
        import ipywidgets

        self._widgets.append(ipywidgets.VBox(children, layout=self._layout))
        return self._widgets[-1]
