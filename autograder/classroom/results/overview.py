"""The figures on the class's page, gathered one student at a time."""

import math
import re
import statistics
from collections import Counter
from dataclasses import dataclass, field

from autograder.classroom.results.grade import Grade
from autograder.classroom.store.assignment import Assignment
from autograder.classroom.store.person import Person
from autograder.diagnosis.report import Failure, Report

SHOWN = 8
NAMED = 8
MOST_BARS = 12


@dataclass
class Tally:
    """How many students something happened to, and the first few of them."""

    exercise: str
    title: str
    detail: str = ""
    count: int = 0
    students: list[str] = field(default_factory=list)

    def add(self, student: str) -> None:
        """Count one more."""
        self.count += 1
        self.students += [student] * (len(self.students) < NAMED)


class Overview:
    """One chapter."""

    def __init__(self, assignment: Assignment, unowned: list[str]) -> None:
        self.chapter, self.unowned = assignment.chapter.id, unowned
        self.max_points = assignment.max_points
        self.points: list[float] = []
        self.missing: list[Person] = []
        self.late = self.explained = 0
        # Each student who needs a look, with the reasons.
        self.looks: list[tuple[Person, list[str]]] = []
        self.statuses = {
            one.name: Counter[str]()
            for one in assignment.chapter.exercises
            if one.name not in assignment.dropped
        }
        self._tried: Counter[tuple[str, str]] = Counter()
        self._failed: dict[tuple[str, str], Tally] = {}
        self._mistakes: dict[tuple[str, str], Tally] = {}

    def add(self, grade: Grade) -> None:
        """Take in one student."""
        person, result = grade.person, grade.result
        if grade.status in ("missing", "zero") and not grade.if_thawed:
            self.missing.append(person)
            return
        self.late += grade.late.is_late
        if grade.points is not None:
            self.points.append(grade.points)
        if reasons := [*(f"No grade: {reason}." for reason in grade.reasons), *grade.flags]:
            self.looks.append((person, reasons))
        for part in (part for part in grade.parts if part.scored.kind == "own"):
            key = part.scored.name, ""
            self._tried[key] += 1
            if (part.mark.automatic or 0) < part.scored.points:
                tally = Tally(part.scored.name, "A test cell of your own", "short of full points")
                self._failed.setdefault(key, tally).add(person.id)
        if result and result.reports and not result.error:
            self.explained += 1
            for report in result.reports:
                self._add_report(person.id, report)

    @property
    def median(self) -> float:
        """Of the final grades."""
        return round(statistics.median(self.points), 2)

    @property
    def mean(self) -> float:
        """Of the final grades."""
        return round(statistics.mean(self.points), 2)

    @property
    def spread(self) -> list[tuple[str, int]]:
        """For each range of points, a label and how many students are in it."""
        top = math.floor(max([self.max_points, *self.points]))
        width = max(1, math.ceil(top / MOST_BARS))
        counts = Counter(math.floor(points / width) for points in self.points)
        lows = range(0, top + 1, width)
        whole = width == 1 and all(points == int(points) for points in self.points)
        labels = [str(n) if whole or n == top else f"{n} to <{n + width}" for n in lows]
        return [(label, counts[at]) for at, label in enumerate(labels)]

    @property
    def hardest(self) -> list[tuple[Tally, int]]:
        """The checks that most students failed, each with how many students reached it."""
        ranked = sorted(self._failed.items(), key=lambda item: -item[1].count)
        return [(tally, self._tried[key]) for key, tally in ranked[:SHOWN]]

    @property
    def mistakes(self) -> list[Tally]:
        """The failures that most students were shown, by confirmed cause or else by check."""
        return sorted(self._mistakes.values(), key=lambda tally: -tally.count)[:SHOWN]

    def _add_report(self, student: str, report: Report) -> None:
        name = report.name
        self.statuses.setdefault(name, Counter())[report.status] += 1
        for outcome in [] if report.problem else report.outcomes:
            key = name, outcome.check
            self._tried[key] += outcome.status != "skipped"
            if failure := outcome.failure:
                detail = f"stage {outcome.stage}, {name}::{outcome.check}"
                tally = Tally(name, failure.scenario or outcome.check, detail)
                self._failed.setdefault(key, tally).add(student)
        if report.failure and report.status != "unwritten":
            check = next((one.check for one in report.outcomes if one.failure), "")
            kind, title, detail = _mistake(report.failure, "" if report.problem else check)
            self._mistakes.setdefault((name, kind), Tally(name, title, detail)).add(student)


def _mistake(failure: Failure, check: str) -> tuple[str, str, str]:
    """What students who made the same mistake have in common, its title, and what that title is."""
    if failure.cause:
        # A cause may quote the student's own names.
        return re.sub("`[^`]*`", "", failure.cause), failure.cause, "a confirmed cause"
    if check:
        return check, failure.scenario or check, "the first check that failed"
    title = re.split(r"[:\n]|\. ", failure.happened)[0]
    return title, title, "no check decided this"
