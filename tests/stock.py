"""Runs stock nbgrader in a process of its own, forked from one that has loaded it."""

import multiprocessing
import os
import runpy
import sys
import tempfile
from functools import partial
from pathlib import Path

from jupyter_client.provisioning import local_provisioner

from autograder.process import with_deep_stack
from tests.warm import kernel_server, start_kernel

_CONTEXT = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_CONTEXT.set_forkserver_preload(["nbgrader.apps", __name__])


def nbgrader(folder, *arguments, code=0):
    """Run `nbgrader ...` in a folder, expect an exit code, and return all that it printed."""
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        server = kernel_server() if sys.platform == "linux" else None
        order = (folder, arguments, dict(os.environ), log, server)
        process = _CONTEXT.Process(target=_run, args=order)
        process.start()
        process.join()
        printed = log.read_text(encoding="utf-8")
    assert process.exitcode == code, printed
    return printed


def _run(folder, arguments, environment, log, server):
    with log.open("wb") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    if server:
        local_provisioner.launch_kernel = partial(start_kernel, server=server)
    sys.argv[1:] = map(str, arguments)
    with_deep_stack(lambda: runpy.run_module("nbgrader", run_name="__main__"))
