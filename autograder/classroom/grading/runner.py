"""Runs a submission until its result is the answer's own, and not the machine's."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

from autograder.catalogue import Chapter
from autograder.classroom.store.submission import Files, write_files
from autograder.isolation.launcher import Launcher
from autograder.isolation.supervisor import Marked, play, supervise
from autograder.notebooks.cells import Cell
from autograder.notebooks.reader import SavedNotebook

# The seconds to wait after each fault of the machine, before the next try.
WAITS = (1.0, 3.0, 6.0)
MOST_RUNS = 4

# For each part of a run that fell short of full marks, what it earned.
Lost: TypeAlias = Callable[[Marked], Mapping[str, object]]
# The exercises to grade, each with any file to run in place of its own checks.
Checks: TypeAlias = Mapping[str, Path | None]


class Runner:
    """Safe from several threads."""

    def __init__(
        self, launcher: Launcher, seed: str, waived: dict[str, list[str]] | None = None
    ) -> None:
        self._launcher, self._seed, self._waived = launcher, seed, waived
        # A fault that has outlasted the waits is not waited for again by each of 3,000 students.
        self._is_worth_waiting = True

    def run(self, notebook: SavedNotebook, files: Files, checks: Checks) -> Marked:
        """Its reports, or the reason why none can be trusted. `checks` are among `files`."""
        return self._settled(lambda: self._once(notebook, files, checks), _lost_stages)

    def play(
        self,
        chapter: Chapter,
        cells: list[Cell],
        seconds: float,
        tests: int,
        files: Files,
        lost: Lost,
    ) -> Marked:
        """The same for what these cells show, as `supervisor.play` runs them."""
        run = partial(play, chapter, cells, seconds, tests, self._launcher, seed=self._seed)
        return self._settled(lambda: self._among(files, run), lost)

    def _settled(self, once: Callable[[], Marked], lost: Lost) -> Marked:
        """No fault earns points, so full marks always count.

        Points that were lost under strain count once two runs agree on them, and those lost during
        a fault of the machine never do.
        """
        waits, earlier = list(WAITS), []
        while True:
            marked = once()
            outcome = bool(marked.error) or lost(marked)
            is_full = not outcome
            if marked.fault and not is_full:
                if not (waits and self._is_worth_waiting):
                    self._is_worth_waiting = False
                    return replace(marked, reports=[], error=_machines(marked.fault))
                time.sleep(waits.pop(0))
                continue
            self._is_worth_waiting |= not marked.fault
            if is_full or not (marked.is_strained or marked.error) or outcome in earlier:
                return marked
            earlier.append(outcome)
            if len(earlier) == MOST_RUNS:
                reason = f"it was slow or was stopped, and no two of {MOST_RUNS} runs agreed"
                return replace(marked, reports=[], error=reason)

    def _once(self, notebook: SavedNotebook, files: Files, checks: Checks) -> Marked:
        def run(scratch: Path) -> Marked:
            placed = {name: file and scratch / file for name, file in checks.items()}
            return supervise(
                notebook, self._launcher, scratch, self._seed, placed, None, self._waived
            )

        return self._among(files, run)

    def _among(self, files: Files, run: Callable[[Path], Marked]) -> Marked:
        try:
            with self._launcher.scratch() as scratch:
                write_files(scratch, files)
                return run(scratch)
        except OSError as error:
            fault = f"it could not be set up to run ({error.strerror or error})"
            return Marked(Path(), error=fault, fault=fault)


def _lost_stages(marked: Marked) -> Mapping[str, object]:
    return {one.name: one.passed_stages for one in marked.reports if one.status != "passed"}


def _machines(fault: str) -> str:
    return f"{fault}. That is the grading machine's fault, and the next `class grade` tries again"
