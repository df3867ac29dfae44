import re

from playwright.sync_api import expect

from autograder.catalogue import CHECKOUT
from tests.notebooks import edited, reference, scratch

SETUP = """\
import pathlib, time
from course import *
from solutions.loop import run_agent
tools = Toolbox([get_weather, find_sights])
oslo = call("get_weather", city="Oslo")
with Trace("Oslo") as trace:
    run_agent(scripted(oslo, "Cold."), "Oslo?", tools)
"""


def started(open_notebook, *sources):
    notebook = open_notebook(scratch(SETUP, *sources, "# the end"))
    notebook.run(0)
    return notebook


def test_a_new_learner_gets_from_the_welcome_to_a_running_agent(open_notebook):
    welcome = open_notebook()
    expect(welcome.root.locator("h1")).to_contain_text("Welcome to Loopbook")

    chapter = open_notebook("01_loop.ipynb")
    chapter.run_all()
    expect(chapter.output("demo-watch-it-run-1")).to_contain_text("not written yet")
    expect(chapter.tracebacks).to_have_count(0)
    expect(chapter.root.locator(".jp-RenderedMermaid img")).to_have_count(1)

    def submit(name, source):
        chapter.type(f"answer-{name}", source)
        chapter.run(f"answer-{name}")
        return chapter.run(f"check-{name}")

    expect(submit("run_tool_call", reference("run_tool_call"))).to_contain_text("3 of 3 points")
    wrong = edited("run_agent", "in reply.tool_calls]", "in reply.tool_calls[:1]]")
    expect(submit("run_agent", wrong)).to_contain_text("Your loop ran 1 of the 2 calls")
    expect(submit("run_agent", reference("run_agent"))).to_contain_text("3 of 3 points")
    expect(chapter.run("demo-watch-it-run-1").locator(".lb-answer")).to_contain_text("Tiger Hill")

    quiz = chapter.cell("text-self-test-1").locator(".jp-RenderedMarkdown")
    quiz.get_by_text("Nothing.", exact=True).click()
    expect(quiz.get_by_text("The reply is only a wish")).to_be_visible()


BLOCKED = """\
def wait() -> str:
    while not pathlib.Path("go").exists():
        time.sleep(0.05)
    return "released"

from solutions.todo import parse_todos, run_todo_agent
listing = call("update_todos", todos=["[x] Oslo"])
chat = scripted(say("First Oslo.", oslo, listing), call("wait"), "Done.")
with watch(todos=parse_todos):
    run_todo_agent(chat, "Go.", tools | [wait])
"""


def test_a_step_appears_while_its_cell_runs(open_notebook, lab):
    notebook = started(open_notebook, BLOCKED)
    view = notebook.output(1)
    notebook.start(1)
    expect(view.locator(".lb-call").last).to_contain_text("wait()")
    expect(view.locator(".lb-totals")).to_contain_text("2 model calls, 2 tool runs")
    expect(view.locator(".lb-panel")).to_contain_text("1 of 1 done")
    expect(notebook.cell(1).locator(".jp-InputPrompt")).to_have_text("[*]:")

    notebook.command("notebook:interrupt-kernel")
    expect(view.locator(".lb-trouble")).to_contain_text("Interrupted")
    expect(view.locator(".lb-observation").first).to_contain_text("4 C, rain")

    # The kernel drops a request that comes before it has finished with the error.
    expect(notebook.cell(1).locator(".jp-InputPrompt")).to_have_text("[2]:")
    notebook.wait_until_idle()
    (lab[0] / "go").touch()
    notebook.run(1)
    expect(view.locator(".lb-answer")).to_contain_text("Done.")
    expect(view.locator(".jupyter-widgets")).to_have_count(0)


def test_stepping_predicting_and_comparing(open_notebook):
    notebook = started(
        open_notebook,
        "step_through(trace)",
        "step_through(trace, predict=True)",
        "compare(trace, trace)",
    )
    view = notebook.run(1)
    view.get_by_role("button", name="Next").click()
    expect(view).to_contain_text("call 2 of 2")
    expect(view.locator(".lb-message")).to_have_count(3)
    expect(view.locator(".lb-new")).to_have_text([re.compile("assistant"), re.compile("4 C, rain")])
    view.get_by_text("The raw request").click()
    expect(view.locator(".lb-raw div")).to_contain_text('"tool_call_id"')

    view = notebook.run(2)
    expect(view).to_contain_text("Hidden until")
    view.get_by_role("button", name="call find_sights").click()
    expect(view.locator(".lb-guess")).to_contain_text("Not this time")
    view.get_by_role("button", name="Next").click()
    expect(view).to_contain_text("call 2 of 2")
    view.get_by_role("button", name="reply without a tool").click()
    expect(view.locator(".lb-guess")).to_contain_text("So far: 1 of 2")

    totals = notebook.run(3).locator(".lb-totals")
    expect(totals).to_have_text([re.compile("2 model calls")] * 2)
    left, right = (one.bounding_box() for one in totals.all())
    assert left["y"] == right["y"] and left["x"] + left["width"] <= right["x"]


def test_being_the_model(open_notebook):
    play = 'be_the_model(lambda chat: run_agent(chat, "Go.", tools), [oslo])'
    view = started(open_notebook, play).run(1)
    view.get_by_role("button", name='get_weather(city="Oslo")').click()
    expect(view.locator(".lb-observation")).to_contain_text("4 C, rain")
    view.get_by_placeholder("city").fill("Gotham")
    view.get_by_role("button", name="Call the tool").click()
    expect(view.locator(".lb-error")).to_contain_text("no data for 'Gotham'")
    view.get_by_role("button", name="Undo").click()
    expect(view.locator(".lb-turn")).to_contain_text("request 2")
    view.get_by_placeholder("Type a reply").fill("It is cold.")
    view.get_by_role("button", name="Send the text").click()
    expect(view.locator(".lb-turn")).to_contain_text("answer='It is cold.', status='answered'")


HOSTILE = '<script>window.hit=1</script><img src=x onerror="window.hit=1"> $5 and $6 苏州'


def test_text_stays_text(open_notebook):
    run = f"""\
def dump() -> str:
    return "word " * 200_000

with watch({HOSTILE!r}) as seen:
    run_agent(scripted(call("dump"), {HOSTILE!r}), {HOSTILE!r}, tools | [dump])
step_through(seen)
compare(seen, seen)
"""
    notebook = started(open_notebook, run, "from IPython.display import Latex; Latex('$x$')")
    view = notebook.run(1)
    # MathJax has been through the page once it has set this.
    expect(notebook.run(2).locator("mjx-container")).to_have_count(1)
    expect(view.locator(".lb-answer").first).to_contain_text(HOSTILE)
    expect(view.locator("img, script, mjx-container")).to_have_count(0)
    assert notebook.page.evaluate("window.hit") is None
    big = view.locator(".lb-observation").first
    expect(big.locator("summary")).to_contain_text("1,000,000 characters")
    assert big.bounding_box()["height"] < 120


def test_a_thousand_steps_show_in_full(open_notebook, lab):
    run = """\
from benchmarks.view import long_run
from course.runs.trace import record
events = long_run(1000)
with watch(pace=0):
    for event in events:
        record(event)
    while not pathlib.Path("seen").exists():
        time.sleep(0.05)
"""
    notebook = started(open_notebook, f"import sys; sys.path.append({str(CHECKOUT)!r})\n{run}")
    view = notebook.output(1)
    notebook.start(1)
    expect(view.locator(".jupyter-widgets .lb-observation")).to_have_count(1000)
    (lab[0] / "seen").touch()
    expect(view.locator(".jupyter-widgets")).to_have_count(0)
    expect(view.locator(".lb-observation")).to_have_count(1000)
    expect(notebook.tracebacks).to_have_count(0)


def test_debug_leaves_the_learners_frame_to_the_debugger(open_notebook):
    wrong = edited("run_agent", "        messages.append(reply)\n", "")
    imports = "from autograder import debug\nfrom solutions.loop import run_tool_call"
    notebook = started(open_notebook, f"{imports}\n{wrong}\ndebug('run_agent')", "%debug")
    expect(notebook.run(1).locator(".lb-trouble").first).to_contain_text("Refused request")
    notebook.start(2)
    prompt = notebook.output(2).locator(".jp-Stdin-input")
    prompt.fill("p [message['role'] for message in messages]")
    prompt.press("Enter")
    expect(notebook.output(2)).to_contain_text("['user', 'tool']")


def test_views_outlive_their_kernel(open_notebook):
    notebook = started(
        open_notebook, 'with watch():\n    tools["get_weather"]("Lima")\nstep_through(trace)'
    )
    notebook.run(1).get_by_role("button", name="Next").click()
    expect(notebook.output(1)).to_contain_text("call 2 of 2")
    notebook.finish("docmanager:save")

    view = open_notebook("test_views_outlive_their_kernel.ipynb").output(1)
    expect(view).to_contain_text("19 C, overcast")
    expect(view).to_contain_text("call 2 of 2")
    expect(view.get_by_text("model not found")).to_have_css("font-size", "0px")
    expect(view.get_by_text("to get its controls back")).to_be_visible()
