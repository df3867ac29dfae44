from playwright.sync_api import expect

from tests.notebooks import scratch

SET_UP = """\
from course import *
from solutions.evaluation import evaluate, pass_hat_k
from solutions.loop import run_agent

agents, tasks = {"Loop": run_agent}, make_tasks()[:4]
results = measure(evaluate, agents, simulated(), tasks, task_tools())
plot_scores(results, pass_hat_k)
"""


def test_a_slider_changes_the_table(open_notebook):
    notebook = open_notebook(scratch(SET_UP, "sliders(evaluate, agents, tasks)", "# the end"))
    first = notebook.run(0)
    expect(first.locator("progress")).to_have_attribute("value", "4")
    expect(first.locator("img")).to_be_visible()

    output = notebook.run(1)
    correct = output.locator(".lb-scores td").nth(1)
    expect(correct).to_have_text("100%")
    output.locator(".widget-slider", has_text="slip").locator(".widget-readout").fill("1")
    notebook.page.keyboard.press("Enter")
    output.get_by_role("button", name="Measure").click()
    expect(correct).to_have_text("25%")
    expect(output).to_contain_text("slip 1,")
    expect(output.locator(".lb-scores")).to_contain_text("Simulated model")
    expect(notebook.tracebacks).to_have_count(0)
