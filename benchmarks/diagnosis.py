"""How many strangers' bugs lose a point, and what their reports are worth by a model's labels."""

import hashlib
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from autograder.catalogue import chapters
from autograder.diagnosis.report import Report
from benchmarks.batch import Candidate, grade_all
from benchmarks.bugs import FOLDER, MEASURED, Bug, bugs_in, cells_with, sets

CAUGHT, HELPED = 0.97, 0.80
LABELS = ("names", "points", "vague", "misleads", "missed", "free")


def graded(name: str) -> Iterator[tuple[Bug, Report]]:
    """Each bug with its report. A bug in an answer that fails without it would prove nothing."""
    for chapter in chapters().values():
        bugs = bugs_in(name, chapter)
        answers = list(dict.fromkeys((bug.exercise, bug.answer) for bug in bugs))
        versions = [*answers, *((bug.exercise, bug.source) for bug in bugs)]
        candidates = [Candidate(cells_with(*version), version[:1]) for version in versions]
        reports = [report for [report] in grade_all(chapter, candidates)] if bugs else []
        if failed := [str(one) for one in reports[: len(answers)] if one.status != "passed"]:
            raise RuntimeError("An answer fails without its bug:\n" + "\n\n".join(failed))
        yield from zip(bugs, reports[len(answers) :], strict=True)


def digest(report: Report) -> str:
    """Of its scenario, cause, rule and choice of lines. Its values can name temporary files."""
    failure = report.failure
    told = failure and (
        failure.scenario,
        failure.cause,
        failure.rule,
        [one.number for one in failure.lines],
    )
    return hashlib.sha256(repr(told).encode()).hexdigest()[:8]


def quotes_the_line(bug: Bug, report: Report) -> bool:
    """Whether a line that the bug changed is among those that the report shows."""
    shown = report.failure.lines if report.failure else []
    return any(
        one.number + n in bug.lines for one in shown for n in range(one.code.count("\n") + 1)
    )


def entry(bug: Bug, report: Report) -> str:
    """What a labeller reads."""
    numbered = enumerate(bug.source.rstrip().split("\n"), 1)
    source = "\n".join(f"{'*' if n in bug.lines else ' '}{n:>3}  {line}" for n, line in numbered)
    head = f"# {bug.name} (report {digest(report)})\n\nThe bug, at the stars: {bug.told}"
    return f"{head}\n\n~~~\n{source}\n~~~\n\nThe report:\n\n~~~\n{report}\n~~~\n"


def main(
    name: Annotated[str, typer.Argument(help="A folder in benchmarks/bugs/.")] = MEASURED,
    sheet: Annotated[Path | None, typer.Option(help="Write the reports here, to label.")] = None,
) -> None:
    """Exits with 1 if a target is missed."""
    if name not in sets():
        raise typer.BadParameter(f"There is no set {name!r}. There are: {', '.join(sets())}.")
    results = list(graded(name))
    if sheet:
        sheet.write_text("\n".join(entry(*result) for result in results), encoding="utf-8")
    caught = [(bug, report) for bug, report in results if report.status != "passed"]
    for bug, report in results:
        if report.status == "passed":
            print(f"Full points: {bug.name}: {bug.told}")
    quoted = sum(quotes_the_line(*result) for result in caught)
    shown = sum(len(report.failure.lines) for _, report in caught if report.failure)
    print(f"{len(caught)} of {len(results)} bugs lose a point: {len(caught) / len(results):.1%}")
    print(
        f"{quoted} of their reports quote a faulty line, among {shown / len(caught):.1f} on average"
    )
    is_met = len(caught) >= CAUGHT * len(results)
    if (file := FOLDER / name / "labels.toml").exists():
        is_met = _labels_meet_the_targets(tomllib.loads(file.read_text(encoding="utf-8")), results)
    raise typer.Exit(int(not is_met))


def _labels_meet_the_targets(
    labels: dict[str, dict[str, str]], results: list[tuple[Bug, Report]]
) -> bool:
    counts = Counter(labels[bug.name]["label"] for bug, _ in results)
    changed = sum(labels[bug.name]["report"] != digest(report) for bug, report in results)
    real = len(results) - counts["free"]
    caught, helped = 1 - counts["missed"] / real, (counts["names"] + counts["points"]) / real
    print("Model-labelled: " + ", ".join(f"{counts[label]} {label}" for label in LABELS))
    print(
        f"Of {real} real bugs, {caught:.1%} lost a point and {helped:.1%} were named or pointed at"
    )
    print(f"{changed} reports have changed since they were labelled")
    return caught >= CAUGHT and helped >= HELPED and not counts["misleads"]


if __name__ == "__main__":
    typer.run(main)
