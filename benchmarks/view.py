"""The live view's time and traffic at 100 and at 1,000 steps, in a real kernel.

The events are made beforehand and replayed, so that the figures are the view's alone. A real loop
sends its whole history with each request, which is quadratic with or without a view.
"""

import json
import statistics
import sys
from typing import Any

from jupyter_client.manager import start_new_kernel

from autograder.catalogue import CHECKOUT
from course.kit.hook import ToolRun
from course.runs.trace import Event, ModelCall
from course.support.json_data import Json

TARGET_RATIO = 12
RUNS = 5

_REPLAY = """
import time
from benchmarks.view import long_run
from course import watch
from course.runs.trace import record
from course.viewer.widgets import live

live.REPAINT_SECONDS = {repaint}
events = long_run({steps})
start = time.process_time()
with watch(pace=0):
    for event in events:
        record(event)
seconds = time.process_time() - start
"""


def long_run(steps: int) -> list[Event]:
    """The events of a tool loop with a thought, a call and a result in each step."""
    history: list[Json] = [{"role": "user", "content": "Read every page."}]
    events: list[Event] = []
    for page in range(steps):
        function = {"name": "read_page", "arguments": json.dumps({"number": page})}
        calls = [{"id": f"call_{page}", "type": "function", "function": function}]
        reply = {"role": "assistant", "content": f"Next is page {page}.", "tool_calls": calls}
        result = f"Page {page} says nothing new."
        events.append(ModelCall({"model": "scripted", "messages": history}, reply))
        events.append(ToolRun("read_page", {"number": page}, result))
        answer = {"role": "tool", "tool_call_id": f"call_{page}", "content": result}
        history = [*history, reply, answer]
    return events


def measure(client: Any, steps: int, repaint: float) -> list[float]:
    """The kernel's processor seconds, and the bytes and messages that it sends to the browser."""
    sizes: list[int] = []
    reply = client.execute_interactive(
        _REPLAY.format(steps=steps, repaint=repaint),
        allow_stdin=True,
        user_expressions={"seconds": "seconds"},
        output_hook=lambda message: sizes.append(len(json.dumps(message["content"]))),
    )
    seconds = float(reply["content"]["user_expressions"]["seconds"]["data"]["text/plain"])
    return [seconds, sum(sizes), len(sizes)]


def main() -> int:
    """Print the medians of five runs. Fails if time or bytes grow more than twelvefold."""
    manager, client = start_new_kernel(cwd=str(CHECKOUT))
    ratios: list[float] = []
    try:
        measure(client, 10, 0)
        for case, repaint in (("a fast model", 0.1), ("a slow model: one repaint an event", 0)):
            print(case)
            rows = []
            for steps in (100, 1000):
                runs = [measure(client, steps, repaint) for _ in range(RUNS)]
                rows.append(
                    row := [statistics.median(column) for column in zip(*runs, strict=True)]
                )
                print(
                    f"  {steps:>5} steps  {row[0]:.3f} s  {row[1] / 1e6:.2f} MB  {row[2]:.0f} sent"
                )
            ratios += [rows[1][0] / rows[0][0], rows[1][1] / rows[0][1]]
            print(f"  ratio: time {ratios[-2]:.1f}, bytes {ratios[-1]:.1f}")
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    return int(max(ratios) > TARGET_RATIO)


if __name__ == "__main__":
    sys.exit(main())
