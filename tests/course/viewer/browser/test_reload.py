"""What a reload of the browser, or an update from a terminal, does to an open notebook."""

import re

from playwright.sync_api import expect

from tests.autograder.learner.test_update import TEXT, aged
from tests.browser import TOKEN
from tests.course.viewer.browser.test_in_jupyterlab import BLOCKED, started
from tests.notebooks import save, starter

STEERED = [
    "step_through(trace)",
    'be_the_model(lambda chat: run_agent(chat, "Go.", tools), [oslo])',
    "from solutions.evaluation import evaluate\n"
    'sliders(evaluate, {"A": run_agent}, make_tasks()[:4])',
]


def test_controls_work_after_a_reload(open_notebook):
    notebook = started(open_notebook, *STEERED)
    for index in (1, 2, 3):
        expect(notebook.run(index).get_by_role("button").first).to_be_visible()
    notebook.reload()
    stepper, console, sliders = map(notebook.output, (1, 2, 3))

    stepper.get_by_role("button", name="Next").click()
    expect(stepper.get_by_text("call 2 of 2")).to_be_visible()
    expect(stepper.get_by_text("call 1 of 2")).to_be_hidden()
    console.get_by_role("button", name='get_weather(city="Oslo")').click()
    expect(console.get_by_text("reply to request 2")).to_be_visible()
    sliders.locator(".widget-slider", has_text="slip").locator(".widget-readout").fill("1")
    notebook.page.keyboard.press("Enter")
    sliders.get_by_role("button", name="Measure").click()
    expect(sliders.get_by_text("slip 1,")).to_be_visible()


def test_a_reload_in_mid_run_shows_its_end_or_says_what_to_do(open_notebook, lab):
    (lab[0] / "go").unlink(missing_ok=True)
    notebook = started(open_notebook, BLOCKED)
    notebook.start(1)
    expect(notebook.output(1).locator(".lb-call").last).to_contain_text("wait()")
    notebook.reload(idle=False)
    (lab[0] / "go").touch()
    notebook.wait_until_idle()
    view = notebook.output(1)
    expect(view.locator(".lb-answer")).to_contain_text("Done.")
    (lab[0] / "go").unlink()

    view = open_notebook("test_a_reload_in_mid_run_shows_its_end_or_says_what_to_do.ipynb").output(
        1
    )
    expect(view.get_by_text("Run the cell again")).to_be_visible()
    expect(view.get_by_text("model not found")).to_be_hidden()


def test_update_skips_an_open_notebook(open_notebook, lab, home, loopbook, monkeypatch):
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(home / "data" / "runtime"))
    old = starter("01_loop")
    aged(old, TEXT, "Old words.")
    file = save(old, lab[0] / "mine.ipynb")
    before = file.read_bytes()

    def update():
        result = loopbook("update", lab[0])
        return result.exit_code, re.search(r"mine.ipynb: (\w+)", result.stdout)[1]

    open_notebook()
    page = open_notebook(file.name).page
    assert update() == (1, "skipped")

    # Without a kernel, it is known by its tab.
    layout = f"{lab[1]}/lab/api/workspaces/default?token={TOKEN}"
    while "notebook:mine.ipynb" not in page.evaluate("u => fetch(u).then(r => r.text())", layout):
        page.wait_for_timeout(200)
    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    assert (update(), file.read_bytes()) == ((1, "skipped"), before)

    monkeypatch.setattr("autograder.learner.open_notebooks._has_browser", lambda server: False)
    assert update() == (0, "updated")
