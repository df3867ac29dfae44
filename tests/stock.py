"""Runs stock nbgrader in a process of its own, forked from one that has loaded it."""

import multiprocessing
import os
import runpy
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_CONTEXT.set_forkserver_preload(["nbgrader.apps"])


def nbgrader(folder, *arguments, code=0):
    """Run `nbgrader ...` in a folder, expect an exit code, and return all that it printed."""
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        process = _CONTEXT.Process(target=_run, args=(folder, arguments, dict(os.environ), log))
        process.start()
        process.join()
        printed = log.read_text(encoding="utf-8")
    assert process.exitcode == code, printed
    return printed


def _run(folder, arguments, environment, log):
    with log.open("wb") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = map(str, arguments)
    runpy.run_module("nbgrader", run_name="__main__")
