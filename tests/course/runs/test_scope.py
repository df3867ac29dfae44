"""Which trace an event reaches, from which thread."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool
from unittest import mock

import pytest

from course import Tool, Toolbox, Trace, call, make_tasks, scripted, simulated, task_tools
from solutions.evaluation import evaluate
from solutions.loop import run_agent

mark = Tool("mark", "", {"properties": {"text": {"type": "string"}}}, lambda text: text)


def marks(trace):
    return sorted(run.result for run in trace.tool_runs)


def in_a_thread(action, *arguments):
    thread = threading.Thread(target=action, args=arguments)
    thread.start()
    thread.join()


def test_two_threads_each_keep_their_own_and_that_of_their_pools():
    together = threading.Barrier(2)

    def work(name):
        with Trace() as trace:
            together.wait(30)
            mark(name)
            in_a_thread(mark, f"{name} thread")
            shared.submit(mark, f"{name} shared").result()
            with ThreadPool(1) as pool:
                pool.map(mark, [f"{name} own"])
            together.wait(30)
        return trace

    with ThreadPoolExecutor(1) as shared, ThreadPoolExecutor(2) as pool, Trace() as outer:
        traces = list(pool.map(work, "ab"))
    for name, trace in zip("ab", traces, strict=True):
        assert marks(trace) == [name, f"{name} own", f"{name} shared", f"{name} thread"]
    assert len(outer.events) == 8


def test_a_thread_outside_a_trace_adds_nothing_to_it():
    opened, done, trace = threading.Event(), threading.Event(), Trace()

    def hold():
        with trace:
            opened.set()
            done.wait(30)

    (holder := threading.Thread(target=hold)).start()
    opened.wait(30)
    mark("main")
    in_a_thread(mark, "other")
    done.set()
    holder.join()
    assert trace.events == []


def test_a_worker_that_is_older_than_the_trace_is_seen():
    with Trace():
        pool = ThreadPool(1)
    with pool, ThreadPool(1) as other, Trace() as trace:
        pool.map(mark, ["from an ended trace"])
        other.map(mark, ["from none"])
    assert len(trace.events) == 2


def test_two_tasks_each_keep_their_own():
    async def work(name):
        with Trace() as trace:
            await asyncio.sleep(0)
            await asyncio.to_thread(mark, name)
        return marks(trace)

    async def both():
        return await asyncio.gather(work("a"), work("b"))

    assert asyncio.run(both()) == [["a"], ["b"]]


def test_parallel_evaluations_count_as_serial_ones_do():
    def costs(task):
        trials = evaluate(run_agent, simulated(), [task], task_tools(), trials=2)
        return [(one.calls, one.tokens) for one in trials]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(costs, make_tasks()[:8])) == list(map(costs, make_tasks()[:8]))


def test_threads_are_as_they_were_afterwards_whoever_else_patched_them():
    start, submit = threading.Thread.start, ThreadPoolExecutor.submit
    other = mock.patch.object(threading.Thread, "start", lambda thread: start(thread))
    with Trace():
        other.start()
    other.stop()
    with Trace():
        pass
    assert (threading.Thread.start, ThreadPoolExecutor.submit) == (start, submit)


async def look(city: str) -> str:
    await asyncio.sleep(0)
    return {"Oslo": "4 C"}[city]


@pytest.mark.parametrize("in_a_loop", [False, True])
def test_an_async_tool_is_run(in_a_loop):
    def run():
        chat = scripted([call("look", city="Oslo"), call("look", city="Rome")], "Cold.")
        with Trace() as trace:
            run_agent(chat, "Go.", Toolbox([look]))
        return [message["content"] for message in trace.model_calls[1].messages[-2:]]

    async def inside():
        return run()

    assert (asyncio.run(inside()) if in_a_loop else run()) == ["4 C", "Error: 'Rome'"]


def test_async_tools_share_one_loop():
    async def loop() -> int:
        return asyncio.get_running_loop()

    tool = Toolbox([loop])["loop"]
    assert tool() is tool() and not tool().is_closed()


def test_an_async_generator_is_refused():
    async def tick():
        yield 1

    with pytest.raises(TypeError, match="must return"):
        Toolbox([tick])
