import os

import pytest

from tests.notebooks import save


def unavailable(reason):
    if os.environ.get("LOOPBOOK_REQUIRE_BROWSER"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def lab_server(tmp_path_factory):
    from tests import browser as lab

    if not lab.chromium():
        unavailable("Chromium is not on PATH. LOOPBOOK_BROWSER can name it.")
    folder = tmp_path_factory.mktemp("work")
    with lab.server(folder, tmp_path_factory.mktemp("home")) as address:
        yield folder, address


# Playwright keeps an event loop running, which must be gone before another test needs its own.
@pytest.fixture(scope="module")
def lab(lab_server):
    from tests import browser as lab

    with lab.browser() as browser:
        # Pages share one cache, so only the first has to fetch and compile JupyterLab.
        yield *lab_server, browser.new_context(viewport={"width": 1200, "height": 900})


@pytest.fixture
def open_notebook(lab, request):
    """Opens a starter by its name, a notebook given as JSON, or whatever JupyterLab starts on."""
    from tests.browser import Notebook

    folder, address, context = lab
    opened = []

    def open_notebook(notebook=None):
        if isinstance(notebook, dict):
            notebook = save(notebook, folder / f"{request.node.originalname}.ipynb").name
        opened.append(Notebook(context.new_page(), address, notebook))
        return opened[-1]

    yield open_notebook
    for notebook in opened:
        notebook.close()
