"""Has the official client visit a learner's server, inside the process that checks it."""

import asyncio
import logging
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, ClassVar, NoReturn, TypeVar
from unittest import mock
from weakref import WeakSet

from mcp import Client, MCPError
from mcp.server import MCPServer
from mcp.types import CallToolResult, Tool
from pydantic import ValidationError

from autograder.checking.expect import Mismatch, shown
from autograder.checking.rules import Rule
from autograder.checking.watchdog import OutOfTime, is_learners, no_collection, raise_in, wake
from course.support.json_data import Json
from course.world.mcp_servers.logs import fresh_logging

T = TypeVar("T")
THREAD_NAME = "MCP visit"
POLL_SECONDS = 0.01
PARTING_SECONDS = 2


class Visitor(logging.Handler):
    """Makes one connection for each question. From the SDK's log it learns of a tool's crash."""

    def __init__(self) -> None:
        super().__init__()
        self._crashes: list[BaseException] = []
        self._cancels: list[Callable[[], object]] = []
        self._before = set(threading.enumerate())

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and (error := record.exc_info[1]):
            self._crashes.append(error.__cause__ or error)

    def tools(self, server: MCPServer) -> list[Tool]:
        """What the server lists."""
        return self._visit(server, "auto", lambda client: client.list_tools()).tools

    def call(self, server: MCPServer, arguments: Json, mode: str = "auto") -> CallToolResult:
        """The result of `read_pdf`. A crash, which the SDK hides from its client, is raised."""
        result = self._visit(server, mode, lambda client: client.call_tool("read_pdf", arguments))
        if self._crashes:
            raise _readable(self._crashes.pop())
        return result

    def _visit(self, server: MCPServer, mode: str, ask: Callable[[Client], Awaitable[T]]) -> T:
        outcome: Future[T] = Future()

        async def visit() -> None:
            loop, task = asyncio.get_running_loop(), asyncio.current_task()
            assert task is not None
            self._cancels.append(lambda: loop.call_soon_threadsafe(task.cancel))
            async with Client(server, mode=mode) as client:
                try:
                    outcome.set_result(await ask(client))
                except MCPError as error:
                    outcome.set_exception(_protocol_error(error))

        def run() -> None:
            try:
                asyncio.run(visit())
            except BaseException as error:
                while isinstance(error, BaseExceptionGroup):
                    error = error.exceptions[0]
                if not outcome.done():
                    outcome.set_exception(error)

        # A kernel's own thread already runs an event loop.
        thread = threading.Thread(target=run, name=THREAD_NAME, daemon=True)
        thread.start()
        # In short waits, because the watchdog cannot interrupt a long one.
        while thread.is_alive():
            thread.join(POLL_SECONDS)
        return outcome.result(0)

    def leave(self) -> None:
        """Stop a tool that is still running. It is in a thread that the watchdog does not watch."""
        for cancel in self._cancels:
            with suppress(RuntimeError):
                cancel()
        deadline = time.monotonic() + PARTING_SECONDS
        # A thread that gets its exception a moment too late would report that on stderr.
        with mock.patch.object(threading, "excepthook", lambda _: None):
            while (threads := self._threads()) and time.monotonic() < deadline:
                for thread in threads:
                    _stop_learners_code(thread)
                threads[0].join(POLL_SECONDS)

    def _threads(self) -> list[threading.Thread]:
        ours = ("AnyIO worker thread", THREAD_NAME)
        return [t for t in threading.enumerate() if t.name in ours and t not in self._before]


class _ToolStopped(OutOfTime):
    """The interpreter builds it in the thread that it is aimed at, once it has landed there."""

    on_its_way: ClassVar[WeakSet[threading.Thread]] = WeakSet()

    def __init__(self) -> None:
        self.on_its_way.discard(threading.current_thread())


@no_collection()
def _stop_learners_code(thread: threading.Thread) -> None:
    # One at a time, or the first may end the tool just as a second is sent, which hits the SDK.
    if thread in _ToolStopped.on_its_way:
        wake(thread)
        return
    top = sys._current_frames().get(thread.ident or 0)
    if top and any(is_learners(frame) for frame, _ in traceback.walk_stack(top)):
        _ToolStopped.on_its_way.add(thread)
        raise_in(thread, _ToolStopped)


def _readable(crash: BaseException) -> BaseException:
    """The crash, unless it is the SDK's own refusal of what the tool returned."""
    frames = traceback.walk_tb(crash.__traceback__)
    if not isinstance(crash, ValidationError) or any(is_learners(frame) for frame, _ in frames):
        return crash
    value = crash.errors()[0]["input"]
    happened = f"What your tool returned does not fit its type hint: {shown(value)}."
    return Mismatch(happened, got=value)


def _protocol_error(error: MCPError) -> Mismatch:
    return Mismatch(
        f"The server answered with a protocol error, and not with a result: {error}\n"
        "A protocol error is for the host, and may never reach the model."
    )


def _run_too_soon(*_: Any, **__: Any) -> NoReturn:
    with Rule("Return the server, without running it"):
        raise Mismatch(
            "Your code called the server's run(), which would wait for a client for ever."
        )


@contextmanager
def visiting() -> Iterator[Visitor]:
    """A `Visitor`. No server can be run meanwhile, and logging is as before afterwards."""
    with ExitStack() as stack:
        visitor = Visitor()
        stack.enter_context(fresh_logging())
        stack.enter_context(mock.patch.object(MCPServer, "run", _run_too_soon))
        # asyncio would report a stop that comes just as the tool ends by itself.
        quiet = logging.NullHandler()
        for name, handler in ("mcp", visitor), ("pypdf", quiet), ("asyncio", quiet):
            logger = logging.getLogger(name)
            stack.enter_context(mock.patch.multiple(logger, handlers=[handler], propagate=False))
        stack.callback(visitor.leave)
        yield visitor
