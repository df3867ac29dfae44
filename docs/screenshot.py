"""Makes the README's picture in a real JupyterLab. In the checkout: `python -m docs.screenshot`."""

import tempfile
from pathlib import Path

from autograder.catalogue import chapters
from autograder.notebooks.reader import master
from tests.browser import Notebook, browser, server
from tests.notebooks import edited, reference, save, scratch

GIVEN = [cell.source for cell in master(chapters()["14_project"]) if cell.role == "setup"]
ANSWERS = [reference(name) for name in ("view_file", "edit_file", "my_coder")]
SETUP = "\n".join([*GIVEN, *ANSWERS, 'repo = copy_repo("median")'])
FAULTY = edited("run_tests", "run.code == 0", "not run.code")
CELLS = [
    'check("run_tests", points=3);',
    'with watch("Your coding agent"):\n    my_coder(programmer(repo), repo.report, repo)',
]


def main() -> None:
    """Write `screenshot.png` beside this file: a failure report, and a coding agent's run."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as work:
        save(scratch(SETUP, FAULTY, *CELLS, ""), Path(work, "picture.ipynb"))
        with server(Path(work), Path(home)) as address, browser() as chromium:
            page = chromium.new_page(
                viewport={"width": 1000, "height": 4200}, device_scale_factor=1.5
            )
            notebook = Notebook(page, address, "picture.ipynb")
            notebook.finish("application:toggle-left-area")
            notebook.run_all()
            notebook.output(3).locator(".lb-work").wait_for()
            top, bottom = notebook.cell(2).bounding_box(), notebook.cell(3).bounding_box()
            area = top | {"height": bottom["y"] + bottom["height"] - top["y"]}
            page.screenshot(path=Path(__file__).with_suffix(".png"), clip=area)


if __name__ == "__main__":
    main()
