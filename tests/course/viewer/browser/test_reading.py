"""What is in sight, and what opens with a click."""

import re

from playwright.sync_api import expect

from tests.course.viewer.browser.test_in_jupyterlab import started

LONG = """\
from solutions.todo import parse_todos, run_todo_agent
def wait() -> str:
    while not pathlib.Path("read").exists():
        time.sleep(0.05)
    return "released"

sums = [call("calculate", expression=f"{n} + 1") for n in range(20)]
chat = scripted(call("update_todos", todos=["[x] Add up"]), *sums, call("wait"), "Done.")
with watch(todos=parse_todos, pace=0) as long:
    run_todo_agent(chat, "Go.", tools | [wait, calculate], max_steps=30)
"""


def test_the_list_and_what_is_new_stay_in_sight(open_notebook, lab):
    notebook = started(open_notebook, LONG, "step_through(long)")
    notebook.start(1)
    view = notebook.output(1)
    newest, panel = view.locator(".lb-call", has_text="wait()"), view.locator(".lb-panel")
    expect(newest).to_be_attached()
    panel.evaluate("node => node.scrollIntoView()")
    for part in (panel, newest):
        expect(part).to_be_in_viewport(ratio=0.9)
    assert view.inner_text().count("Add up") == 1
    (lab[0] / "read").touch()
    expect(view.locator(".jupyter-widgets")).to_have_count(0)

    view = notebook.run(2)
    view.locator(".widget-readout").fill("21")
    notebook.page.keyboard.press("Enter")
    expect(view).to_contain_text("call 21 of 23")
    view.locator(".lb-request").evaluate("node => node.scrollIntoView()")
    expect(view.locator(".lb-new").last).to_be_in_viewport(ratio=0.9)


NESTED = """\
def delegate(job: str) -> str:
    return run_agent(scripted(oslo, "Cold."), job, tools).answer

with watch():
    run_agent(scripted(call("delegate", job="Look"), "Stay in."), "Go.", Toolbox([delegate]))
"""
FAILURES = """\
from solutions.evaluation import evaluate
show_scores({"Loop": evaluate(run_agent, simulated(slip=1), make_tasks()[:4], task_tools())})
show_json({"deep": {"key": "value"}}, "server:")
"""


def test_lanes_failures_and_json(open_notebook):
    notebook = started(open_notebook, NESTED, FAILURES)
    view = notebook.run(1)
    expect(view.locator(".jupyter-widgets")).to_have_count(0)
    names = view.locator(".lb-lane-name")
    expect(names).to_have_text(["lead agent", "worker 1", "lead agent"])
    assert names.nth(1).bounding_box()["x"] > names.first.bounding_box()["x"]
    expect(view.locator(".lb-answer")).to_have_text([re.compile(r"Stay in\.")])

    view = notebook.run(2)
    answer, whole = view.locator(".lb-trial .lb-answer").first, view.locator(".lb-json > div")
    for hidden in (answer, whole):
        expect(hidden).to_be_hidden()
    for summary in (".lb-failures > summary", ".lb-json > summary"):
        view.locator(summary).first.click()
    for shown in (answer, whole):
        expect(shown).to_be_visible()
