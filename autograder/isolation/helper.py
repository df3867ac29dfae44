"""The program that the launcher starts: `python -m autograder.isolation.helper MODE [SCRATCH]`.

It loads the grader. With the mode `once`, it then serves one order on its standard streams. With
`fork`, its standard input is a socket, and it forks a reaper for each leash that arrives there.
"""

import gc
import os
import shutil
import signal
import socket
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from autograder.process import with_deep_stack


def main(mode: str, scratch: str = "") -> NoReturn:
    """Serve the launcher until it lets go."""
    load()
    if mode == "once":
        _serve_once()
    try:
        _fork_reapers()
    finally:
        with suppress(ChildProcessError):
            os.wait()
        # The launcher removes it too, unless it was killed.
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def load() -> None:
    """Import all that a notebook's first cell does."""
    # Loading makes many objects and little garbage, so looking for that would only cost time.
    gc.disable()
    for package in map(import_module, ("course", "autograder")):
        for name in package.__all__:
            getattr(package, name)


def _serve_once() -> NoReturn:
    from autograder.isolation.child import serve
    from autograder.isolation.order import Order
    from autograder.isolation.tampering import TamperCheck

    # Taken now, because the child and its guard will swap both.
    leash, leave = os.dup(0), os._exit

    def end_with_launcher() -> None:
        os.read(leash, 1)
        leave(1)

    order = Order.read(sys.stdin.buffer)
    threading.Thread(target=end_with_launcher, daemon=True).start()
    serve(order, os.fdopen(os.dup(1), "wb"), TamperCheck())


def _fork_reapers() -> None:
    from autograder.isolation.reaper import reap

    control = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with suppress(ConnectionError):
        while leashes := socket.recv_fds(control, 1, 1)[1]:
            with socket.socket(fileno=leashes[0]) as leash:
                if os.fork() == 0:
                    control.close()
                    reap(leash)


if __name__ == "__main__":
    with_deep_stack(lambda: main(*sys.argv[1:]))
