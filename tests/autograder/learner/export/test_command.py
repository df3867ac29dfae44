"""`loopbook export`, from a learner's folder to a package that runs without Loopbook."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from autograder.cli.main import app
from tests.classes import HALF_AGENT, loop, write
from tests.notebooks import edited, reference, save, starter
from tests.provider import KEY, failure, serving, wants

# Python as it is where Loopbook is not installed.
ALONE = (
    "import runpy, sys; sys.modules.update(course=None, autograder=None, solutions=None); "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
)


def run_alone(folder, *words, **settings):
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("LLM_", "OPENAI_"))}
    command = [sys.executable, "-c", ALONE, *words]
    return subprocess.run(
        command, cwd=folder, env=clean | settings, input="", capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Chapter 01 has a bug, 02 is right, 05 is untouched, and 06 builds on a skipped chapter."""
    home = tmp_path_factory.mktemp("export")
    buggy = edited("run_tool_call", "except Exception", "except KeyError")
    with_a_key = f"# Mine is {KEY}.\n{reference('run_react')}"
    notebooks = {
        "01_loop.ipynb": loop(tool_call=buggy),
        "01_loop-Copy1.ipynb": starter("01_loop", run_agent=HALF_AGENT),
        "02.ipynb": starter("02_react", run_react=with_a_key, parse_step="def parse_step(:"),
        "05_todo.ipynb": starter("05_todo"),
        "06.ipynb": starter("06_replanning", run_replanning=reference("run_replanning")),
        ".env": f"LLM_API_KEY={KEY}\n",
    }
    write(home / "work", notebooks)
    before = {file: file.read_bytes() for file in (home / "work").iterdir()}
    result = CliRunner().invoke(
        app, ["export", str(home / "work"), "--to", str(home / "My Agents")]
    )
    assert result.exit_code == 0, result.output
    assert {file: file.read_bytes() for file in (home / "work").iterdir()} == before
    return home / "My Agents", result.output


def test_it_has_a_module_for_each_chapter_that_is_begun(exported):
    modules = {file.stem for file in (exported[0] / "my_agents").glob("*.py")}
    always = {"__init__", "__main__", "connection", "my_tools"}
    assert modules == always | {"loop", "react", "replanning"}


def test_it_says_what_does_not_pass_and_marks_each_reference(exported):
    folder, output = exported
    readme = (folder / "README.md").read_text(encoding="utf-8")
    for words in (
        "run_tool_call does not pass stage 2 yet.",
        "run_agent does not pass yet with your run_tool_call.",
        "parse_step is left out, since its cell cannot be run.",
        "run_text_react is not written yet.",
        "It uses the course's reference for run_tool_call, parse_plan, make_plan,",
    ):
        assert words in output and words in readme
    texts = {
        name: (folder / "my_agents" / name).read_text(encoding="utf-8")
        for name in ("loop.py", "react.py", "references/loop.py")
    }
    assert "# TODO: run_tool_call does not pass stage 2 yet.\ndef run_tool_call" in texts["loop.py"]
    assert "from my_agents.references.loop import run_tool_call" in texts["react.py"]
    assert "and not your code.\ndef run_tool_call" in texts["references/loop.py"]
    assert "run_agent" not in texts["references/loop.py"]


def test_it_holds_no_key_and_no_path_of_this_computer(exported):
    folder, output = exported
    files = [one for one in folder.rglob("*") if one.is_file() and one.suffix != ".pyc"]
    everything = "".join(file.read_text(encoding="utf-8") for file in files)
    assert KEY not in everything + output and str(folder.parent) not in everything
    assert "02.ipynb seems to hold a key" in output and not (folder / ".env").exists()


def test_its_own_tests_pass_without_loopbook(exported):
    assert "3 passed" in run_alone(exported[0], "pytest", "-p", "no:nbval").stdout


def test_it_runs_an_agent_that_passes_on_any_server(exported):
    with serving() as server:
        server.says({"tool_calls": [wants("weekday", '{"date": "2031-03-14"}')]}, "On a Friday.")
        settings = {"LLM_BASE_URL": server.url, "LLM_MODEL": "tiny", "OPENAI_API_KEY": KEY}
        ran = run_alone(exported[0], "my_agents", "When?", **settings)
        assert (ran.returncode, ran.stdout) == (0, "On a Friday.\n") and "-> Friday" in ran.stderr
        system, *_, result = server.requests[1]["messages"]
        assert "say in one sentence" in system["content"] and result["content"] == "Friday"
        assert KEY not in str(server.seen)

        server.says(failure(401, f"{KEY} is wrong"))
        ran = run_alone(exported[0], "my_agents", "When?", **settings, LLM_API_KEY=KEY)
        assert ran.returncode == 2 and "[key] is wrong" in ran.stderr
        assert "Traceback" not in ran.stderr

        server.says(failure(200, "No credit."))
        ran = run_alone(exported[0], "my_agents", "When?", "--max-tokens=50", **settings)
        assert ran.returncode == 2 and "No credit." in ran.stderr and "Traceback" not in ran.stderr
        assert server.requests[-1]["max_tokens"] == 50


def test_an_address_that_is_none_is_refused(exported):
    ran = run_alone(exported[0], "my_agents", "When?", LLM_BASE_URL="http://127.0.0.1:PORT/v1")
    assert ran.returncode == 2 and "invalid address" in ran.stderr


def test_exporting_again_keeps_every_edit(loopbook, tmp_path):
    work, folder = tmp_path / "work", tmp_path / "mine"
    save(starter("00_welcome", ask=reference("ask")), work / "00_welcome.ipynb")
    write(folder, {"README.md": "From GitHub."})
    first = loopbook("export", work, "--to", folder)
    assert first.exit_code == 1 and "reference for run_tool_call, run_agent" in first.output
    edits = {"mine/welcome.py": "ask = 1\n", "mine/my_tools.py": "TOOLS = 2\n"}
    edits |= {"README.md": "From GitHub.", "README.md.new": "Half merged.", "notes.txt": "Mine."}
    write(folder, edits)

    save(starter("00_welcome", ask=f"# New.\n{reference('ask')}"), work / "00_welcome.ipynb")
    save(loop(), work / "01_loop.ipynb")
    second = loopbook("export", work, "--to", folder)
    assert {name: (folder / name).read_text(encoding="utf-8") for name in edits} == edits
    assert second.exit_code == 1 and "The new text is in mine/welcome.py.new" in second.output
    assert "my_tools" not in second.output and "README.md.new.new" in second.output
    assert b"# New." in (folder / "mine/welcome.py.new").read_bytes()
    assert b"from mine.loop import" in (folder / "mine/__init__.py").read_bytes()
    third = loopbook("export", work, "--to", folder)
    assert third.exit_code == 1 and "The new text is in mine/welcome.py.new" in third.output
    assert "fails its tests: test_ask - TypeError" in third.output


def test_an_earlier_export_beside_the_notebooks_is_no_module_of_the_learners(loopbook, tmp_path):
    save(starter("00_welcome", ask=reference("ask")), tmp_path / "00_welcome.ipynb")
    for _ in range(2):
        assert loopbook("export", tmp_path, "--to", tmp_path / "mine").exit_code == 0
    assert not (tmp_path / "mine/mine/local").exists()


def test_an_answer_that_stops_the_import_is_named(loopbook, tmp_path):
    notebook = starter(
        "00_welcome", ask="def ask(chat, question):\n    return LATER\nLATER = 1 / 0"
    )
    save(notebook, tmp_path / "work" / "00_welcome.ipynb")
    result = loopbook("export", tmp_path / "work", "--to", tmp_path / "mine")
    assert result.exit_code == 1 and "welcome.py, line 10: ZeroDivisionError" in result.output


@pytest.mark.parametrize(
    ("to", "files", "says"),
    [
        ("2agents", {}, "cannot name a package"),
        ("class", {}, "cannot name a package"),
        ("json", {}, "already has a package called json. Try --to my_json"),
        ("openai", {}, "already has a package called openai"),
        ("work", {}, "has your notebooks"),
        ("mine", {"mine": "A file."}, "is a file"),
        ("mine", {"mine/pyproject.toml": ""}, "holds a project"),
        ("mine", {"mine/.loopbook-export.json": "{"}, "is damaged"),
        ("mine", {"mine/.loopbook-export.json": {"format": 2}}, "by a newer Loopbook"),
        ("mine", {}, "has no answer to export yet"),
        ("mine", {"work/02_react.ipynb": json.dumps(starter("02_react"))[:999]}, "is cut off"),
    ],
)
def test_what_cannot_be_exported_is_refused_and_nothing_is_written(
    loopbook, tmp_path, to, files, says
):
    write(tmp_path, {"work/01_loop.ipynb": starter("01_loop"), **files})
    before = sorted(tmp_path.rglob("*"))
    result = loopbook("export", tmp_path / "work", "--to", tmp_path / to)
    assert result.exit_code == 2 and says in result.output
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.skipif(not os.environ.get("LOOPBOOK_RUN_SETUP"), reason="it needs the network")
def test_it_installs_where_loopbook_is_not(exported, tmp_path):
    source = shutil.copytree(exported[0], tmp_path / "source")
    install = ["pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "site", source]
    subprocess.run([sys.executable, "-m", *install], check=True)
    assert "--agent" in run_alone(tmp_path / "site", "my_agents", "--help").stdout
