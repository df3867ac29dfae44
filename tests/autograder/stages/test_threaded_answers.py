"""The checks of chapter 06, on answers that use or misuse threads, or take an open point."""

import gc
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from autograder import grade
from autograder.stages.threads import PATIENT, Meeting, Threads, watched_threads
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


def test_workers_may_end_when_their_queue_times_out(impatient):
    workers = """import queue
            waiting = queue.Queue()
            def drain(_):
                try:
                    while True:
                        work(waiting.get(timeout=0.05))
                except queue.Empty:
                    pass
            for job in jobs:
                waiting.put(job)
            list(pool.map(drain, range(min(max_workers, len(jobs)))))"""
    report = graded(MAP, workers)
    assert report.points == 3, str(report)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("schedule", "waves.append(wave)", "waves.append(tuple(wave))"),
        ("run_replanning", "(decision.reason,", '(decision.reason or "Aborted.",'),
        (
            "run_replanning",
            "except ValueError as error:",
            "except ValueError as error:\n                del messages[2:]",
        ),
    ],
    ids=["a wave as a tuple", "a text for no reason", "only the last bad decision is kept"],
)
def test_an_open_point_costs_nothing(name, old, new):
    report = grade(name, answer(name, edited(name, old, new)))
    assert report.points == 3, str(report)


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
    assert ("did not finish in time" in report.failure.happened, report.failure.cause) == (True, "")
    assert any(line in shown.code for shown in report.failure.lines)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("interval", [1e-6, 0.005, 0.1])
def test_a_closure_that_binds_late_fails_however_threads_take_turns(interval):
    late = """futures = []
            for job in jobs:
                futures.append(pool.submit(lambda: work(job)))
                import time; time.sleep(0.001)
            [future.result() for future in futures]"""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(interval)
    try:
        report = graded(MAP, late)
    finally:
        sys.setswitchinterval(usual)
    assert report.points == 0
    assert "by then the loop has moved on" in report.failure.cause


@pytest.mark.parametrize(
    "serial",
    [
        "list(map(work, jobs))",
        "[pool.submit(work(job)) for job in jobs]",
        "[pool.submit(work, job).result() for job in jobs]",
        "import threading; [(t := threading.Thread(target=work, args=[job])).start() or t.join() "
        "for job in jobs]",
    ],
)
def test_a_meeting_that_nobody_else_can_reach_ends_without_its_patience(serial, monkeypatch):
    pass_turn = Meeting.pass_turn

    def pass_brief_turns_only(meeting, worth):
        pass_turn(meeting, worth * (worth > 1 or meeting._patience < PATIENT))

    monkeypatch.setattr(Meeting, "pass_turn", pass_brief_turns_only)
    # Nor may a pool that another test has left open stand in the way.
    monkeypatch.setattr("autograder.stages.threads._may_work", lambda frame: False)
    assert "started 1 step, and then waited" in graded(MAP, serial).failure.happened


@pytest.mark.parametrize("is_older", [False, True], ids=["its own pool", "an older pool"])
def test_a_meeting_waits_for_a_thread_that_is_only_slow(is_older):
    with ThreadPoolExecutor(1) as pool, watched_threads() as threads:
        if is_older:
            pool.submit(int).result()
        meeting = threads.meeting(2, 100 * PATIENT)

        def come_late():
            threading.Event().wait(0.1)
            meeting.attend()

        threads.run(lambda: (pool.submit(come_late), meeting.attend()), {})
    assert meeting.present == 2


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


def test_a_stop_leaves_no_thread_half_started(monkeypatch):
    bootstrap = threading.Thread._bootstrap

    def slowly(thread):
        # Python looks this up when it has listed the thread, and has not yet started it.
        if thread.name.endswith("_1"):
            threading.Event().wait(0.1)
        return bootstrap.__get__(thread)

    monkeypatch.setattr(threading.Thread, "_bootstrap", property(slowly))
    assert graded("for _ in range(1 + retries):", "while True:").points < 3
    assert all(thread.ident for thread in threading.enumerate())


def test_a_worker_that_is_between_two_jobs_at_the_end_is_stopped(monkeypatch):
    namespace, is_over = {"__name__": "__main__"}, threading.Event()
    exec("def spin():\n    while not done: pass", namespace)
    namespace["done"], join = False, threading.Thread.join

    def let_on(thread, timeout=None):
        is_over.set()
        join(thread, 0.2)

    with ThreadPoolExecutor(1) as pool:
        with watched_threads() as threads:
            jobs = threads.run(lambda: [*map(pool.submit, (is_over.wait, namespace["spin"]))], {})
            monkeypatch.setattr(threading.Thread, "join", let_on)
        try:
            assert isinstance(jobs[1].exception(5), SystemExit)
        finally:
            namespace["done"] = True


def test_no_garbage_is_collected_while_other_threads_are_looked_at(monkeypatch):
    frames, collecting = sys._current_frames, set()
    monkeypatch.setattr(sys, "_current_frames", lambda: collecting.add(gc.isenabled()) or frames())
    assert graded().points == 3
    assert (collecting, gc.isenabled()) == ({False}, True)


def test_workers_that_nobody_waits_for_are_seen_out(caplog):
    pool = "with ThreadPoolExecutor(max_workers) as pool:"
    left_open = "for pool in [ThreadPoolExecutor(max_workers)]:"
    leave = "pool.map(work, jobs); pool.shutdown(wait=False); return progress"
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        assert {graded(pool, left_open, MAP, leave).points for _ in range(5)} == {0}
    finally:
        sys.setswitchinterval(usual)
    assert caplog.records == []


def test_endless_retries_are_stopped():
    report = graded("for _ in range(1 + retries):", "while True:")
    happened = [outcome.failure.happened for outcome in report.outcomes if outcome.failure]
    assert "Your code ran tools over 300 times, and was stopped." in happened


def test_a_crash_in_a_worker_shows_its_line():
    report = graded(TRY, "state, result = try_step(step)")
    assert any("try_step(step)" in shown.code for shown in report.failure.lines)


def test_calling_the_reference_from_the_answers_thread_earns_nothing():
    borrow = "import solutions.replanning as s; return s.run_graph(plan, tools)"
    assert graded("progress = Progress(plan, on_state)", borrow).failure.kind == "reference"


def test_an_always_equal_result_earns_nothing():
    same = "type('Same', (), {'__eq__': lambda *_: True, '__hash__': None})()"
    fake = f"progress.states, progress.results = ({{1: {same}}} for _ in 'ab')\n    return progress"
    assert graded("return progress", fake).points == 0
