"""The `loopbook` command. Each command imports its own part, so that `--help` loads none."""

import io
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from autograder.cli.classroom import app as class_app
from autograder.errors import plain_errors
from autograder.process import loading

WORK = Path("work")
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder with your notebooks.")]

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(class_app, name="class")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        typer.echo(f"loopbook {metadata.version('loopbook')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Build LLM agents by hand, checked at every step."""
    # A report can quote any text, and a Windows pipe is not UTF-8.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


@app.command()
def start(
    folder: Folder = WORK,
    no_open: Annotated[bool, typer.Option("--no-open", help="Do not start JupyterLab.")] = False,
) -> None:
    """Put the starters in DIR, and open JupyterLab. Nothing is ever overwritten."""
    from autograder.catalogue import all_chapters
    from autograder.learner.start import open_lab, place_starters

    with plain_errors():
        placed = place_starters(folder, all_chapters().values())
    typer.echo(f"Your notebooks are in {folder} ({len(placed)} added).")
    _warn_of_shadows([folder])
    if not no_open:
        raise typer.Exit(open_lab(folder))


@app.command()
def check(
    context: typer.Context,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...", help="Notebooks or folders. Default: work, or else here."
        ),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print only the points, as JSON.")
    ] = False,
) -> None:
    """Grade saved notebooks. Exits with 0 if all pass, 1 if not, and 2 if one is unreadable."""
    from autograder.isolation.launcher import Launcher

    with plain_errors(), context.obj or Launcher() as launcher:
        with loading():
            from autograder.cli.points import print_points
            from autograder.learner.folders import mark_paths

        marked = mark_paths(paths or [_default_folder()], launcher)
    exit_code = print_points(marked, as_json)
    _warn_of_shadows(notebook.path.parent for notebook in marked)
    raise typer.Exit(exit_code)


@app.command()
def update(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Default: work, or else here.")
    ] = None,
) -> None:
    """Bring new course text into DIR, and keep your answers and your own cells.

    Each file is backed up before it changes. One that is open in JupyterLab is skipped, and the
    command then exits with 1.
    """
    from autograder.learner.update import FAILED
    from autograder.learner.update import update as update_folder

    exit_code = 0
    with plain_errors():
        for change in update_folder(folder or _default_folder()):
            typer.echo(f"{change.path}: {change.message}.", err=change.exit_code == FAILED)
            exit_code = max(exit_code, change.exit_code)
    raise typer.Exit(exit_code)


@app.command()
def export(
    to: Annotated[
        Path, typer.Option(metavar="DIR", help="The package's folder, which also names it.")
    ],
    work: Annotated[
        Path | None, typer.Argument(metavar="[WORK]", help="Default: work, or else here.")
    ] = None,
) -> None:
    """Make a Python package of your answers, which runs without Loopbook.

    A file that you have edited since the last export is never overwritten. The command exits with 1
    if such a file has a new version to merge, or if the package cannot be imported.
    """
    from autograder.isolation.launcher import Launcher
    from autograder.learner.export.command import export as export_answers

    with plain_errors(), Launcher() as launcher:
        lines, is_whole = export_answers(work or _default_folder(), to, launcher)
    typer.echo("\n".join(lines))
    raise typer.Exit(int(not is_whole))


@app.command()
def doctor() -> None:
    """Check the install, and try the live model if one is set. Exits with 1 if there is a fault."""
    from autograder.learner.doctor import examine

    faulty = False
    with plain_errors():
        for finding in examine(_default_folder()):
            typer.echo(finding)
            faulty |= finding.is_fault
    raise typer.Exit(int(faulty))


@app.command()
def build(
    only: Annotated[
        list[str] | None, typer.Option(metavar="CHAPTER", help="Such as 02. Default: all.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Only say what is stale.")] = False,
) -> None:
    """Rebuild starter/ and solutions/worked/ from the chapters and the solutions."""
    from autograder.authoring import build as builder

    with plain_errors():
        if not check:
            for path in builder.build(only or []):
                typer.echo(f"built {path.parent.name}/{path.name}")
        elif stale := builder.stale():
            names = ", ".join(f"{path.parent.name}/{path.name}" for path in stale)
            typer.echo(f"Stale: {names}. Run `loopbook build`.", err=True)
            raise typer.Exit(1)
        else:
            typer.echo("The built notebooks match their sources.")


@app.command()
def record(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: every recording.")
    ] = None,
    into: Annotated[Path, typer.Option(help="The folder for the files.")] = Path("recordings"),
    model: Annotated[str, typer.Option(help="The model's full name. Default: LLM_MODEL.")] = "",
    quantisation: Annotated[str, typer.Option(help="Such as Q4_K_M.")] = "unknown",
    server: Annotated[str, typer.Option(help="Such as 'Ollama 0.24'.")] = "an unnamed server",
    credit: Annotated[str, typer.Option(help="Who made the model, and its licence.")] = "",
    yes: Annotated[bool, typer.Option("--yes", help="Run code that the model writes.")] = False,
) -> None:
    """Make the chapters' recordings on your live model. Run it again to go on where it stopped."""
    from autograder.authoring.recording.recorder import record as record_scenes

    about = {"model": model, "quantisation": quantisation, "server": server, "credit": credit}
    with plain_errors():
        for line in record_scenes(names or [], into, about, yes):
            typer.echo(line)


def _warn_of_shadows(folders: Iterable[Path]) -> None:
    from autograder.learner.shadows import shadows

    for folder in dict.fromkeys(folders):
        for warning in shadows(folder):
            typer.echo(f"{folder}: {warning}", err=True)


def _default_folder() -> Path:
    """`work` from the checkout, and the current folder from JupyterLab's own terminal."""
    return Path() if not WORK.is_dir() and any(Path().glob("*.ipynb")) else WORK
