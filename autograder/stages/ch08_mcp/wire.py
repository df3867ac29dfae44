"""Puts a learner's client in front of `server.py`, and reads what passed between them."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest import mock

from autograder.checking.expect import Mismatch, expect
from autograder.checking.fixtures import Subject
from autograder.checking.guard import is_guarded
from autograder.checking.rules import Cause, Rule, Wrote, lacks, rules_broken_by
from autograder.checking.watchdog import OutOfTime, Stopped, time_limit
from course.support.json_data import Json
from course.support.text import clip

CHILD = Path(__file__).with_name("server.py")
SHOWN_LINES = 9
POLL_SECONDS = 0.001
# Under `debug`, a silent client may only be standing at a breakpoint.
DEBUGGING_SECONDS = 600

SEND = Rule("`send` writes one message as one line")
REQUEST = Rule("`request` sends a request with an id that is new")
HANDSHAKE = Rule("does both steps of the handshake")
CALL = Rule("`call_tool` asks for `tools/call`")
PAGES = Rule("A list may come in pages ... While a result has a `nextCursor`")
ENDED = Rule("If the server's output ends before the response")
KILL = Rule("Leave no process behind. If `wait` raises")
FLUSH = Rule(
    SEND.words,
    Cause(
        "Your code never calls `flush`, so what it writes stays in a buffer.",
        Wrote(r"stdin\.write\(|file=.*stdin"),
        lacks(r"flush|bufsize|buffering|write_through"),
    ),
)

# Why the server hung up: what it saw the client do, and the rule that this breaks.
_BREACHES = {
    "not_json": ("sent a line that is not one JSON object", SEND),
    "no_version": ('sent a message without `"jsonrpc": "2.0"`', SEND),
    "no_handshake": ("did not begin with initialize", HANDSHAKE),
    "bad_hello": ("sent initialize with params that lack a key of `HELLO`", HANDSHAKE),
    "half_handshake": ("sent a request before `notifications/initialized`", HANDSHAKE),
    "notification_with_id": ("gave a notification an id, which only a request has", HANDSHAKE),
    "no_id": ("sent a request whose id is missing, or is no number or text", REQUEST),
    "reused_id": ("sent the same server an id for the second time", REQUEST),
    "bad_params": ("sent params that are not a JSON object", REQUEST),
    "bad_cursor": ("sent a cursor that the server never gave", PAGES),
    "bad_call": ("sent a call with no `name`, or with `arguments` that are no object", CALL),
}


def listed(name: str, **more: object) -> Json:
    """A tool as a server lists it."""
    schema = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
    return {"name": name, "inputSchema": schema, **more}


class Wire:
    """A check's server. `word` is in each of its results and errors, and `title` over its lines."""

    def __init__(self, folder: Path, word: str, title: str) -> None:
        self.word, self._title = word, title
        self._is_explained = False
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
            self._show(subject)
            self._raise_fault(error)
            raise
        self._show(subject)
        self._raise_fault(None)

    def logged(self, kind: str) -> list[str]:
        """The server's log entries of one kind."""
        return [text for one, text in self._entries() if one == kind]

    def messages(self, method: str) -> list[Json]:
        """What the script's server has read with this method."""
        read = map(_parsed, self.logged("read"))
        return [one for one in read if isinstance(one, dict) and one.get("method") == method]

    def await_message(self, method: str) -> Json:
        """A message that has been sent. If it never comes, the server's patience ends the wait."""
        while not (found := self.messages(method)):
            if self.logged("end") or all(one.poll() is not None for one in self.processes):
                self._is_explained = self.logged("end") == ["silence"]
                with FLUSH:
                    raise Stopped(f"send returned, but {method} never reached the server.")
            time.sleep(POLL_SECONDS)
        return found[0]

    @contextmanager
    def noting_waits(self) -> Iterator[list[float]]:
        """The timeout of each `wait` for the server that ran out within the block."""
        expired: list[float] = []
        wait = subprocess.Popen.wait

        def wait_and_note(process: Any, timeout: float | None = None) -> int:
            try:
                return wait(process, timeout)
            except subprocess.TimeoutExpired as error:
                if process in self.processes:
                    expired.append(error.timeout)
                raise

        with mock.patch.object(subprocess.Popen, "wait", wait_and_note):
            yield expired

    def expect_ended(self, when: str) -> None:
        """The client has started a server, and has seen it end."""
        with Rule("starts the server with `start_server`"):
            expect(self.processes, "Your client started no server.")
        # Not `poll`, whose answer would depend on who is faster.
        ended = all(process.returncode is not None for process in self.processes)
        expect(ended, f"{when}, and your client had not waited until the server ended.")

    def _entries(self) -> list[list[str]]:
        *whole, _ = self._log.read_text(encoding="utf-8").split("\n")
        return [json.loads(line) for line in whole]

    def _show(self, subject: Subject) -> None:
        """Have the report show the last lines. With a title, they go above another wire's."""
        lines = [
            f"{who}  {clip(line, 150)}"
            for who, text in self._entries()
            if who in ("client", "server")
            for line in text.splitlines()
        ]
        lines = ["..."] * (len(lines) > SHOWN_LINES) + lines[-SHOWN_LINES:]
        if self._title:
            subject.given = ""
            subject.setting = "\n".join([self._title, *lines, subject.setting]).strip()
        else:
            subject.given = "\n".join(lines)

    def _raise_fault(self, error: BaseException | None) -> None:
        """Raise what the server saw go wrong, which says more than the error that followed it."""
        found = None if self._is_explained else self._fault(error)
        if not found:
            return
        fault, rule = found
        held = [*filter(None, [rule]), *(rules_broken_by(error) if error else [])]
        with ExitStack() as stack:
            for one in reversed(held):
                stack.enter_context(one)
            raise fault.with_traceback(error.__traceback__ if error else None) from None

    def _fault(self, error: BaseException | None) -> tuple[BaseException, Rule | None] | None:
        reason, read = "".join(self.logged("end")), self.logged("read")
        if reason in _BREACHES:
            did, rule = _BREACHES[reason]
            more = _not_json(read[-1]) if reason == "not_json" else ""
            return Mismatch(f"Your client {did}, so the server hung up.{more}"), rule
        if reason == "endless":
            return _endless([_parsed(line) for line in read])
        if reason == "silence":
            return self._silence()
        if reason == "died" and isinstance(error, OutOfTime):
            return Stopped(
                "The server had ended, and your client ran on until it was stopped."
            ), ENDED
        return None

    def _silence(self) -> tuple[BaseException, Rule | None]:
        heard = "".join(self.logged("client"))
        if self.logged("closed"):
            happened = (
                "The server's input had ended, but it stayed, and your client did not kill it"
            )
            return Stopped(f"{happened} in time."), KILL
        if not heard:
            return Stopped("Nothing reached the server, so it gave up waiting."), FLUSH
        if not heard.endswith("\n"):
            happened = "The server got a message with no line break at its end"
            return Stopped(f"{happened}, and gave up waiting for the rest of the line."), SEND
        last = _parsed(heard.strip().rpartition("\n")[2])
        what = "The last line that reached the server was no request or notification."
        if isinstance(last, dict) and "method" in last:
            what = f"The last message that reached the server was {last['method']}"
            what += (
                ", which it answered."
                if "id" in last
                else ", a notification, which gets no response."
            )
        return Stopped(f"{what} Then its input stayed open and silent, until it gave up."), None


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None


def _not_json(line: str) -> str:
    """What such a line is, where the line itself shows that."""
    if line.strip() == "{":
        return " The line is `{` alone: the JSON has line breaks in it, and each ends a message."
    if line.startswith("{'"):
        return " The line has single quotes, as Python prints a dict. JSON has double quotes."
    if isinstance(text := _parsed(line), str) and isinstance(_parsed(text), dict):
        return " The line is a JSON text with JSON inside it: the message was encoded twice."
    return ""


def _endless(read: list[Any]) -> tuple[BaseException, Rule | None]:
    happened = f"Your client sent {len(read)} messages and went on, so the server hung up."
    last = [one for one in read[-2:] if isinstance(one, dict) and one.get("method") == "tools/list"]
    if len(last) < 2:
        return Mismatch(happened), None
    cursors = [(one.get("params") or {}).get("cursor") for one in last]
    if cursors[0] == cursors[1]:
        sent = "no `cursor`" if cursors[0] is None else f"the cursor {cursors[0]!r}"
        happened += f" The last two asked for the same page, with {sent}."
    return Mismatch(happened), PAGES


@contextmanager
def opened_wire(word: str, title: str = "") -> Iterator[Wire]:
    """A `Wire`. Afterwards, every server started on it is gone, whatever the client did."""
    start = subprocess.Popen.__init__
    with tempfile.TemporaryDirectory(prefix="loopbook-") as folder:
        wire = Wire(Path(folder), word, title)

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
