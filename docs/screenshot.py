"""Makes the README's picture in a real JupyterLab. In the checkout: `python -m docs.screenshot`."""

import tempfile
from pathlib import Path

from tests.browser import Notebook, browser, server
from tests.notebooks import edited, reference, save, scratch

SETUP = f"""\
import json
from autograder import check
from course import *
tools = Toolbox([get_weather, find_sights])
{reference("run_tool_call")}
{edited("run_agent", "in reply.tool_calls]", "in reply.tool_calls[:1]]")}
chat = scripted(
    say("I need the weather first.", call("get_weather", city="Suzhou")),
    call("get_weather", city="Suzhou"),
    "It is 22 C and sunny in Suzhou. Enjoy!",
)"""
CELLS = [
    'check("run_agent", points=3);',
    'with watch("A weekend in Suzhou"):\n    run_agent(chat, OUTING, tools)',
]


def main() -> None:
    """Write `screenshot.png` beside this file: a failure report, and a run under the view."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as work:
        save(scratch(SETUP, *CELLS, ""), Path(work, "picture.ipynb"))
        with server(Path(work), Path(home)) as address, browser() as chromium:
            page = chromium.new_page(
                viewport={"width": 1000, "height": 2400}, device_scale_factor=1.5
            )
            notebook = Notebook(page, address, "picture.ipynb")
            notebook.finish("application:toggle-left-area")
            notebook.run_all()
            notebook.output(2).locator(".lb-answer").wait_for()
            top, bottom = notebook.cell(1).bounding_box(), notebook.cell(2).bounding_box()
            area = top | {"height": bottom["y"] + bottom["height"] - top["y"]}
            page.screenshot(path=Path(__file__).with_suffix(".png"), clip=area)


if __name__ == "__main__":
    main()
