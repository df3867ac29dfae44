"""Lets a plain loop use a tool that was written with `async def`."""

import asyncio
import inspect
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from typing import Any


def awaited(value: Any) -> Any:
    """The value, or what comes of it if it has to be awaited."""
    if not inspect.isawaitable(value):
        return value
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # A notebook's thread already runs a loop, and a thread can run only one.
        pool = ThreadPoolExecutor(1)
        try:
            return pool.submit(asyncio.run, _result(value)).result()
        finally:
            pool.shutdown(wait=False)
    return asyncio.run(_result(value))


async def _result(value: Awaitable[Any]) -> Any:
    return await value
