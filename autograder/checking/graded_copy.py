"""The copy of a repository that a check uses."""

import hashlib
import re
from pathlib import Path

from autograder.checking.watchdog import Stopped
from course.kit.hook import SuiteRun
from course.world.repos import RepoCopy, files_around

# Far more than two for each model call. Waiting for the time limit would take much longer.
MAX_RUNS = 100
_SUMMARY = re.compile(r"\n(OK|FAILED \(.*\))\n$")
_outcomes: dict[bytes, SuiteRun] = {}


class GradedCopy(RepoCopy):
    """No live model has a part in a check, so nobody is asked."""

    # What a check has the tests give, in place of their own outcome, once a file has changed.
    once_changed: SuiteRun | None = None

    def test(self, seconds: float) -> SuiteRun:
        if len(self.runs) >= MAX_RUNS:
            raise Stopped(f"Your code ran the tests {MAX_RUNS} times, and was then stopped.", "")
        return super().test(seconds)

    def _run(self, folder: Path, seconds: float) -> SuiteRun:
        """A grading meets the same files many times, and they give the same each time."""
        if self.once_changed and self.changed():
            return self.once_changed
        files = files_around(folder)
        key = hashlib.sha256(repr([files, seconds]).encode()).digest()
        if (run := _outcomes.get(key)) is None:
            run = super()._run(folder, seconds)
            # Not a run that the machine may have cut short, nor one that has left something behind.
            if _SUMMARY.search(run.output[-200:]) and files_around(folder) == files:
                _outcomes[key] = run
        return run

    def _expect_consent(self) -> None:
        pass
