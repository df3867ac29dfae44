"""The switch is on, and a key is set."""

import json
import os
import re

import nbformat
import pytest
from jupyter_client import KernelManager
from nbclient import NotebookClient

from autograder import grade
from autograder.catalogue import chapters
from tests.notebooks import answer, code, edited, insert, right, save
from tests.provider import KEY, failure
from tests.stock import nbgrader

SETTINGS = ("LLM_", "OPENAI_", "LOOPBOOK_LIVE")
OWN_CLIENT = "import openai\nopenai.OpenAI(base_url={url!r}, api_key='k').chat.completions.create(model='m', messages=[])"
CONNECTS = "from course import connect\nconnect()(messages=[{'role': 'user', 'content': 'Hi'}])"


@pytest.fixture(autouse=True)
def switched_on(no_settings, monkeypatch):
    monkeypatch.setenv("LOOPBOOK_LIVE", "1")


@pytest.fixture(scope="module")
def kernel():
    """The chapters share one, because loading the course takes longer than most of their demos."""
    manager = KernelManager()
    manager.start_kernel(env={k: v for k, v in os.environ.items() if not k.startswith(SETTINGS)})
    yield manager
    manager.shutdown_kernel()


def run(chapter, folder, kernel=None):
    notebook = nbformat.read(chapters()[chapter].worked_file, as_version=4)
    # The tests below cover the checks, which take longer than the demos.
    notebook.cells = [cell for cell in notebook.cells if not cell.id.startswith("check-")]
    settings = {k: v for k, v in os.environ.items() if k.startswith(SETTINGS)}
    afresh = f"%reset -f\nimport os\nos.environ.update({settings})\nos.chdir({str(folder)!r})"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(f"{afresh}\ndel os"))
    client = NotebookClient(notebook, kernel, allow_errors=True, timeout=300)
    client.execute()
    if kernel:
        client.kc.stop_channels()
    notebook.cells[0].source = ""
    assert KEY not in json.dumps(notebook)
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@pytest.mark.parametrize("chapter", chapters())
def test_every_demo_ends_in_a_result_on_a_model_that_only_chats(
    provider, chapter, tmp_path, kernel
):
    outputs = run(chapter, tmp_path, kernel)
    assert [one.evalue for one in outputs if one.output_type == "error"] == []
    assert provider.seen and re.search("(live|Live model): tiny", json.dumps(outputs))


def test_a_bad_key_ends_each_demo_in_one_sentence(provider, tmp_path):
    provider.says(failure(401, KEY))
    errors = [one for one in run("05_todo", tmp_path) if one.output_type == "error"]
    sentence = f"{provider.url} refused the key: set LLM_API_KEY to a key from that provider."
    assert errors and all(one.traceback == [sentence] for one in errors)


@pytest.mark.parametrize("call", [OWN_CLIENT, CONNECTS])
def test_an_answer_that_reaches_for_a_real_model_is_stopped(provider, call):
    lines = call.replace("{url!r}", repr(provider.url)).replace("\n", "; ")
    source = edited("run_agent", "    for _ in", f"    {lines}\n    for _ in")
    assert "tried to reach a real model" in str(grade("run_agent", answer("run_agent", source)))
    assert provider.seen == []


def test_no_way_of_grading_sends_a_request(provider, loopbook, new_course, tmp_path):
    notebook = insert(right("00_welcome"), "check-ask", code(CONNECTS))
    course = new_course.copy(tmp_path / "class")
    course.submit("a", notebook, "00_welcome.ipynb", "00_welcome")
    for command in ("generate_assignment", "autograde"):
        nbgrader(course.root, command, "00_welcome")
    assert course.scores("00_welcome") == {"a": {"check_ask": 2}}
    insert(notebook, "check-ask", code(OWN_CLIENT.format(url=provider.url)))
    course.submit("a", notebook, "00_welcome.ipynb", "00_welcome")
    assert "1 graded" in course("grade")
    assert loopbook("check", save(notebook, tmp_path / "a.ipynb")).exit_code == 0
    assert provider.seen == []
