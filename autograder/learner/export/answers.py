"""What a learner has written in one chapter, and how far each answer has got."""

import math
from dataclasses import dataclass
from functools import cached_property

from autograder.catalogue import Chapter
from autograder.diagnosis.report import Report
from autograder.learner.export.passages import Passage, of_notebook
from autograder.notebooks.program import learners_code
from autograder.notebooks.reader import SavedNotebook
from autograder.notebooks.script import Script, script_of

_LEFT_OUT = {
    "unwritten": "is not written yet",
    "reference": "is left out, since it only calls the course's own",
}


@dataclass(frozen=True)
class Work:
    """A notebook and the reports on its graded exercises."""

    notebook: SavedNotebook
    reports: list[Report]

    @property
    def chapter(self) -> Chapter:
        """The notebook's."""
        return self.notebook.chapter

    @cached_property
    def written(self) -> dict[str, float]:
        """The answers that can be taken, each with its check cell."""
        return {
            one.name: self._script.checked_at[one.name] for one in self.reports if not one.problem
        }

    @cached_property
    def faults(self) -> dict[str, str]:
        """What to say of each exercise that does not pass as the learner's own code stands."""
        own = {one.name: fault for one in self.reports if (fault := _fault(one))}
        faults: dict[str, str] = {}
        for one in self.reports:
            # The package has the reference for an answer that is absent, just as the check had.
            suspects = [name for name in one.borrowed if name in own] or one.borrowed
            blamed = " and ".join(name for name in suspects if name in self.written)
            if one.name in own or blamed:
                faults[one.name] = own.get(one.name, f"does not pass yet with your {blamed}")
        return faults

    @cached_property
    def passages(self) -> list[Passage]:
        """Its code, with an import of the reference for each answer that cannot be taken."""
        absent = self.faults.keys() - self.written.keys()
        module = f"solutions.{self.chapter.module}"
        lent = [Passage(f"from {module} import {name}") for name in sorted(absent)]
        own = of_notebook(self.notebook, self._script)
        return lent + [one for one in own if not one.binds & absent]

    def offers(self, name: str) -> float | None:
        """The cell at which a later chapter can take this name from here, in place of the course's.

        An answer must pass. Given code must be as it was given, and comes from the same place as
        the answers that use it, so that there is only one of each class.
        """
        if any(one.name == name for one in self.reports):
            return None if name in self.faults else self.written[name]
        users = {one.name for one in self.chapter.exercises if name in one.source}
        texts = {one.text for one in self.passages if name in one.binds}
        is_given = any(
            one.is_given and one.cell == 0 and name in one.binds for one in self.passages
        )
        return math.inf if is_given and len(texts) == 1 and not users & self.faults.keys() else None

    @cached_property
    def _script(self) -> Script:
        return script_of(self.notebook, learners_code(self.notebook))


def _fault(report: Report) -> str:
    if report.problem:
        return _LEFT_OUT.get(report.problem.kind, "is left out, since its cell cannot be run")
    if report.status != "passed":
        stage = next(number for number in report.stages if number not in report.passed_stages)
        return f"does not pass stage {stage} yet"
    return ""
