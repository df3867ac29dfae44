"""Runs `class grade` over the chapters, and shows how far it is."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias, TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from autograder.catalogue import Chapter
from autograder.classroom.grading.chapter import ChapterGrader
from autograder.classroom.store.folder import SEED, ClassFolder
from autograder.classroom.store.version import version_notice
from autograder.errors import UserError
from autograder.isolation.launcher import Launcher
from autograder.process import cores

T = TypeVar("T")
Say: TypeAlias = Callable[[Iterable[str]], None]
# In a log, where a bar cannot be redrawn, progress is a line for each so many submissions.
LINE_EVERY = 50


def grade_class(
    folder: ClassFolder,
    chapter: Chapter | None,
    launcher: Launcher,
    jobs: int | None,
    force: bool,
    say: Say,
) -> bool:
    """Grade one chapter or all. Returns whether some work could not be graded."""
    wanted = [chapter] if chapter else folder.policy.assigned
    begun = [one for one in wanted if folder.students_with("submitted", one)]
    misnamed = [f"! {one.id}: {said}." for one in wanted for said in folder.misnamed(one)]
    say(misnamed)
    if not begun and not misnamed:
        raise UserError("There are no submissions to grade. Begin with `loopbook class collect`.")
    if not folder.seed:
        raise UserError(
            f"{folder.root / SEED} is missing or empty. `loopbook class init` makes a missing one."
        )
    say(filter(None, [version_notice(folder.root)]))
    graders = [ChapterGrader(folder, one, launcher) for one in begun]
    jobs, failed = jobs or cores(), bool(misnamed)
    for grader in graders:
        name, counts = grader.chapter.id, Counter[str]()
        with launcher.threads(jobs) as pool:
            running = grader.run(pool, jobs, force)
            for graded in _with_progress(running, name, len(grader.students), say):
                if error := graded.result.error:
                    say([f"! {graded.student} could not be graded: {error}."])
                counts["failed" if error else "ran" if graded.ran else "same"] += 1
                counts["flagged"] += bool(graded.result.flags)
        say(
            [
                f"{name}: {counts['ran']} graded, {counts['same']} unchanged and skipped, "
                f"{counts['failed']} could not be graded; {counts['flagged']} flagged."
            ]
        )
        failed |= counts["failed"] > 0
    return failed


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
