"""The progress board: the points for each chapter, and what to do next."""

from dataclasses import dataclass

from autograder.catalogue import chapters
from autograder.isolation.supervisor import Marked

BAR = 12
MAX_OUTSIDE = 3


@dataclass(frozen=True)
class Board:
    """Graded notebooks in the course's order, and the files that could not be graded."""

    # Those that have points or practice.
    listed: list[Marked]
    unreadable: list[Marked]

    @classmethod
    def of(cls, marked: list[Marked]) -> "Board":
        """Sort out what grading found."""
        listed = [one for one in marked if not one.error and (one.reports or one.practice)]
        listed.sort(key=lambda one: str(one.chapter))
        return cls(listed, [one for one in marked if one.error])

    @property
    def graded(self) -> list[Marked]:
        """Those that have points."""
        return [notebook for notebook in self.listed if notebook.reports]

    @property
    def best(self) -> list[Marked]:
        """One notebook for each chapter: of several copies, the one with the most points."""
        ranked = sorted(self.graded, key=lambda one: (str(one.chapter), one.points))
        return list({one.chapter: one for one in ranked}.values())

    @property
    def total(self) -> str:
        """The points over all chapters."""
        earned, offered = sum(m.points for m in self.best), sum(m.max_points for m in self.best)
        return f"{earned:g} of {offered:g} points"

    @property
    def practice(self) -> str:
        """How many practice exercises pass, in any copy of their notebooks."""
        reports = [report for notebook in self.listed for report in notebook.practice]
        passed = {report.name for report in reports if report.status == "passed"}
        return f"{len(passed)} of {len({report.name for report in reports})} done"

    @property
    def next_step(self) -> str:
        """The first thing that is left to do."""
        for notebook in self.best:
            for report in notebook.reports:
                if report.status == "unwritten":
                    return f"Next: write {report.name} in {notebook.path.name}."
                if report.status != "passed":
                    stage = next((n for n in report.stages if n not in report.passed_stages), 1)
                    return (
                        f"Next: get {report.name} through stage {stage}, in {notebook.path.name}."
                    )
        last = max((str(notebook.chapter) for notebook in self.best), default="")
        if following := next((chapter for chapter in chapters() if chapter > last), None):
            return f"Next: chapter {following}."
        return "Every check passes."

    @property
    def warnings(self) -> list[str]:
        """What works here, and may not in a class."""
        return [
            f"{notebook.path.name} uses {file} by a path that will not work in a class. If an "
            "answer needs that file, keep it in the notebook's folder, use a relative path, and "
            "hand it in too."
            for notebook in self.graded
            for file in notebook.outside[:MAX_OUTSIDE]
        ]

    def __str__(self) -> str:
        width = max((len(notebook.path.name) for notebook in self.listed), default=0)
        lines = []
        for notebook in self.listed:
            points = practice = ""
            if notebook.reports:
                bar = "#" * int(BAR * notebook.points / notebook.max_points)
                points = f"[{bar:.<{BAR}}] {notebook.points:>3g} of {notebook.max_points:g}"
            if notebook.practice:
                practice = f"practice {notebook.practised} of {len(notebook.practice)}"
            lines.append(f"{notebook.path.name:<{width}}  {points:<{BAR + 15}}{practice}".rstrip())
        return "\n".join([*lines, f"Total: {self.total}. {self.next_step}"] if lines else [])
