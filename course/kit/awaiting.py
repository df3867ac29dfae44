"""Lets a plain loop use a tool that was written with `async def`."""

import asyncio
import inspect
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import Any


class _Runner:
    """One thread's event loop. It is kept, because a tool's client may be tied to it."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.helper = ThreadPoolExecutor(1)
        weakref.finalize(self, self.loop.close)


_own = threading.local()


def awaited(value: Any) -> Any:
    """The value, or what comes of it if it has to be awaited."""
    if not inspect.isawaitable(value):
        return value
    if not hasattr(_own, "runner"):
        _own.runner = _Runner()
    if asyncio._get_running_loop():
        # A notebook's thread already runs a loop, and a thread can run only one.
        return _own.runner.helper.submit(awaited, value).result()
    task = asyncio.ensure_future(value, loop=_own.runner.loop)
    try:
        return _own.runner.loop.run_until_complete(task)
    finally:
        task.cancel()
