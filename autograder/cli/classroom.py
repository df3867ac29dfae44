"""`loopbook class ...`. Each command imports its own part, since nbgrader takes a while to load."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from autograder.errors import UserError, plain_errors
from autograder.process import loading

if TYPE_CHECKING:
    from autograder.classroom.intake.uploads import Notice

app = typer.Typer(no_args_is_help=True, help="Run a class with nbgrader.")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The class's folder.")]
Name = Annotated[str, typer.Argument(metavar="EXERCISE", help="Such as run_agent.")]
ChapterName = Annotated[str, typer.Argument(metavar="CHAPTER", help="Such as 01_loop.")]
Encoding = Annotated[str | None, typer.Option(help="The CSV file's, if it is not Unicode.")]
Points = Annotated[float, typer.Argument(metavar="POINTS", min=0)]


@app.command()
def init(
    folder: Folder,
    roster: Annotated[
        Path | None, typer.Option(help="A CSV file of students: your own, Canvas's or Moodle's.")
    ] = None,
    due: Annotated[
        list[str] | None,
        typer.Option(metavar="CHAPTER=WHEN", help="Such as 01_loop=2027-01-31T17:00. Repeatable."),
    ] = None,
    encoding: Encoding = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Go on without a gradebook or a roster that is lost.")
    ] = False,
) -> None:
    """Make an nbgrader course in DIR, or add to one. Files that are there stay as they are."""
    from autograder.classroom.intake.roster import read_roster
    from autograder.classroom.setup.init import init_class, parse_due
    from autograder.classroom.store.opening import chapters_in

    with plain_errors():
        people = read_roster(roster, encoding, _warn) if roster else []
        known = chapters_in(folder) if due else None
        dates = dict(parse_due(text, known) for text in due or [])
        _say(init_class(folder, people, dates, rebuild, _warn))


@app.command()
def points(folder: Folder, exercise: Name, points: Points) -> None:
    """Change what an exercise is worth."""
    from autograder.classroom.setup.edit import set_points
    from autograder.classroom.store.opening import open_class

    with plain_errors(), open_class(folder, _warn) as opened:
        chapter = set_points(opened, exercise, points).chapter
    _say([f"{exercise} is worth {points:g} points.", _after_edit(chapter)])


@app.command()
def hidden(folder: Folder, exercise: Name, points: Points) -> None:
    """Add checks of your own. The first run begins a file for them, and the next puts it to use."""
    from autograder.classroom.setup.edit import add_hidden
    from autograder.classroom.store.opening import open_class

    with plain_errors(), open_class(folder, _warn) as opened:
        found, file, is_new = add_hidden(opened, exercise, points)
    if is_new:
        _say([f"Write your checks in {file}, and then run this command again."])
    else:
        worth = f"The reference passes {file.name}, which is worth {points:g} points."
        _say([worth, _after_edit(found.chapter)])


@app.command()
def collect(
    folder: Folder,
    chapter: ChapterName,
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A zip, a folder or one file.")],
    student: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="All of PATH is this student's. Repeat it for a group."),
    ] = None,
    late: Annotated[bool, typer.Option("--late", help="Mark new and changed work late.")] = False,
    worksheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Moodle's grading worksheet for this zip.")
    ] = None,
) -> None:
    """Take in submissions from Canvas, Moodle or a folder. Exits with 1 if some need your help."""
    from autograder.classroom.intake.collect import collect
    from autograder.classroom.intake.roster import read_roster
    from autograder.classroom.intake.worksheet import take_roster
    from autograder.classroom.store.opening import open_class
    from autograder.classroom.store.policy_names import check_roster

    with plain_errors(), open_class(folder, _warn, waits=False, enrols=True) as opened:
        wanted = opened.assigned(chapter)
        if worksheet:
            _say(take_roster(opened, read_roster(worksheet, None, _warn), wanted.id))
        check_roster(opened)
        problems = _tell(collect(opened, wanted, path, student or [], late))
    raise typer.Exit(int(problems))


@app.command()
def times(
    folder: Folder,
    chapter: ChapterName,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV: a student and a time.")],
    zone: Annotated[
        str, typer.Option(help="For times that have no zone, such as Europe/Berlin.")
    ] = "",
    encoding: Encoding = None,
) -> None:
    """Say when the collected work was handed in. Exits with 1 if a line fits no submission."""
    from autograder.classroom.intake.times import give_times
    from autograder.classroom.store.opening import open_class

    with plain_errors(), open_class(folder, _warn) as opened:
        problems = _tell(give_times(opened, opened.assigned(chapter), file, zone, encoding, _warn))
    raise typer.Exit(int(problems))


@app.command()
def grade(
    folder: Folder,
    chapter: Annotated[
        str | None, typer.Argument(metavar="[CHAPTER]", help="Default: all that have submissions.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Default: one for each core.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Run unchanged work again.")] = False,
    lower: Annotated[
        bool, typer.Option("--lower", help="Let a new release's checks lower grades.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show whose grade would move, and write nothing.")
    ] = False,
) -> None:
    """Grade submitted/ into the gradebook. Exits with 1 if some work could not be graded."""
    from autograder.isolation.launcher import Launcher
    from autograder.isolation.sandbox.scratch import Sandbox

    # First, so that the grader loads on one core while nbgrader does on another.
    with plain_errors(), Sandbox(_warn) as sandbox, Launcher(sandbox) as launcher:
        with loading():
            from autograder.classroom.grading.batch import grade_class
            from autograder.classroom.grading.chapter import Asked
            from autograder.classroom.store.opening import open_class

        with open_class(folder, _warn, waits=False, is_trial=dry_run) as opened:
            sandbox.hide(opened.private_places)
            wanted = opened.assigned(chapter) if chapter else None
            failed = grade_class(opened, wanted, launcher, jobs, Asked(force, lower, dry_run), _say)
    raise typer.Exit(int(failed))


@app.command()
def accept(
    folder: Folder,
    chapter: ChapterName,
    what: Annotated[
        Literal["draft", "earlier", "worksheet", "owner", "time", "marks", "groups", "missing"],
        typer.Argument(
            help="A draft; earlier work, where a later upload cannot be graded; work on which "
            "Moodle's worksheet has news; work that may be another's; a time that is not known; "
            "marks that were given before the work or its points changed; groups that have "
            "changed since grading; or missing work, as 0."
        ),
    ],
    students: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Default: all who wait for it.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the 0 for missing work.")] = False,
) -> None:
    """Let grades that wait for your word stand as they are."""
    from autograder.classroom.results.accept import accept, accept_missing, undo_missing
    from autograder.classroom.store.opening import open_class

    with plain_errors(), open_class(folder, _warn) as opened:
        wanted = opened.assigned(chapter)
        if what == "missing":
            _say((undo_missing if undo else accept_missing)(opened, wanted, students or []))
        elif undo:
            raise UserError("--undo is only for `missing`.")
        else:
            _say(accept(opened, wanted, what, students or []))


@app.command()
def sheets(
    folder: Folder,
    chapter: ChapterName,
    markers: Annotated[list[str], typer.Argument(metavar="NAME...", help="Those who will mark.")],
) -> None:
    """Share out the written answers that wait for a mark, as a CSV sheet for each marker."""
    from autograder.classroom.marking.sheets import write_sheets
    from autograder.classroom.store.opening import open_class

    with plain_errors(), open_class(folder, _warn) as opened:
        _say(write_sheets(opened, opened.assigned(chapter), markers))


@app.command()
def marks(
    folder: Folder,
    files: Annotated[list[Path], typer.Argument(metavar="SHEET...", help="As they came back.")],
    encoding: Encoding = None,
) -> None:
    """Take in the marks and comments of filled sheets. Exits with 1 if it refuses a row."""
    from autograder.classroom.marking.returns import take_sheets
    from autograder.classroom.store.opening import open_class

    with plain_errors(), open_class(folder, _warn) as opened:
        problems = _tell(take_sheets(opened, files, encoding, _warn))
    raise typer.Exit(int(problems))


@app.command()
def freeze(
    folder: Folder,
    chapter: ChapterName,
    students: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID]...", help="In a frozen chapter, bring just these up to date."),
    ] = None,
) -> None:
    """Keep a chapter's grades as they stand, whatever changes later."""
    from autograder.classroom.results.freeze import freeze, refreeze
    from autograder.classroom.store.folder import find_chapter
    from autograder.classroom.store.opening import open_class

    with plain_errors(), open_class(folder, _warn) as opened:
        if students:
            _say(refreeze(opened, find_chapter(chapter, opened.chapters), students))
        else:
            _say(freeze(opened, opened.assigned(chapter)))


@app.command()
def thaw(folder: Folder, chapter: ChapterName) -> None:
    """Let a frozen chapter's grades follow the class again."""
    from autograder.classroom.results.freeze import thaw
    from autograder.classroom.store.folder import find_chapter
    from autograder.classroom.store.opening import open_class

    with plain_errors(), open_class(folder, _warn) as opened:
        _say(thaw(opened, find_chapter(chapter, opened.chapters)))


@app.command()
def report(folder: Folder) -> None:
    """Write each student's feedback, and one page on the class."""
    from autograder.classroom.results.pages import report
    from autograder.classroom.store.opening import open_class

    with plain_errors(), open_class(folder, _warn) as opened:
        _say(report(opened))


@app.command()
def export(folder: Folder) -> None:
    """Write the grades as plain CSV, and as Canvas and Moodle import them."""
    from autograder.classroom.results.export import export
    from autograder.classroom.store.opening import open_class

    with plain_errors(), open_class(folder, _warn) as opened:
        _say(export(opened))


@app.command()
def gradescope(
    folder: Folder,
    chapter: ChapterName,
    packages: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="PACKAGE", help="One that students may import. Repeatable."),
    ] = None,
) -> None:
    """Write an autograder zip for Gradescope, with the class's seed, points and hidden checks."""
    from autograder.classroom.gradescope.pack import write_zip
    from autograder.classroom.store.opening import open_class
    from autograder.isolation.launcher import Launcher
    from autograder.isolation.sandbox.scratch import Sandbox

    with (
        plain_errors(),
        Sandbox(_warn) as sandbox,
        Launcher(sandbox) as launcher,
        open_class(folder, _warn) as opened,
    ):
        sandbox.hide(opened.private_places)
        _say(write_zip(opened, opened.assigned(chapter), launcher, packages or []))


def _after_edit(chapter: str) -> str:
    return (
        "`loopbook class grade` will apply this. For stock nbgrader and for students' own copies, "
        f"run `nbgrader generate_assignment --force {chapter}`."
    )


def _tell(notices: Iterable["Notice"]) -> bool:
    """Returns whether any is a problem."""
    problems = False
    for notice in notices:
        _say([f"! {notice.text}" if notice.problem else notice.text])
        problems |= notice.problem
    return problems


def _say(lines: Iterable[str]) -> None:
    """A line may quote a student's file, and a terminal must not obey that."""
    for line in lines:
        print("".join(c if c.isprintable() or c == "\n" else "?" for c in line), flush=True)


def _warn(line: str) -> None:
    _say([line])
