"""The process in which a saved notebook is graded. `supervisor` tells it what to do.

It reads an `Order` as one line of JSON, and answers with a line for each of these:
`{"begin": what}` before a statement or a check, `{"report": ..., "outside": files}` after an
exercise, `{"cell": number, "report": outputs}` after a cell that is played, `{"flag": text}`, and
last `{"end": why}` or `{"error": text}`. The first line is its `{"pid": number}`, and any line may
also have what `strain.Strain` has noticed since the one before.
"""

import gc
import json
import mmap
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, NoReturn

from autograder.catalogue import Exercise, all_chapters
from autograder.checking.fixtures import Tokens
from autograder.checking.watchdog import TIME_LIMIT, Stopped
from autograder.diagnosis.stops import FATAL
from autograder.isolation.interpreter import Interpreter
from autograder.isolation.order import Order
from autograder.isolation.outside import OutsideFiles
from autograder.isolation.overlay import Overlay
from autograder.isolation.strain import Strain
from autograder.isolation.tampering import TamperCheck
from autograder.notebooks.cells import Cell
from autograder.notebooks.flags import flags_in
from autograder.notebooks.program import learners_code
from autograder.notebooks.reader import SavedNotebook
from autograder.notebooks.script import script_of

# With less memory than this left to take, the next answer could fail for no fault of its own.
HEADROOM = 128 * 1024 * 1024

# Taken now, because the guard swaps it while the learner's code runs.
_exit = os._exit


def serve(
    order: Order,
    channel: IO[bytes],
    tampering: TamperCheck,
    covers: Callable[[Path], bool] = lambda path: True,
) -> NoReturn:
    """Carry out the order, and end this process without waiting for the learner's threads.

    `covers` says at which places outside the scratch folder a write goes to a private copy.
    """

    strain = Strain(order.scratch, order.seconds)

    def send(**message: object) -> None:
        channel.write(json.dumps(message | strain.noticed("report" in message)).encode() + b"\n")
        channel.flush()

    def leave(**message: object) -> NoReturn:
        send(**message)
        _exit(0)

    def check_memory() -> None:
        try:
            mmap.mmap(-1, HEADROOM).close()
        except (OSError, MemoryError):
            leave(end="memory")

    def announce(what: str) -> None:
        check_memory()
        send(begin=what)
        if what in order.fatal:
            raise Stopped(FATAL[order.fatal[what]])

    def check_tampering() -> None:
        check_memory()
        if changed := tampering.undo():
            send(flag=f"Its code changed the grader as it ran: {', '.join(changed[:3])}.")

    try:
        send(pid=os.getpid())
        # Collections then leave the grader's objects alone, and so copy none of a parent's pages.
        gc.freeze()
        gc.enable()
        _silence()
        cells = _unpack(order)
        Overlay(Path(order.scratch), covers).apply()
        if order.unplayed:
            from autograder.isolation.playback import Playback

            shell = Playback.instance()
            for cell in cells:
                outputs = shell.play(cell, order.cell_seconds, announce)
                if cell.number in order.unplayed:
                    send(cell=cell.number, report=outputs)
            leave(end="done")
        notebook = SavedNotebook(Path(order.folder), all_chapters()[order.chapter], cells, {})
        outside = _outside_files(order, notebook)
        # That was no doing of the learner's.
        tampering.undo()
        pieces = learners_code(notebook)
        for flag in flags_in(pieces):
            send(flag=flag)
        interpreter = Interpreter(notebook.chapter, script_of(notebook, pieces), announce)
        for report in interpreter.reports(_exercises(order), check_tampering):
            check_tampering()
            send(report=asdict(report), outside=outside())
            if report.ran_away:
                # It may have left threads spinning, so the other exercises get a fresh process.
                leave(end="spent")
        leave(end="done")
    except BaseException as error:
        with suppress(BaseException):
            if isinstance(error, MemoryError):
                leave(end="memory")
            check_tampering()
            send(error=f"{type(error).__name__}: {error}"[:500])
    _exit(1)


def _silence() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)


def _unpack(order: Order) -> list[Cell]:
    os.chdir(order.folder)
    os.environ["TMPDIR"] = tempfile.tempdir = order.scratch
    sys.dont_write_bytecode = True
    Tokens.class_seed = order.seed
    os.environ[TIME_LIMIT] = str(order.seconds)
    return [Cell(number, raw) for number, raw in order.cells]


def _outside_files(order: Order, notebook: SavedNotebook) -> Callable[[], list[str]]:
    """A class's scratch folder is all that was handed in, so it has nothing around it to use."""
    if order.folder == order.scratch:
        return list
    code = "\n".join(cell.source for cell in notebook.cells)
    return OutsideFiles(Path(order.folder), Path(order.scratch), code).found


def _exercises(order: Order) -> list[Exercise]:
    return [
        replace(one, checks=Path(file))
        if (file := order.exercises[one.name])
        else one.without(order.waived.get(one.name, ()))
        for one in all_chapters()[order.chapter].checked
        if one.name in order.exercises
    ]
