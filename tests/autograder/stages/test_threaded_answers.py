"""The checks of `run_graph`, on answers that use or misuse threads in other ways."""

import json
import sys
import threading

import pytest

from autograder import grade
from autograder.stages.threads import Threads
from tests.notebooks import answer, edited, save, starter

MAP = "list(pool.map(work, jobs))"
TRY = "state, result = try_step(step, tools)"


def graded(*changes):
    """The report on an edited reference, which must leave no thread behind."""
    before = set(threading.enumerate())
    report = grade("run_graph", answer("run_graph", edited("run_graph", *changes)))
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()
    return report


ASYNCIO = """import asyncio
            async def together():
                loop = asyncio.get_running_loop()
                await asyncio.gather(*(loop.run_in_executor(pool, work, job) for job in jobs))
            asyncio.run(together())"""
POLLING = """import time
            futures = [pool.submit(work, job) for job in jobs]
            while not all(future.done() for future in futures):
                time.sleep(0.001)"""


@pytest.mark.parametrize(
    "change",
    [
        (MAP, ASYNCIO),
        (MAP, POLLING),
        (MAP, f"work(jobs[0]) if len(jobs) == 1 else {MAP}"),
        (TRY, f"import sys, time; time.sleep(60); print(step, file=sys.stderr); {TRY}"),
    ],
    ids=["asyncio", "polling", "no thread for one step", "a worker sleeps and prints"],
)
def test_any_way_to_overlap_passes(change, capfd):
    report = graded(*change)
    assert report.points == 3, str(report)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "line",
    [
        "while True: pass",
        "import threading; threading.Event().wait()",
        "import queue; queue.Queue().get()",
    ],
)
def test_a_worker_that_hangs_is_stopped_and_shown(line, impatient, capfd):
    report = graded(TRY, f"{line}\n            {TRY}")
    assert (report.points, report.failure.kind) == (0, "runaway")
    assert "something that never happens" in report.failure.cause
    assert line in report.failure.lines[-1]
    assert capfd.readouterr() == ("", "")


def test_an_answer_that_waits_on_a_queue_is_stopped(impatient):
    source = "def ask(chat, question):\n    import queue\n    queue.Queue().get()"
    assert grade("ask", answer("ask", source)).failure.kind == "runaway"


def test_a_saved_notebooks_imported_sleep_is_cut_short_in_a_worker(loopbook, tmp_path):
    source = "from time import sleep as pause\n" + edited("run_graph", TRY, f"pause(60); {TRY}")
    answers = {"schedule": edited("schedule"), "run_graph": source}
    result = loopbook(
        "check", save(starter("06_replanning", **answers), tmp_path / "a.ipynb"), "--json"
    )
    [notebook] = json.loads(result.stdout)["notebooks"]
    assert [exercise["points"] for exercise in notebook["exercises"]] == [3, 3, 0]


def test_a_worker_that_is_stopped_in_a_finalizer_stays_quiet(impatient, monkeypatch):
    monkeypatch.setattr(sys, "unraisablehook", (reported := []).append)
    slow = "type('Slow', (), {'__del__': lambda _: all(True for _ in iter(int, 1))})"
    assert graded(TRY, f"for _ in range(3): {slow}()\n            {TRY}").failure.kind == "runaway"
    assert reported == []


def test_a_stop_that_lands_just_after_the_check_stays_quiet(monkeypatch):
    monkeypatch.setattr(sys, "unraisablehook", (reported := []).append)
    close, landed = Threads.close, []

    class Late:
        def __del__(self):
            landed.append(True)
            raise SystemExit

    def close_late(threads):
        Late()
        close(threads)

    monkeypatch.setattr(Threads, "close", close_late)
    assert graded("for _ in range(1 + retries):", "while True:").points < 3
    assert landed and reported == []


def test_endless_retries_are_stopped():
    report = graded("for _ in range(1 + retries):", "while True:")
    happened = [outcome.failure.happened for outcome in report.outcomes if outcome.failure]
    assert "Your code kept running tools, and was stopped." in happened


def test_a_crash_in_a_worker_shows_its_line():
    report = graded(TRY, "state, result = try_step(step)")
    assert "try_step(step)" in report.failure.lines[-1]


def test_calling_the_reference_from_the_answers_thread_earns_nothing():
    borrow = "import solutions.replanning as s; return s.run_graph(plan, tools)"
    assert graded("progress = Progress(plan, on_state)", borrow).failure.kind == "reference"


def test_an_always_equal_result_earns_nothing():
    same = "type('Same', (), {'__eq__': lambda *_: True, '__hash__': None})()"
    fake = f"progress.states, progress.results = ({{1: {same}}} for _ in 'ab')\n    return progress"
    assert graded("return progress", fake).points == 0
