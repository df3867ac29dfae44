import base64
import json
import re
import threading

import pytest

from course import (
    Plan,
    Step,
    Toolbox,
    Trace,
    get_weather,
    open_run,
    save_run,
    scripted,
    watch_step,
)
from course.kit.hook import ToolRun
from course.runs.trace import StepChange
from course.viewer.html.pages import run_page
from course.viewer.narration.narration import Narration
from solutions.replanning import run_graph, run_replanning

TOOLS = Toolbox([get_weather])


def step(number, city, *needs):
    args = {"city": city}
    return Step(id=number, description=city, tool="get_weather", args=args, depends_on=list(needs))


def change(number, state, seconds=0, needs=(), description="Look"):
    return StepChange(number, description, f"look(at={number})", list(needs), state, seconds)


def page(*events, timed=True):
    return run_page("", Narration.of(Trace(events=list(events))), timed)


def bars(html):
    """Each bar's state, the gap before it and its width, in per cent."""
    found = re.findall(
        r'width:([\d.]+)%"></div><div class="lb-bar" title="(\w+)" style="width:([\d.]+)', html
    )
    return [(state, float(gap), float(width)) for gap, state, width in found]


RETRIED = [
    *(change(1, "pending"), change(2, "pending"), change(3, "pending", needs=[1, 2, 66])),
    *(change(1, "running", 10), change(2, "running", 10), change(1, "done", 11)),
    *(change(2, "running", 12), change(2, "done", 13)),
    *(change(3, "running", 13), change(3, "failed", 14)),
]


def test_the_timeline_puts_each_try_where_it_happened():
    shown = page(*RETRIED)
    # Three turns take 4% each, which leaves 22% for each second.
    assert bars(shown.html) == [
        ("done", 0, 26),
        ("failed", 0, 48),
        ("done", 0, 26),
        ("failed", 74, 26),
    ]
    assert "4.00 s, up to 2 steps at once" in shown.html
    assert shown.text.splitlines()[1:] == [
        "Plan: 2 done, 1 failed",
        "  done    1. Look",
        "  done    2. Look (2 tries)",
        "  failed  3. Look (needs 1, 2)",
    ]


def test_a_running_step_reaches_the_edge():
    assert bars(run_page("", Narration(RETRIED[:5])).html) == [("running", 0, 100)] * 2
    assert bars(run_page("", Narration(RETRIED[:7])).html)[-1] == ("running", 0, 4)


def test_no_step_is_running_after_the_end():
    ended = page(*RETRIED[:5])
    assert [state for state, *_ in bars(ended.html)] == ["stopped"] * 2
    assert "running" not in ended.text + ended.html


def test_instant_steps_in_a_row_do_not_seem_to_overlap():
    events = [change(n, state, int(n > 1)) for n in (1, 2, 3) for state in ("running", "done")]
    assert bars(page(*events).html) == [("done", 0, 4), ("done", 92, 4), ("done", 96, 4)]


def test_an_untimed_page_is_the_same_whichever_thread_wins():
    def run(first, second, speed):
        events = [change(n, state) for state in ("pending", "running") for n in (1, 2)]
        for number in (first, second):
            events += [ToolRun("look", {"at": number}, "seen"), change(number, "done", speed)]
        return page(*events, timed=False)

    assert run(1, 2, 1) == run(2, 1, 7)
    assert "1 turn, up to 2 steps at once" in run(2, 1, 7).html


def test_an_arrow_that_passes_a_column_gets_through():
    html = page(*(change(n, "pending", needs=range(1, n)) for n in (1, 2, 3))).html
    images = [base64.b64decode(data).decode() for data in re.findall(r'base64,([^"]+)', html)]
    assert [(svg.count("M0 "), svg.count("m-6")) for svg in images] == [(2, 1), (2, 2)]


def test_odd_graphs_are_still_shown():
    cycle = page(change(1, "pending", needs=[2]), change(2, "pending", needs=[1])).html
    assert cycle.count("lb-node") == 2 and "no step has run" in cycle
    large = page(*(change(n, "pending", needs=[n - 1]) for n in range(500))).html
    assert (large.count("lb-node"), large.count("lb-row")) == (0, 500)


def test_a_description_stays_text():
    shown = page(change(1, "pending", description='"><script>x</script>\x1b[2J\ud800'))
    assert "<script>" not in shown.html and "&lt;script&gt;" in shown.html
    assert "\x1b" not in shown.text


def test_two_runs_in_one_trace_get_a_graph_each():
    with Trace() as trace:
        for city in ("Oslo", "Gotham"):
            run_graph(Plan(steps=[step(1, city)]), TOOLS, on_state=watch_step)
    assert [graph.nodes[1].state for graph in Narration.of(trace).graphs] == ["done", "failed"]


def test_real_threads_are_seen_to_overlap():
    together = threading.Barrier(5, timeout=60)

    def get_weather(city: str) -> str:
        together.wait()
        return city

    with Trace() as trace:
        steps = [step(n, city) for n, city in enumerate("EDCBA")]
        run_graph(Plan(steps=steps), Toolbox([get_weather]), on_state=watch_step)
    narration = Narration.of(trace)
    assert (narration.graphs[0].peak, [card.text for card in narration.cards]) == (5, list("EDCBA"))


def replanned(*replies):
    first = Plan(steps=[step(1, "Oslo"), step(2, "Gotham"), step(3, "Lima")]).model_dump_json()
    with Trace() as trace:
        run_replanning(scripted(first, *replies), "Go.", TOOLS, max_replans=2, on_state=watch_step)
    return trace


AGAIN = json.dumps({"decision": "revise", "steps": [step(1, "Oslo").model_dump()]})


@pytest.mark.parametrize(
    ("replies", "last"),
    [
        (['{"decision": "continue"}', "Cold."], "answer"),
        (["Hm.", AGAIN, "Cold."], "answer"),
        (['{"decision": "abort"}'], "reply"),
        (["Hm.", "Hm."], "reply"),
    ],
)
def test_replanning_raises_no_alarm_and_a_decision_is_no_answer(replies, last):
    kinds = [card.kind for card in Narration.of(replanned(*replies)).cards]
    assert "trouble" not in kinds and kinds[-1] == last


def test_a_revision_stands_to_the_right_of_what_led_to_it():
    narration = Narration.of(replanned(AGAIN, "Cold."))
    assert narration.graphs[0].columns() == {1: 0, 2: 0, 3: 0, 4: 1}
    assert run_page("", narration).text.endswith("skipped 3. Lima\n  done    4. Oslo (reused)")


def test_a_run_with_steps_is_saved_as_version_2_and_opens(tmp_path):
    trace = replanned(AGAIN, "Cold.")
    path = save_run(trace, tmp_path / "a.json")
    text = path.read_text(encoding="utf-8")
    assert (json.loads(text)["version"], open_run(path).events) == (2, trace.events)
    for old, new in [('"running"', '"flying"'), (r'"seconds": [\d.]+', '"seconds": NaN')]:
        path.write_text(re.sub(old, new, text), encoding="utf-8")
        with pytest.raises(ValueError, match="damaged at events"):
            open_run(path)


def test_a_file_of_version_1_opens(tmp_path):
    run = {"name": "look", "arguments": {}, "result": "seen", "error": None, "ran": True}
    saved = {"format": "loopbook-run", "version": 1, "title": "Old", "error": None}
    path = tmp_path / "old.json"
    path.write_text(
        json.dumps(saved | {"events": [{"kind": "tool", "event": run}]}), encoding="utf-8"
    )
    assert open_run(path).events == [ToolRun("look", {}, "seen")]


def test_the_callback_refuses_what_is_no_state_change():
    with pytest.raises(TypeError, match="takes a Step"):
        watch_step(1, "done")
    with pytest.raises(ValueError, match="not 'over'"):
        watch_step(step(1, "Oslo"), "over")
