"""`loopbook class grade` against stock `nbgrader autograde`, and how it scales."""

import csv
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import typer

from benchmarks.submissions import CHAPTER, write_zip

# Times stock's rate: for a whole class, and for each further right submission.
TARGET_RATIO, TARGET_FURTHER = 20, 40
ROUNDS = 4
# Ten times the submissions may take this many times as long, and this many times the memory.
TIME_SLACK, MEMORY_SLACK = 1.2, 1.2

_OURS = ("autograder", "class", "grade", ".")
_STOCK = ("nbgrader", "autograde", CHAPTER.id)

app = typer.Typer(add_completion=False)


@dataclass(frozen=True)
class Cost:
    """Seconds on the clock, and the most megabytes that all the processes held at once."""

    seconds: float
    megabytes: float


def run(folder: Path, *arguments: object) -> Cost:
    """Run `python -m ...`, and watch it and all that it starts."""
    start, most, pause = time.perf_counter(), 0, 0.25
    command = [sys.executable, "-m", *map(str, arguments)]
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=log)
        while process.poll() is None:
            # Pss counts a page that a child shares with the helper only once.
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                most = max(most, sum(one.memory_full_info().pss for one in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(pause)
            # A look costs time, so only a short command is looked at often.
            pause = min(1.5 * pause, 2)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read().decode())
    return Cost(time.perf_counter() - start, most / 1e6)


def make_class(root: Path, students: int, all_right: bool = False) -> Path:
    """A class that has collected so many submissions."""
    folder, upload = Path(tempfile.mkdtemp(dir=root), "class"), root / "upload.zip"
    write_zip(upload, students, all_right)
    run(root, "autograder", "class", "init", folder)
    run(folder, "nbgrader", "generate_assignment", CHAPTER.id)
    cost = run(root, "autograder", "class", "collect", folder, CHAPTER.id, upload)
    _show("collect", students, cost)
    return folder


@app.command()
def stock(students: int = 100) -> None:
    """Grade the same class both ways. Exits with 1 if the points differ or a target is missed."""
    with tempfile.TemporaryDirectory() as root:
        folder = make_class(Path(root), students)
        # Stock's one long run meets every mood of the machine, so ours stand on both sides of it.
        runs = [_timed(folder, _OURS) for _ in range(ROUNDS // 2)]
        alone = [_timed(folder, _OURS, cores=1)[0]]
        theirs, twin = _timed(folder, _STOCK)
        alone.append(_timed(folder, _OURS, cores=1)[0])
        runs += [_timed(folder, _OURS) for _ in range(ROUNDS // 2)]
        same = _scores(runs[0][1]) == _scores(twin)
        further_ours, further_theirs = _further(Path(root), students)
    ours, one_core = statistics.mean(seconds for seconds, _ in runs), statistics.mean(alone)
    print(f"nbgrader autograde, on one core: {theirs:.1f} s")
    print(f"class grade: {ours:.1f} s, {theirs / ours:.1f} times stock's rate")
    print(f"class grade, on one core: {one_core:.1f} s, {theirs / one_core:.1f} times")
    print(
        f"Each further right submission: {further_ours:.3f} s against {further_theirs:.2f} s, "
        f"{further_theirs / further_ours:.1f} times"
    )
    print(f"The same points: {same}")
    missed = theirs < TARGET_RATIO * ours or further_theirs < TARGET_FURTHER * further_ours
    raise typer.Exit(int(missed or not same))


def _further(root: Path, students: int) -> tuple[float, float]:
    """Our seconds and stock's for one more right submission: a larger class, less a small one."""
    more = {_OURS: students, _STOCK: max(1, students // 20)}
    small = make_class(root, 2, all_right=True)
    large = {command: make_class(root, 2 + n, all_right=True) for command, n in more.items()}
    spent = dict.fromkeys(more, 0.0)
    for command in [*more] * ROUNDS:
        spent[command] += _timed(large[command], command)[0] - _timed(small, command)[0]
    ours, theirs = (spent[command] / ROUNDS / more[command] for command in more)
    return ours, theirs


def _timed(folder: Path, command: tuple[str, ...], cores: int | None = None) -> tuple[float, Path]:
    """The seconds that a command takes on a new copy of a class, and that copy."""
    copy = shutil.copytree(folder, Path(tempfile.mkdtemp(dir=folder.parent), folder.name))
    process = psutil.Process()
    allowed = process.cpu_affinity() or []
    process.cpu_affinity(allowed[:cores])
    try:
        return run(copy, *command).seconds, copy
    finally:
        process.cpu_affinity(allowed)


@app.command()
def scale(students: int = 300) -> None:
    """Grade a class, and one of ten times its size. Exits with 1 if a target is missed."""
    with tempfile.TemporaryDirectory() as root:
        small, large = (_ours(make_class(Path(root), n), n) for n in (students, 10 * students))
    slower, larger = large.seconds / small.seconds, large.megabytes / small.megabytes
    print(f"Ten times the class: {slower:.1f} times the time, {larger:.2f} times the memory")
    raise typer.Exit(int(slower > 10 * TIME_SLACK or larger > MEMORY_SLACK))


def _ours(folder: Path, students: int) -> Cost:
    cost = run(folder, *_OURS)
    _show("grade", students, cost)
    _show("grade, unchanged", students, run(folder, *_OURS))
    for command in ("report", "export"):
        _show(command, students, run(folder, "autograder", "class", command, "."))
    return cost


def _scores(folder: Path) -> dict[str, str]:
    run(folder, "nbgrader", "export")
    with (folder / "grades.csv").open(encoding="utf-8") as file:
        return {row["student_id"]: row["score"] for row in csv.DictReader(file)}


def _show(what: str, students: int, cost: Cost) -> None:
    print(f"{what:<20}{students:>6}{cost.seconds:>9.1f} s{cost.megabytes:>7.0f} MB", flush=True)


if __name__ == "__main__":
    app()
