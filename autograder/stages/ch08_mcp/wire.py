"""Puts a learner's client in front of `server.py`, and reads what passed between them."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest import mock

from autograder.checking.expect import Mismatch, expect
from autograder.checking.fixtures import Subject
from autograder.checking.guard import is_guarded
from autograder.checking.watchdog import OutOfTime, Stopped, time_limit
from course.support.json_data import Json
from course.support.text import clip

CHILD = Path(__file__).with_name("server.py")
SHOWN_LINES = 7
# Under `debug`, a silent client may only be standing at a breakpoint.
DEBUGGING_SECONDS = 600

# Why the server hung up: what the client did, and the likely cause.
_BREACHES = {
    "not_json": (
        "sent a line that is not one JSON object",
        "Use `json.dumps`, once and with no `indent`: a line break ends a message.",
    ),
    "no_version": ("sent a message with no version", 'Every message has `"jsonrpc": "2.0"`.'),
    "no_handshake": (
        "did not begin with initialize",
        'Shake hands in `__init__`: first `request("initialize", HELLO)`.',
    ),
    "bad_hello": ("sent initialize without saying who it is", "The params are `HELLO`."),
    "half_handshake": (
        "sent a request before the handshake was over",
        "After the response to `initialize`, send the notification `notifications/initialized`.",
    ),
    "notification_with_id": (
        "gave a notification an id",
        "A notification has no id and gets no response. Use `send` for it, not `request`.",
    ),
    "no_id": ("sent a request with no id", "Without an id it is a notification: nobody answers."),
    "reused_id": ("used an id twice", "Each request needs a new id. Count them on `self`."),
    "bad_params": ("sent params that are not an object", "Only the whole message becomes JSON."),
    "bad_cursor": (
        "sent a cursor that the server never gave",
        "A cursor means something only to the server. Send `nextCursor` back as it came.",
    ),
    "bad_call": (
        "sent a call without the tool's name or its arguments",
        'The params are `{"name": name, "arguments": arguments}`, and the arguments stay a dict.',
    ),
    "endless": (
        "kept asking, with no end in sight",
        'Is it the same page each time? Send `nextCursor` back as `{"cursor": ...}`, and stop at '
        "a page that has none.",
    ),
}


def listed(name: str, **more: object) -> Json:
    """A tool as a server lists it."""
    schema = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
    return {"name": name, "inputSchema": schema, **more}


class Wire:
    """One check's server. `word` is in each of its results and errors."""

    def __init__(self, folder: Path, word: str) -> None:
        self.word = word
        self.processes: list[subprocess.Popen[Any]] = []
        self._script, self._log = folder / "script.json", folder / "log.jsonl"

    @contextmanager
    def serving(self, subject: Subject, *pages: list[Json], **script: Any) -> Iterator[list[str]]:
        """The command for a server that lists these pages. A fault on the wire fails the block."""
        cursors = [None, *(f"{self.word}/{number}" for number in range(1, len(pages)))]
        patience = time_limit() if is_guarded() else DEBUGGING_SECONDS
        script |= {"word": self.word, "patience": patience, "pages": []}
        for tools, cursor, following in zip(
            pages or [[]], cursors, [*cursors[1:], None], strict=True
        ):
            result = {"tools": tools} | ({"nextCursor": following} if following else {})
            script["pages"].append({"cursor": cursor, "result": result})
        self._script.write_text(json.dumps(script), encoding="utf-8")
        self._log.touch()
        flags = ["-P"] if script.get("sdk") else ["-I", "-S"]
        try:
            yield [sys.executable, *flags, str(CHILD), str(self._script), str(self._log)]
        except (Exception, OutOfTime) as error:
            subject.given = self._transcript()
            if fault := self._fault(error):
                raise fault.with_traceback(error.__traceback__) from None
            raise
        subject.given = self._transcript()
        if fault := self._fault(None):
            raise fault

    def logged(self, kind: str) -> list[str]:
        """The server's log entries of one kind."""
        return [text for one, text in self._entries() if one == kind]

    def expect_ended(self, when: str, cause: str) -> None:
        """The client has started a server, and has seen it end."""
        expect(self.processes, "Your client started no server.", "Call `start_server(command)`.")
        # Not `poll`, whose answer would depend on who is faster.
        ended = all(process.returncode is not None for process in self.processes)
        expect(ended, f"{when}, and your client had not waited for the server to end.", cause)

    def _entries(self) -> list[list[str]]:
        *whole, _ = self._log.read_text(encoding="utf-8").split("\n")
        return [json.loads(line) for line in whole]

    def _transcript(self) -> str:
        lines = [
            f"{who}  {clip(line, 150)}"
            for who, text in self._entries()
            if who in ("client", "server")
            for line in text.splitlines()
        ]
        return "\n".join(["..."] * (len(lines) > SHOWN_LINES) + lines[-SHOWN_LINES:])

    def _fault(self, error: BaseException | None) -> BaseException | None:
        """What the server saw go wrong, which explains more than the error that followed it."""
        reason = "".join(self.logged("end"))
        if reason in _BREACHES:
            did, cause = _BREACHES[reason]
            return Mismatch(f"Your client {did}, so the server hung up.", cause)
        if reason == "silence":
            happened = (
                "Your client and the server each waited for the other, until the server quit."
            )
            return Stopped(happened, self._why_silent())
        if reason == "died" and isinstance(error, OutOfTime):
            return Stopped(
                "The server had ended, and your client went on reading until it was stopped.",
                'At the end of the output, `readline` gives `""` for ever. That is not a line to '
                "skip: raise `ConnectionError`.",
            )
        return None

    def _why_silent(self) -> str:
        heard = "".join(self.logged("client"))
        if self.logged("closed"):
            return "This server never leaves. Wait only for `timeout` seconds, and then `kill` it."
        if not heard:
            return "Nothing reached the server. What you write stays in a buffer until you `flush`."
        if not heard.endswith("\n"):
            return "The server is waiting for the end of the line. End each message with `\\n`."
        return (
            "Every request that reached the server has its response. Did you skip that response, "
            "wait for one to a notification, read past the line that you needed, or wait for the "
            "server to end before you closed its `stdin`?"
        )


@contextmanager
def opened_wire(word: str) -> Iterator[Wire]:
    """A `Wire`. Afterwards, every server started on it is gone, whatever the client did."""
    start = subprocess.Popen.__init__
    with tempfile.TemporaryDirectory(prefix="loopbook-") as folder:
        wire = Wire(Path(folder), word)

        def start_and_note(process: Any, args: Any, *more: Any, **options: Any) -> None:
            start(process, args, *more, **options)
            if Path(folder).name in str(args):
                wire.processes.append(process)

        try:
            with mock.patch.object(subprocess.Popen, "__init__", start_and_note):
                yield wire
        finally:
            for process in wire.processes:
                process.kill()
                process.wait()
                for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                    with suppress(OSError):
                        pipe.close()
