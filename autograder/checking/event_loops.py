"""Lets an answer run an event loop in a kernel, whose thread is already running one."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from threading import get_ident

from autograder.process import swapped

OWN_LOOP = (
    "runs an event loop of its own, as `asyncio.run` does. A check or a script allows that, but a "
    "notebook's cell already has one running, so a demo would raise RuntimeError. A thread can "
    "have its own: `ThreadPoolExecutor().submit(asyncio.run, work()).result()`."
)

# How often guarded code has begun a loop where a cell could not have.
loops_begun = 0


@contextmanager
def loop_aside() -> Iterator[None]:
    """Meanwhile this thread has no running loop, as in a program."""
    kernels, thread = asyncio._get_running_loop(), get_ident()
    if kernels is None:
        yield
        return
    set_running = asyncio._set_running_loop

    def counting(loop: asyncio.AbstractEventLoop | None) -> None:
        global loops_begun
        loops_begun += loop is not None and get_ident() == thread
        set_running(loop)

    spare, task = asyncio.new_event_loop(), asyncio.current_task()
    try:
        # From Python 3.14 on, the running task is the thread's, and would bar any other.
        if task:
            asyncio._leave_task(kernels, task)
        set_running(None)
        asyncio.set_event_loop(spare)
        # With nest_asyncio in place, a cell allows it too.
        is_nested = hasattr(kernels, "_nest_patched")
        with swapped(vars(asyncio.events), {} if is_nested else {"_set_running_loop": counting}):
            yield
    finally:
        if not spare.is_running():
            spare.close()
        asyncio.set_event_loop(kernels)
        set_running(kernels)
        if task:
            asyncio._enter_task(kernels, task)
