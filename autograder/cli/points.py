"""What `loopbook check` prints."""

import json

import typer

from autograder.isolation.supervisor import Marked
from autograder.learner.board import Board


def print_points(marked: list[Marked], as_json: bool) -> int:
    """Print the reports and the board, or only the points. Returns the exit code."""
    board = Board.of(marked)
    if as_json:
        typer.echo(json.dumps({"notebooks": [_summary(notebook) for notebook in board.graded]}))
    else:
        for notebook in board.graded:
            _print_reports(notebook)
        typer.echo(str(board), nl=bool(board.graded))
    for notebook in board.unreadable:
        typer.echo(f"Cannot read {notebook.path}: {notebook.error}.", err=True)
    for warning in board.warnings:
        typer.echo(warning, err=True)
    passed = all(report.status == "passed" for one in board.graded for report in one.reports)
    return 2 if board.unreadable else 0 if passed else 1


def _print_reports(notebook: Marked) -> None:
    if all(report.status == "unwritten" for report in notebook.reports):
        return
    typer.secho(f"== {notebook.path}\n", bold=True)
    for report in notebook.reports:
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
