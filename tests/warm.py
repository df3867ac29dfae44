"""Forks the grader's helper, and kernels, from processes that have loaded them.

That saves a test two seconds for a helper, and one for a kernel. Each such process is started as
the real one is. A test that is about the real one's start, life or death takes the fixture `cold`.
The kernels of the tests in a browser are always cold, since JupyterLab starts those.
"""

import gc
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache

import psutil

from autograder.process import with_deep_stack

_RUN_THIS = f"import runpy, sys; del sys.path[0]; runpy.run_path({__file__!r}, None, '__main__')"
_lock = threading.Lock()
_servers = {}


class Forked:
    """As much of a `Popen` as the launcher and Jupyter use."""

    stdin = stdout = stderr = None

    def __init__(self, server, order, streams):
        self._lifeline, held = socket.socketpair()
        with held:
            socket.send_fds(server, [json.dumps(order).encode()], [held.fileno(), *streams])
        self.pid = int(self._lifeline.recv(20))

    def poll(self):
        return None if psutil.pid_exists(self.pid) else 0

    def send_signal(self, number):
        with suppress(ProcessLookupError):
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def wait(self):
        with self._lifeline:
            self._lifeline.recv(1)


def start_helper(launcher):
    """In the place of `Launcher._start_forking_helper`."""
    sandbox = launcher._sandbox
    environment = sandbox.environment if sandbox else dict(os.environ)
    scratch = str(sandbox.root) if sandbox else ""
    order = {"environment": environment, "folder": scratch or os.getcwd(), "arguments": [scratch]}  # noqa: PTH109
    control, theirs = socket.socketpair()
    with theirs:
        server = _server("sandboxed helper" if sandbox else "helper", environment)
        return Forked(server, order, [theirs.fileno()]), control


def kernel_server():
    """The socket to the process that forks kernels."""
    return _server("kernel", os.environ)


def start_kernel(command, stdout=None, stderr=None, env=None, cwd=None, server=None, **_):
    """In the place of jupyter_client's `launch_kernel`."""
    assert command[1:3] == ["-m", "ipykernel_launcher"], command
    environment = {**(env or os.environ), "JPY_PARENT_PID": str(os.getpid())}
    folder = os.path.abspath(cwd or ".")  # noqa: PTH100
    order = {"environment": environment, "folder": folder, "arguments": command[3:]}
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        streams = [
            nothing.fileno(),
            stdout.fileno() if stdout else 1,
            stderr.fileno() if stderr else 2,
        ]
        return Forked(server or kernel_server(), order, streams)


def _server(kind, environment):
    with _lock:
        if kind not in _servers:
            ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            # A test's own settings and folders reach only the process that is forked for it.
            passing = ("LOOPBOOK_", "TMP", "TEMP")
            lasting = {k: v for k, v in environment.items() if not k.startswith(passing)}
            # Not with -P, under which IPython keeps a notebook's folder off the path.
            command = [sys.executable, "-c", _RUN_THIS, kind]
            with theirs:
                process = subprocess.Popen(
                    command, stdin=theirs, env=lasting, cwd="/", start_new_session=True
                )
            _servers[kind] = ours, process
        return _servers[kind][0]


def _load_helper():
    from autograder.catalogue import chapters
    from autograder.isolation import helper, reaper

    helper.load()
    # Most tests grade this chapter, and their reapers need not rehearse it again.
    reaper._rehearse = cache(reaper._rehearse)
    reaper._rehearse(chapters()["01_loop"])
    return lambda scratch: helper.main("fork", scratch)


def _load_kernel():
    from ipykernel.kernelapp import IPKernelApp

    from autograder.checking import suite
    from autograder.isolation import helper

    helper.load()
    suite._warm_up()

    def be_kernel(*arguments):
        gc.freeze()
        gc.enable()
        sys.argv[1:] = arguments
        IPKernelApp.launch_instance()

    return be_kernel


def _serve(main):
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    server = socket.socket(fileno=os.dup(0))
    while (received := socket.recv_fds(server, 1 << 20, 4))[0]:
        if os.fork() == 0:
            server.close()
            order = json.loads(received[0])
            _become(order, *received[1])
            main(*order["arguments"])
            sys.exit()
        for one in received[1]:
            os.close(one)


def _become(order, lifeline, *streams):
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.write(lifeline, str(os.getpid()).encode())
    # The test waits for this process alone, and not for what that starts.
    os.set_inheritable(lifeline, False)
    held = [lifeline]
    os.register_at_fork(after_in_child=lambda: held and os.close(held.pop()))
    os.chdir(order["folder"])
    os.environ.clear()
    os.environ.update(order["environment"])
    tempfile.tempdir = None


if __name__ == "__main__":
    with_deep_stack(lambda: _serve(_load_kernel() if sys.argv[1] == "kernel" else _load_helper()))
