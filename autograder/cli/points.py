"""What `loopbook check` prints."""

import json

import typer

from autograder.diagnosis.report import Report
from autograder.isolation.supervisor import Marked
from autograder.learner.board import Board


def print_points(marked: list[Marked], as_json: bool) -> int:
    """Print the reports and the board, or only the points. Returns the exit code."""
    board = Board.of(marked)
    if as_json:
        found = {"notebooks": [_summary(notebook) for notebook in board.graded]}
        begun = [
            {"path": str(notebook.path), "name": report.name, "status": report.status}
            for notebook in board.listed
            for report in _begun_practice(notebook)
        ]
        typer.echo(json.dumps(found | ({"practice": begun} if begun else {})))
    else:
        for notebook in board.listed:
            _print_reports(notebook)
        typer.echo(str(board), nl=bool(board.listed))
    for notebook in board.unreadable:
        typer.echo(f"Cannot read {notebook.path}: {notebook.error}.", err=True)
    for warning in board.warnings:
        typer.echo(warning, err=True)
    passed = all(report.status == "passed" for one in board.graded for report in one.reports)
    return 2 if board.unreadable else 0 if passed else 1


def _begun_practice(notebook: Marked) -> list[Report]:
    return [report for report in notebook.practice if report.status != "unwritten"]


def _print_reports(notebook: Marked) -> None:
    reports = [*notebook.reports, *_begun_practice(notebook)]
    if all(report.status == "unwritten" for report in reports):
        return
    typer.secho(f"== {notebook.path}\n", bold=True)
    for report in reports:
        unwritten = report.status == "unwritten"
        typer.echo(f"{report.headline}     not written yet\n" if unwritten else f"{report}\n")


def _summary(notebook: Marked) -> dict[str, object]:
    exercises = [
        {"name": r.name, "points": r.points, "max_points": float(r.max_points), "status": r.status}
        for r in notebook.reports
    ]
    return {
        "path": str(notebook.path),
        "chapter": notebook.chapter,
        "points": notebook.points,
        "max_points": notebook.max_points,
        "exercises": exercises,
    }
