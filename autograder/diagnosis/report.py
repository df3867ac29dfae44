"""The result of grading one exercise, and the text and HTML that a learner reads."""

import textwrap
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from autograder.catalogue import STAGE_NAMES, Exercise, all_exercises
from course.support.front_end import Display
from course.support.text import count
from course.viewer.html.render import render
from course.viewer.narration.row import Row

WRAP = 100


@dataclass(frozen=True)
class Line:
    """A statement of the learner's, and what was seen there. `number` counts within its cell."""

    function: str
    number: int
    code: str
    notes: list[str] = field(default_factory=list)

    @property
    def indent(self) -> str:
        """The spaces before its code, which its notes get too."""
        return self.code[: len(self.code) - len(self.code.lstrip(" "))]

    def __str__(self) -> str:
        label = f"  line {self.number:<3} "
        margin = " " * len(label)
        first, second = (f"{margin}{self.indent}{mark}" for mark in ("  > ", "    "))
        notes = [
            textwrap.fill(note, WRAP + 20, initial_indent=first, subsequent_indent=second)
            for note in self.notes
        ]
        return "\n".join([label + self.code.replace("\n", f"\n{margin}"), *notes])


@dataclass(frozen=True)
class Failure:
    """Why one check failed. `str(failure)` tells it, and what matters most comes first."""

    kind: Literal["mismatch", "crash", "runaway", "unwritten", "reference"]
    # The first difference.
    happened: str
    # What to do next, where no check has a say: "Run the cell that defines it."
    advice: str = ""
    scenario: str = ""
    # What a function that meets no model was called with.
    given: str = ""
    lines: list[Line] = field(default_factory=list)
    # A mistake that a test on the evidence has confirmed, or else the statement's sentence.
    cause: str = ""
    rule: str = ""
    # What can be seen without running the code.
    noticed: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    printed: str = ""
    # The learner's functions in the traceback.
    functions: list[str] = field(default_factory=list)

    @property
    def rule_heading(self) -> str:
        """A crash may have nothing to do with the rule that its check was to test."""
        return "This check is about:" if self.kind == "crash" else "The rule:"

    @property
    def excerpts(self) -> list[tuple[str, list[Line]]]:
        """The lines, function by function, each with its heading."""
        groups = groupby(self.lines, key=lambda line: line.function)
        return [(f"In your code, in {name}:", list(lines)) for name, lines in groups]

    def __str__(self) -> str:
        parts = [
            _wrap(self.scenario),
            textwrap.indent(self.given, "    "),
            _wrap(f"{self.happened}\n{self.advice}"),
            *("\n".join([heading, *map(str, lines)]) for heading, lines in self.excerpts),
            self.cause and _wrap(f"Likely cause: {self.cause}"),
            self.rule and _wrap(f"{self.rule_heading} {self.rule}"),
            self.noticed and _wrap("\n".join(["Also noticed:", *self.noticed])),
            self.rows and "\n".join(["The run:", *map(str, self.rows)]),
            self.printed and "Printed during the check:\n" + textwrap.indent(self.printed, "    "),
        ]
        return "\n\n".join(str(part) for part in parts if part)


@dataclass(frozen=True)
class Outcome:
    """One check's result. It is skipped when an earlier failure already decides its stage."""

    check: str
    stage: int
    status: Literal["passed", "failed", "skipped"]
    failure: Failure | None = None
    # Why the check is not run: it is waived, or this computer cannot. It then costs nothing.
    excuse: str = ""

    @property
    def holds(self) -> bool:
        """Whether it lets its stage pass."""
        return self.status == "passed" or bool(self.excuse)


@dataclass(frozen=True)
class Report:
    """What an answer earned, and why. `str(report)` is the learner's text."""

    name: str
    max_points: float
    outcomes: list[Outcome] = field(default_factory=list)
    # A reason for which the answer earns nothing, whatever its checks did.
    problem: Failure | None = None
    # The other exercises whose references stood in for the learner's.
    borrowed: list[str] = field(default_factory=list)
    # What else in the notebook bears on it, and why another door may give other points.
    remarks: list[str] = field(default_factory=list)

    @property
    def stages(self) -> dict[int, list[Outcome]]:
        """The outcomes of each stage."""
        numbers = [] if self.problem else sorted({outcome.stage for outcome in self.outcomes})
        return {n: [outcome for outcome in self.outcomes if outcome.stage == n] for n in numbers}

    @property
    def passed_stages(self) -> list[int]:
        """The stages in which every check that can run here passed."""
        return [n for n, outcomes in self.stages.items() if all(one.holds for one in outcomes)]

    @property
    def points(self) -> float:
        """Each stage is worth an equal share. Never above `max_points`, which nbgrader refuses."""
        if self.status == "passed":
            return float(self.max_points)
        return float(min(round(self.max_points * self.share, 2), self.max_points))

    @property
    def share(self) -> float:
        """That of its stages which passed."""
        return len(self.passed_stages) / max(len(self.stages), 1)

    @property
    def is_practice(self) -> bool:
        """Whether it has points only where an instructor has given it some."""
        return bool(self._exercise and self._exercise.form)

    @property
    def is_optional(self) -> bool:
        """Whether it is practice that has been given none."""
        return self.is_practice and not self.max_points

    @property
    def debrief(self) -> str:
        """What there is to say of a practice exercise, once it can give nothing away."""
        return self._exercise.debrief if self._exercise and self.status == "passed" else ""

    @property
    def _exercise(self) -> Exercise | None:
        return all_exercises().get(self.name)

    @property
    def status(self) -> Literal["passed", "partial", "failed", "unwritten"]:
        """`partial` means that some stages passed, and `failed` that none did."""
        if self.problem and self.problem.kind == "unwritten":
            return "unwritten"
        if not self.passed_stages:
            return "failed"
        return "passed" if len(self.passed_stages) == len(self.stages) else "partial"

    @property
    def failure(self) -> Failure | None:
        """The one failure that the learner is shown: the first."""
        return self.problem or next((o.failure for o in self.outcomes if o.failure), None)

    @property
    def ran_away(self) -> bool:
        """Whether the answer had to be stopped in any check."""
        return any(one.failure and one.failure.kind == "runaway" for one in self.outcomes)

    @property
    def headline(self) -> str:
        """The exercise and its points."""
        if self.is_optional:
            return f"{self.name}: practice, no points"
        return f"{self.name}: {self.points:g} of {self.max_points:g} points"

    @property
    def progress(self) -> list[tuple[str, str]]:
        """For each stage, its state (`passed`, `failed` or `waiting`) and a phrase."""
        if self.is_practice and self.stages:
            return [("passed", "passed") if self.status == "passed" else ("failed", "not yet")]
        phrases, waiting = [], []
        for number, outcomes in self.stages.items():
            title = f"stage {number} {STAGE_NAMES[number]}"
            passed = sum(outcome.status == "passed" for outcome in outcomes)
            excused = sum(bool(outcome.excuse) for outcome in outcomes)
            skipped = f", {excused} skipped" if excused else ""
            if number in self.passed_stages:
                phrases.append(("passed", f"{title}: passed{skipped}"))
            elif number == 1 or 1 in self.passed_stages:
                phrases.append(
                    ("failed", f"{title}: {passed} of {len(outcomes) - excused} checks{skipped}")
                )
            else:
                waiting.append(str(number))
        if waiting:
            stages = "stages" if len(waiting) > 1 else "stage"
            phrases.append(("waiting", f"{stages} {', '.join(waiting)}: after stage 1"))
        return phrases

    @property
    def note(self) -> str:
        """Says so when checks could not run here, or references stood in for other exercises."""
        excuses = Counter(one.excuse for held in self.stages.values() for one in held if one.excuse)
        notes = [
            f"Skipped {count(number, 'check')}, at no cost to you: {excuse}."
            for excuse, number in excuses.items()
        ]
        if self.borrowed:
            names = " and ".join(self.borrowed)
            which = "its own check" if len(self.borrowed) == 1 else "their own checks"
            notes.append(
                f"One bug costs once: your {self.name} did better with the reference {names} in "
                f"place of yours, so that result counts. To find that bug, run {which}."
            )
        return " ".join(notes)

    def __str__(self) -> str:
        header = "     ".join([self.headline, *(phrase for _, phrase in self.progress)])
        notes = map(_wrap, [self.debrief, self.note, *self.remarks])
        return "\n\n".join(filter(None, [header, str(self.failure or ""), *notes]))

    def page(self) -> Display:
        """The report for a notebook."""
        return Display(str(self), render("report", package="autograder.diagnosis", report=self))


def _wrap(text: str) -> str:
    lines = [textwrap.fill(line, WRAP, break_on_hyphens=False) for line in text.splitlines()]
    return "\n".join(lines).strip()


def unwritten(name: str) -> Failure:
    """What to tell a learner who has not started an exercise."""
    if name in all_exercises() and all_exercises()[name].bug:
        advice = "Find its bug from the run, and change the code. Run that cell, then this one."
        return Failure("unwritten", f"{name} is not mended yet.", advice)
    advice = "Replace `raise NotImplementedError()` with your code, run that cell, then this one."
    return Failure("unwritten", f"{name} is not written yet.", advice)
