"""Runs a submission until its result is the answer's own, and not the machine's."""

import time
from dataclasses import replace
from pathlib import Path

from autograder.classroom.store.submission import Files, write_files
from autograder.isolation.launcher import Launcher
from autograder.isolation.supervisor import Marked, supervise
from autograder.notebooks.reader import SavedNotebook

# The seconds to wait after each fault of the machine, before the next try.
WAITS = (1.0, 3.0, 6.0)
MOST_RUNS = 4


class Runner:
    """Safe from several threads."""

    def __init__(
        self, launcher: Launcher, seed: str, waived: dict[str, list[str]] | None = None
    ) -> None:
        self._launcher, self._seed, self._waived = launcher, seed, waived
        # A fault that has outlasted the waits is not waited for again by each of 3,000 students.
        self._is_worth_waiting = True

    def run(self, notebook: SavedNotebook, files: Files, checks: dict[str, Path]) -> Marked:
        """Its reports, or the reason why none can be trusted. `checks` are among `files`.

        No fault earns points, so full marks always count. Points that were lost under strain count
        once two runs agree on them, and those lost during a fault of the machine never do.
        """
        waits, earlier = list(WAITS), []
        while True:
            marked = self._once(notebook, files, checks)
            outcome = bool(marked.error) or [report.passed_stages for report in marked.reports]
            is_full = not marked.error and all(one.status == "passed" for one in marked.reports)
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

    def _once(self, notebook: SavedNotebook, files: Files, checks: dict[str, Path]) -> Marked:
        try:
            with self._launcher.scratch() as scratch:
                write_files(scratch, files)
                placed = {name: scratch / file for name, file in checks.items()}
                return supervise(
                    notebook, self._launcher, scratch, self._seed, placed, None, self._waived
                )
        except OSError as error:
            fault = f"it could not be set up to run ({error.strerror or error})"
            return Marked(notebook.path, error=fault, fault=fault)


def _machines(fault: str) -> str:
    return f"{fault}. That is the grading machine's fault, and the next `class grade` tries again"
