"""How many of an exercise's hints to show."""

from collections import Counter

from course.support.front_end import kernel
from course.support.json_data import dig


class HintCounter:
    """One more for each call, except where Run All comes past a cell that has had its hint."""

    def __init__(self) -> None:
        self._taken: Counter[str] = Counter()
        # For each call in each cell: the cell's last execution count, and what the call showed.
        self._calls: dict[tuple[str, object, int], tuple[int, int]] = {}

    def next(self, name: str) -> int:
        """The number for a call that is made now."""
        if kernel() is None:
            self._taken[name] += 1
            return self._taken[name]
        request, now = kernel().get_parent(), kernel().shell.execution_count
        cell = dig(request, "metadata", "cellId") or dig(request, "content", "code")
        place = 0
        while self._calls.get((name, cell, place), (-1, 0))[0] == now:
            place += 1
        last, shown = self._calls.get((name, cell, place), (now - 1, 0))
        if last == now - 1:
            shown = self._taken[name] = self._taken[name] + 1
        self._calls[name, cell, place] = now, shown
        return shown
