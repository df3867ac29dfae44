"""Forks the grader's helper from a process that has loaded it, which saves a test two seconds.

That process is started as a helper is, once for the sandbox and once without. A test that is about
the helper's own start, life or death takes the fixture `cold`, and gets the real one.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

from autograder.catalogue import CHECKOUT

_lock = threading.Lock()
_servers = {}


class Forked:
    """As much of a `Popen` as the launcher uses."""

    def __init__(self, pid, lifeline):
        self.pid, self._lifeline = pid, lifeline

    def poll(self):
        return None if psutil.pid_exists(self.pid) else 0

    def kill(self):
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)

    def wait(self):
        with self._lifeline:
            self._lifeline.recv(1)


def start_helper(launcher):
    """In the place of `Launcher._start_forking_helper`."""
    sandbox = launcher._sandbox
    environment = sandbox.environment if sandbox else dict(os.environ)
    order = {"environment": environment, "scratch": str(sandbox.root) if sandbox else ""}
    (control, theirs), (lifeline, held) = socket.socketpair(), socket.socketpair()
    with _lock, theirs, held:
        server = _servers.get(bool(sandbox)) or _start_server(bool(sandbox), environment)
        message = json.dumps(order | {"folder": order["scratch"] or os.getcwd()})  # noqa: PTH109
        socket.send_fds(server, [message.encode()], [theirs.fileno(), held.fileno()])
        return Forked(int(server.recv(20)), lifeline), control


def _start_server(is_sandboxed, environment):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    # A test's own settings and folders reach only the helper that is forked for it.
    lasting = {
        k: v for k, v in environment.items() if not k.startswith(("LOOPBOOK_", "TMP", "TEMP"))
    }
    with theirs:
        command = [sys.executable, "-P", CHECKOUT / "tests" / "warm.py"]
        process = subprocess.Popen(
            command, stdin=theirs, env=lasting, cwd="/", start_new_session=True
        )
    _servers[is_sandboxed], _servers[process] = ours, process
    return ours


def _serve():
    import tempfile

    from autograder.catalogue import chapters
    from autograder.isolation import helper, reaper

    helper.load()
    reaper._rehearse(chapters()["01_loop"])
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    server = socket.socket(fileno=os.dup(0))
    while (received := socket.recv_fds(server, 1 << 20, 2))[0]:
        order, (control, held) = json.loads(received[0]), received[1]
        if (pid := os.fork()) == 0:
            server.close()
            os.setsid()
            os.dup2(control, 0)
            os.close(control)
            # The launcher waits for the helper alone, and not for what that forks.
            open_ones = [held]
            os.register_at_fork(after_in_child=lambda ones=open_ones: ones and os.close(ones.pop()))
            os.chdir(order["folder"])
            os.environ.clear()
            os.environ.update(order["environment"])
            tempfile.tempdir = None
            helper.main("fork", order["scratch"])
        os.close(control)
        os.close(held)
        server.send(str(pid).encode())


if __name__ == "__main__":
    _serve()
