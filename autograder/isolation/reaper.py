"""The parent of one job's children, on Linux. It forks one for each order, and kills all it began.

Over its leash it gets its settings, and answers with the gaps in its sandbox. Then, for each child,
it gets a socket and later a byte, and answers with a byte once the child is gone. It never sees
anyone's work: the launcher and the child talk over that socket. If the leash closes, on purpose or
because the grader died, it kills the child too.
"""

import json
import os
import signal
import socket
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil

from autograder.catalogue import Chapter, chapters
from autograder.checking.fixtures import Tokens
from autograder.diagnosis.grading import grade
from autograder.isolation.child import serve
from autograder.isolation.order import Order
from autograder.isolation.sandbox import linux
from autograder.isolation.sandbox.confinement import Confinement
from autograder.isolation.tampering import TamperCheck
from autograder.notebooks.program import typed_references
from autograder.notebooks.reader import read_notebook
from autograder.notebooks.script import script_of


def reap(leash: socket.socket) -> NoReturn:
    """Serve the launcher at the other end, in a process that was forked for this."""
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        leash.set_inheritable(False)
        with leash.makefile("rb") as stream:
            settings = json.loads(stream.readline())
        confinement = Confinement(list(map(Path, settings["private"]))) if settings else None
        if settings and (chapter := chapters().get(settings["chapter"])):
            _rehearse(chapter)
        tampering = TamperCheck()
        # A process that leaves its parent and its group still ends up as this one's child.
        linux.prctl(linux.SET_CHILD_SUBREAPER, 1)
        leash.sendall(json.dumps(confinement.gaps if confinement else []).encode() + b"\n")
        while channels := socket.recv_fds(leash, 1, 1)[1]:
            if (child := os.fork()) == 0:
                leash.close()
                _be_child(channels[0], confinement, tampering)
            os.close(channels[0])
            try:
                leash.recv(1)
            finally:
                _kill_all(child)
            leash.sendall(b".")
    except (ConnectionError, json.JSONDecodeError):
        # The launcher went away before, or in the middle of, a message.
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _rehearse(chapter: Chapter) -> None:
    """Load and collect all that grading this chapter will need, by grading its references."""
    namespace = typed_references(chapter)
    for exercise in chapter.exercises:
        grade(exercise.name, namespace[exercise.name])
    script_of(read_notebook(chapter.starter_file), [])
    Tokens.forget()
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join(1)


def _be_child(channel: int, confinement: Confinement | None, tampering: TamperCheck) -> NoReturn:
    os.setsid()
    os.set_inheritable(channel, False)
    order = Order.read(os.fdopen(channel, "rb", closefd=False))
    if confinement:
        confinement.apply(Path(order.scratch))
    linux.prctl(linux.SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    covers = [confinement.is_temporary] if confinement else []
    serve(order, os.fdopen(channel, "wb"), tampering, *covers)


def _kill_all(child: int) -> None:
    for kill in (os.killpg, os.kill):
        with suppress(ProcessLookupError):
            kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for process in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        process.kill()
