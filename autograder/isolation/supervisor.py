"""Grades a saved notebook in a child process, so that no answer can hang or end the caller."""

import json
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from pydantic import TypeAdapter

from autograder.catalogue import STAGE_NAMES, Chapter, all_exercises
from autograder.checking.watchdog import WALL_FACTOR, time_limit
from autograder.diagnosis.report import Report
from autograder.errors import UserError
from autograder.isolation.launcher import Launcher
from autograder.isolation.order import Order, Output
from autograder.isolation.strain import is_starved, names_a_shortage
from autograder.notebooks.cells import Cell
from autograder.notebooks.program import CELL_PATIENCE
from autograder.notebooks.reader import SavedNotebook
from autograder.process import AwakeClock

START_SECONDS = 120
GRACE_SECONDS = 3
# Waking for each message would cost more than reading it. Most children are done before this.
LOOK_EVERY = 0.5
# A whole notebook gets this many times a check's time, however many of its cells hang.
NOTEBOOK_PATIENCE = 300
MAX_BYTES = 20 * 1024 * 1024
MAX_FLAGS = 10

_REPORT, _OUTPUTS = TypeAdapter(Report), TypeAdapter(list[Output])


@dataclass(frozen=True)
class Marked:
    """One notebook's reports, or the reason why it has none."""

    path: Path
    chapter: str | None = None
    reports: list[Report] = field(default_factory=list)
    error: str | None = None
    # What an instructor may want to look at. A flag changes no points.
    flags: list[str] = field(default_factory=list)
    # The files that its code used from outside its folder.
    outside: list[str] = field(default_factory=list)
    # Whether a step was slow, was killed or ran short of something, as the machine too can cause.
    is_strained: bool = False
    # What was seen to be wrong with the machine meanwhile.
    fault: str = ""
    # The outputs of the cells that were played, by number.
    shown: dict[int, list[Output]] = field(default_factory=dict)
    # The reports that a learner's board keeps apart from the points.
    practice: list[Report] = field(default_factory=list)

    @property
    def points(self) -> float:
        """The points earned."""
        return float(sum(report.points for report in self.reports))

    @property
    def practised(self) -> int:
        """How many of its practice exercises pass."""
        return sum(report.status == "passed" for report in self.practice)

    @property
    def max_points(self) -> float:
        """The points on offer."""
        return float(sum(report.max_points for report in self.reports))


def supervise(
    notebook: SavedNotebook,
    launcher: Launcher,
    folder: Path,
    seed: str = "",
    checks: Mapping[str, Path | None] | None = None,
    scratch: Path | None = None,
    waived: dict[str, list[str]] | None = None,
) -> Marked:
    """Grade a notebook whose code runs in `folder`, and writes only there or in a `scratch` around.

    `checks` names the only exercises to grade, each with a file to run in place of its own checks.
    When a child hangs or dies, the next one fails that statement or check at once, and goes on.
    """
    chapter = notebook.chapter
    wanted = {name: str(file) if file else None for name, file in (checks or {}).items()}
    wanted = wanted or dict.fromkeys(exercise.name for exercise in chapter.exercises)
    cells = [(cell.number, cell.bare) for cell in notebook.cells if cell.is_code]
    places = str(folder.resolve()), str((scratch or folder).resolve())
    order = Order(chapter.id, cells, *places, wanted, seed, time_limit(), waived=waived or {})
    return _carry_out(order, launcher, notebook.path)


def play(
    chapter: Chapter,
    cells: list[Cell],
    seconds: float,
    tests: int,
    launcher: Launcher,
    folder: Path,
    seed: str,
) -> Marked:
    """Run these cells in `folder`, each for up to `seconds`. So many `tests` may use those up."""
    bare, place = [(cell.number, cell.bare) for cell in cells], str(folder.resolve())
    order = Order(chapter.id, bare, place, place, {}, seed, time_limit())
    order.unplayed, order.cell_seconds = [cell.number for cell in cells], seconds
    return _carry_out(order, launcher, folder, seconds * (tests + 1))


def _carry_out(order: Order, launcher: Launcher, path: Path, more_seconds: float = 0) -> Marked:
    names, job = list(order.exercises), _Job(order, more_seconds)
    try:
        while order.left:
            job.run(launcher)
    except UserError as error:
        return Marked(path, order.chapter, error=str(error), flags=job.flags, fault=job.fault)
    return Marked(
        path,
        order.chapter,
        sorted(job.reports, key=lambda report: names.index(report.name)),
        flags=job.flags,
        outside=sorted(job.outside),
        is_strained=job.is_strained or bool(job.order.fatal),
        fault=job.fault,
        shown=job.shown,
    )


class _Job:
    """One notebook's way through as many children as it takes."""

    def __init__(self, order: Order, more_seconds: float) -> None:
        self.order = order
        self.reports: list[Report] = []
        self.flags: list[str] = []
        self.outside: set[str] = set()
        self.shown: dict[int, list[Output]] = {}
        self._allowed = START_SECONDS + NOTEBOOK_PATIENCE * time_limit() + more_seconds
        self.is_strained, self.fault = False, ""
        self._clock, self._pid = AwakeClock(LOOK_EVERY), 0
        self._doing: str | None = None

    def run(self, launcher: Launcher) -> None:
        """Run one child. It brings a report or finds something fatal, or else this raises."""
        self._doing, reason, said = None, "died", ""
        before = self.order.left
        with launcher.child(self.order.chapter) as (orders, channel):
            lines: deque[bytes] = deque()
            reader = threading.Thread(target=_forward, args=(channel, lines), daemon=True)
            reader.start()
            try:
                orders.write(json.dumps(vars(self.order)).encode() + b"\n")
                orders.flush()
                for message in self._messages(reader, lines):
                    self._take(message)
                    if message.get("end") in ("done", "spent") and self.order.left < before:
                        return
                    reason = "memory" if message.get("end") == "memory" else reason
                    said = str(message.get("error", said))
            except TimeoutError:
                reason = "hung"
            except (OSError, ValueError, TypeError, KeyError, RecursionError):
                # The learner's code shares the child, and can garble what it says.
                pass
            finally:
                if is_starved(self._pid, self.order.seconds):
                    self.fault = "the machine was too busy to give it its time"
        if self._doing is None or self._doing in self.order.fatal:
            raise UserError(f"the checks could not be run on it. {said[:500]}".strip(". "))
        self.order.fatal[self._doing] = reason

    def _messages(self, reader: threading.Thread, lines: deque[bytes]) -> Iterator[dict[str, Any]]:
        """Until the child's channel closes, or it is silent for too long: `TimeoutError`."""
        heard, is_open = self._clock(), True
        while is_open:
            reader.join(LOOK_EVERY)
            is_open = reader.is_alive()
            while lines:
                if (heard := self._clock()) > self._allowed:
                    raise UserError(f"it was still running after {self._allowed:.0f} seconds")
                yield dict(json.loads(lines.popleft()))
            if is_open and self._clock() - heard > _patience(self._doing, self.order):
                raise TimeoutError

    def _take(self, message: dict[str, Any]) -> None:
        self._pid = int(message.get("pid", self._pid))
        self.is_strained |= "slow" in message or names_a_shortage(message)
        if "disk" in message:
            self.fault = f"the temporary folder could not be written to ({message['disk']!s:.80})"
        if "begin" in message:
            self._doing = str(message["begin"])
        if "flag" in message:
            self.flags = list(dict.fromkeys([*self.flags, str(message["flag"])[:300]]))[:MAX_FLAGS]
        if "cell" in message:
            outputs = _OUTPUTS.validate_python(message["report"])
            self.order.unplayed.remove(message["cell"])
            self.shown[message["cell"]] = outputs
        elif "report" in message:
            report = _REPORT.validate_python(message["report"])
            if not {outcome.stage for outcome in report.outcomes} <= STAGE_NAMES.keys():
                raise ValueError("no such stage")
            del self.order.exercises[report.name]
            self.reports.append(report)
            self.outside.update(map(str, message.get("outside", [])))


def _patience(doing: str | None, order: Order) -> float:
    """Seconds of silence after which a child is killed: a little more than its own limit."""
    if doing is None:
        return START_SECONDS
    if order.cell_seconds:
        return order.cell_seconds + GRACE_SECONDS
    patience = 1 if doing.partition(":")[0] in all_exercises() else CELL_PATIENCE
    return patience * time_limit() * WALL_FACTOR + GRACE_SECONDS


def _forward(stream: IO[bytes], lines: deque[bytes]) -> None:
    left = MAX_BYTES
    with suppress(OSError), stream:
        while line := stream.readline(left):
            left -= len(line)
            lines.append(line)
