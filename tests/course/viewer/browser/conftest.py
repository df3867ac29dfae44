import os

import pytest

from tests.notebooks import save


def unavailable(reason):
    if os.environ.get("LOOPBOOK_REQUIRE_BROWSER"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


# Playwright keeps an event loop running, which must be gone before another test needs its own.
@pytest.fixture(scope="package")
def lab(tmp_path_factory, home):
    from tests import browser as lab

    if not lab.chromium():
        unavailable("Chromium is not on PATH. LOOPBOOK_BROWSER can name it.")
    folder = tmp_path_factory.mktemp("work")
    with lab.server(folder, home) as address, lab.browser() as browser:
        yield folder, address, browser.new_context(viewport={"width": 1200, "height": 900})


@pytest.fixture
def open_notebook(lab, request):
    """Opens a starter by its name, a notebook given as JSON, or whatever JupyterLab starts on.

    Loading JupyterLab takes longer than most tests, so they share a page. Each has its own kernel.
    """
    from tests.browser import Notebook

    folder, address, context = lab
    opened = []

    def open_notebook(notebook=None):
        if isinstance(notebook, dict):
            notebook = save(notebook, folder / f"{request.node.originalname}.ipynb").name
        [page] = context.pages or [context.new_page()]
        if opened:
            opened.pop().close()
        if notebook is None:
            page.goto("about:blank")
        opened.append(Notebook(page, address, notebook))
        return opened[-1]

    yield open_notebook
    for notebook in opened:
        notebook.close()
