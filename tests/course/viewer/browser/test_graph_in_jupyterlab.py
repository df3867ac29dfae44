import json

from playwright.sync_api import expect

from tests.notebooks import scratch

HOSTILE = "<img src=x onerror=window.hit=1> $5 and $6"
RUN = f"""\
import pathlib, time
from course import *
from solutions.replanning import run_graph

def hold(city: str) -> str:
    while not pathlib.Path("release").exists():
        time.sleep(0.05)
    return city

steps = [Step(id=n, description="City", tool="hold", args={{"city": str(n)}}) for n in range(1, 6)]
steps.append(Step(id=6, description={HOSTILE!r}, depends_on=[1, 2, 3, 4, 5]))
with watch():
    run_graph(Plan(steps=steps), Toolbox([hold]), on_state=watch_step)
"""


def assert_drawn(view):
    """Five steps in a column, arrows to a sixth, and five bars that overlap."""
    nodes = [node.bounding_box() for node in view.locator(".lb-node").all()]
    assert len({node["x"] for node in nodes[:5]}) == 1
    assert nodes[5]["x"] > nodes[0]["x"] + nodes[0]["width"]
    expect(view.locator("img")).to_have_js_property("naturalWidth", 34)
    arrows = view.locator("img").bounding_box()
    assert nodes[4]["y"] < arrows["y"] + arrows["height"] < nodes[4]["y"] + nodes[4]["height"]
    bars = [bar.bounding_box() for bar in view.locator(".lb-bar").all()[:5]]
    assert max(bar["x"] for bar in bars) < min(bar["x"] + bar["width"] for bar in bars)
    expect(view.locator(".lb-node").last).to_contain_text(HOSTILE)
    expect(view.locator(".lb-timeline")).to_contain_text("up to 5 steps at once")


def test_the_graph_is_live_and_survives_an_untrusted_notebook(open_notebook, lab, request):
    notebook = open_notebook(scratch(RUN, "# the end"))
    view = notebook.output(0)
    notebook.start(0)
    expect(view.locator(".jupyter-widgets .lb-is-running")).to_have_count(5)
    expect(view.locator(".lb-is-pending")).to_contain_text("pending")
    assert_drawn(view)

    (lab[0] / "release").touch()
    expect(view.locator(".jupyter-widgets")).to_have_count(0)
    expect(view.locator(".lb-is-done")).to_have_count(6)
    expect(view.locator(".lb-trouble")).to_have_count(0)
    expect(notebook.tracebacks).to_have_count(0)
    notebook.wait_until_idle()
    notebook.finish("docmanager:save")

    # A notebook that has changed since it was signed is not trusted.
    file = lab[0] / f"{request.node.originalname}.ipynb"
    saved = json.loads(file.read_text(encoding="utf-8"))
    saved["cells"][1]["source"] = "# changed"
    file.with_name("untrusted.ipynb").write_text(json.dumps(saved), encoding="utf-8")
    reopened = open_notebook("untrusted.ipynb")
    expect(reopened.output(0).locator(".lb-is-done")).to_have_count(6)
    trusted = "jupyterapp.shell.currentWidget.content.widgets[0].model.trusted"
    assert not reopened.page.evaluate(trusted)
    assert_drawn(reopened.output(0))
    assert reopened.page.evaluate("window.hit") is None
