"""Runs `class grade` over the chapters, and shows how far it is."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias, TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from autograder.catalogue import Chapter
from autograder.classroom.grading.chapter import Asked, ChapterGrader, Graded
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.frozen import frozen_in, way_to_thaw
from autograder.classroom.store.version import version_notice
from autograder.errors import UserError
from autograder.isolation.launcher import Launcher
from autograder.process import cores
from course.support.text import count, listed

T = TypeVar("T")
Say: TypeAlias = Callable[[Iterable[str]], None]
# In a log, where a bar cannot be redrawn, progress is a line for each so many submissions.
LINE_EVERY = 50


def grade_class(
    folder: ClassFolder,
    chapter: Chapter | None,
    launcher: Launcher,
    jobs: int | None,
    asked: Asked,
    say: Say,
) -> bool:
    """Grade one chapter or all. Returns whether some work could not be graded.

    A chapter that is refused does not hold the others up: its error comes last.
    """
    wanted = [chapter] if chapter else folder.policy.assigned
    frozen = [one for one in wanted if frozen_in(folder.book, one)]
    say(f"{way_to_thaw(one)}." for one in frozen)
    wanted = [one for one in wanted if one not in frozen]
    begun = [one for one in wanted if folder.students_with("submitted", one)]
    misnamed = [f"! {one.id}: {said}." for one in wanted for said in folder.misnamed(one)]
    say(misnamed)
    if not (begun or misnamed or frozen):
        raise UserError("There are no submissions to grade. Begin with `loopbook class collect`.")
    say(filter(None, [version_notice(folder.root)]))
    failed, refusals = bool(misnamed), []
    for one in begun:
        try:
            grader = ChapterGrader(folder, one, launcher, asked)
            say(grader.rehearse())
        except UserError as error:
            refusals.append(str(error))
            continue
        failed |= _grade_chapter(grader, launcher, jobs or cores(), asked.dry_run, say)
    say(["That was a dry run: nothing was written."] * asked.dry_run)
    if refusals:
        raise UserError("\n\n".join(dict.fromkeys(refusals)))
    return failed


def _grade_chapter(
    grader: ChapterGrader, launcher: Launcher, jobs: int, is_dry: bool, say: Say
) -> bool:
    name, counts = grader.chapter.id, Counter[str]()
    moves: dict[str, str] = {}
    with launcher.threads(jobs) as pool:
        running = grader.run(pool, jobs)
        for graded in _with_progress(running, name, len(grader.students), say):
            if error := graded.result.error:
                say([f"! {graded.student} could not be graded: {error}."])
            counts["failed" if error else "ran" if graded.ran else "same"] += 1
            counts["flagged"] += bool(graded.result.flags)
            counts["kept"] += bool(graded.result.kept and not error)
            moves |= _moved(graded)
    say(
        [
            f"{name}: {counts['ran']} graded, {counts['same']} unchanged and skipped, "
            f"{counts['failed']} could not be graded; {counts['flagged']} flagged."
        ]
    )
    say(_on_moves(grader, moves, is_dry))
    if counts["kept"]:
        say(
            [
                f"Today's checks would lower {count(counts['kept'], 'grade')} that an earlier "
                "release gave, which they may only with --lower. With --dry-run too, that "
                "lists them. `report` flags any that a change of waivers could not reach."
            ]
        )
    return counts["failed"] > 0


def _moved(graded: Graded) -> dict[str, str]:
    return {graded.student: str(graded.move)} if graded.move else {}


def _on_moves(grader: ChapterGrader, moves: dict[str, str], is_dry: bool) -> Iterator[str]:
    if moves:
        verb = "would move" if is_dry else f"moved. {grader.list_of_moves} keeps the list"
        yield f"Before any late penalty, {count(len(moves), 'grade')} {verb}:"
    lines = [f"{student}: {moves[student]}" for student in sorted(moves)]
    # After a dry run, no file has the rest.
    yield from listed(lines, None) if is_dry else listed(lines)


def _with_progress(items: Iterator[T], title: str, total: int, say: Say) -> Iterator[T]:
    if (console := Console()).is_terminal:
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        with Progress(*columns, console=console, transient=True) as bar:
            yield from bar.track(items, total=total, description=title)
        return
    for number, item in enumerate(items, 1):
        yield item
        if number % LINE_EVERY == 0 or number == total:
            say([f"{title}: {number} of {total}"])
