"""Which of a learner's code goes into the package, and that it means there what it meant."""

import sys
from importlib import import_module

import pytest

from autograder.catalogue import CHECKOUT, chapters
from autograder.diagnosis.report import Outcome, Report, unwritten
from autograder.learner.export.answers import Work
from autograder.learner.export.keys import MASK, KeyFilter
from autograder.learner.export.project import make_project
from autograder.learner.export.writing import write_project
from autograder.notebooks.reader import read_notebook
from tests.autograder.learner.export.test_command import run_alone
from tests.classes import write
from tests.notebooks import code, insert, save, starter


def project_of(folder, *notebooks):
    """As if every answer had passed."""
    works = []
    for number, notebook in enumerate(notebooks):
        saved = read_notebook(save(notebook, folder / f"{number}.ipynb"))
        passed = [Outcome("check", 1, "passed")]
        works.append(Work(saved, [Report(one.name, 1, passed) for one in saved.chapter.exercises]))
    return make_project("mine", works)


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Exports chapter 01 with these cells, and imports it from another folder."""

    def export(first, second="def run_agent(): pass", above="", below="", files=None):
        notebook = starter("01_loop", run_tool_call=first, run_agent=second)
        insert(insert(notebook, "setup-imports", code(above)), "check-run_agent", code(below))
        project = project_of(write(tmp_path / "work", files or {}), notebook)
        write(tmp_path / "mine", project.files)
        monkeypatch.syspath_prepend(tmp_path / "mine")
        return (
            import_module("mine"),
            project.files["mine/loop.py"].decode(),
            project.state + project.faults,
        )

    yield export
    for name in [name for name in sys.modules if name.partition(".")[0] == "mine"]:
        del sys.modules[name]


def returning(value, name="run_tool_call"):
    return f"def {name}():\n    return {value}\n"


def test_every_chapter_in_a_strangers_style_works_without_loopbook(tmp_path, python):
    notebooks = []
    for chapter in chapters().values():
        source = (CHECKOUT / "tests/answers" / f"{chapter.module}_2.py").read_text(encoding="utf-8")
        stubs = dict.fromkeys((one.name for one in chapter.exercises), "")
        notebooks.append(starter(chapter.id, **stubs | {chapter.exercises[-1].name: source}))
    project = project_of(tmp_path / "work", *notebooks)
    assert len(project.state) == 1 and not any("references" in path for path in project.files)
    folder = write(tmp_path / "mine", project.files)
    assert python("ruff", "check", "--isolated", "--select", "F821", folder).returncode == 0
    assert "32 passed" in run_alone(folder, "pytest", "-p", "no:nbval").stdout
    needs = project.files["pyproject.toml"].decode()
    assert (
        all(name in needs for name in ("openai", "mcp", "pypdf", "langgraph"))
        and "jupyter" not in needs
    )


def test_only_what_the_check_saw_goes_in_with_its_comments(package):
    mine, text, _ = package(
        f"# Why I did it so.\n{returning('helper()  # And here.')}\nprint('trying it')",
        above="import math, random\ndef helper(): return 'old'\nunused = 1\n"
        "def helper(): return math.floor(1.5)",
        below=f"{returning(2)}\ndef helper(): return 3",
    )
    assert mine.run_tool_call() == 1
    assert "# Why I did it so." in text and "# And here." in text
    assert not any(word in text for word in ("old", "unused", "random", "trying", "return 2"))


@pytest.mark.parametrize(
    ("first", "second", "wanted"),
    [
        ("def clean(): return 1", "def clean(): return 2", (1, 2)),
        ("clean = lambda: 1", "old = clean\nclean = lambda: old() + 5", (1, 6)),
        ("N = 1\ndef clean(): return N", "N = N + 1\ndef clean(): return N", (1, 2)),
        (
            "from os import getpid as clean\nclean = int",
            "from builtins import str as clean",
            (0, ""),
        ),
    ],
)
def test_two_helpers_of_one_name_are_kept_apart(package, first, second, wanted):
    cells = f"{first}\n{returning('clean()')}", f"{second}\n{returning('clean()', 'run_agent')}"
    mine, *_ = package(*cells)
    assert (mine.run_tool_call(), mine.run_agent()) == wanted


@pytest.mark.parametrize(
    "cell",
    [
        "TABLE = {}\nTABLE['a'] = 1\nTABLE.update(b=2)\ndef f(): return sum(TABLE.values())",
        "T = []\ndef noted(g):\n    T.append(g)\n@noted\ndef g(): return 3\ndef f(): return T[0]()",
        "from functools import singledispatch\n@singledispatch\ndef g(x): return 0\n"
        "@g.register\ndef _(x: int): return 3\ndef f(): return g(1)",
        "try:\n    from nowhere import N\nexcept ImportError:\n    N = 3\ndef f(): return N",
        "N = 1; N += 2\ndef f(): return N",
        "from math import *\ndef f(): return floor(pi)",
        "from __future__ import annotations\ndef f(x: Unknown = 3): return x",
        "if ready('run_agent'):\n    def f(): return len('''a\n ''')",
        "%%time\ndef f(): return 3",
        "def f():\n    é = 3; from course import Todo, get_weather\n    return Todo(é).text",
        "import course\ndef f(): return course.calculate('1 + 2')",
        "import course.kit.types\ndef f(): return course.kit.types.Todo(3).text",
        "from course import *\ndef f(): return Todo(3).text",
        "import solutions.todo\ndef f(): return len(solutions.todo.parse_todos(['a', 'b', 'c']))",
        "from solutions import todo\ndef f(): return len(todo.parse_todos(['a', 'b', 'c']))",
        "from solutions.practice.loop import read_wrong_count as g\ndef f(): return g()[0] + 2",
        "import loop\ndef f(): return loop.three()",
        "from lib.numbers import THREE\ndef f(): return THREE",
        "D = {}\ndef set_up(d): d['n'] = 3\nset_up(D)\ndef f(): return D['n']",
        "D = {'p': {}}\np = D['p']\np['n'] = 3\ndef f(): return D['p']['n']",
        "D = {'p': [1]}\nD['p'].append(2)\nD['p'][0] = 1\ndef f(): return sum(D['p'])",
        "A, B = [1], []\nfor one in (A, B): one.append(1)\ndef f(): return len(A + B)",
        "class A: pass\nsetattr(A, 'n', 3)\ndef f(): return A.n",
        "import os\nos.environ['N_3'] = '3'\ndef f(): return int(os.environ.pop('N_3'))",
        "%run helpers.py\ndef f(): return from_the_file",
        "from pathlib import Path\nN = open('prompt.txt').read()\n"
        "def f(): return int(f\"{Path('prompt.txt').read_text()}\") * len(N)",
    ],
)
def test_a_habit_that_grading_allows_survives(package, cell):
    files = {
        "loop.py": "from lib import numbers\nfrom course import Todo\n"
        "def three(): return Todo(numbers.THREE).text",
        "lib/numbers.py": "\ufeffTHREE = 3\r\n",
        "helpers.py": "from_the_file = 3",
        "prompt.txt": "3",
    }
    mine, *_ = package(returning("f()"), above=cell, files=files)
    assert mine.run_tool_call() == 3


def test_a_name_that_no_cell_defines_is_reported(package):
    *_, state = package(
        returning("gone + 1"), "import_me = 1\ndef run_agent():\n    import nowhere"
    )
    assert "loop.py uses gone, which no Python cell there defines." in state
    assert (
        "Your code imports nowhere, which is neither installed nor beside your notebooks." in state
    )


@pytest.mark.parametrize(
    "experiment",
    [
        "print(counted(lambda: 1))",
        "mine = scripted('Hi.')\ncounted(mine)",
        "from openai import OpenAI\nclient = OpenAI()\nsend = client.chat\nreply = counted(send)",
    ],
)
def test_an_experiment_stays_behind_though_it_changes_a_value(package, experiment):
    above = f"USED = []\ndef counted(model): USED.append(model)\n{experiment}"
    mine, *_ = package(returning("counted and USED"), above=above)
    assert mine.run_tool_call() == []


def test_settings_are_loaded_before_they_are_read(package):
    above = "import os\nfrom dotenv import load_dotenv\nload_dotenv('none')\nN = os.getenv('N')"
    assert "load_dotenv('none')\n\n\nN = " in package(returning("N"), above=above)[1]


def test_every_comment_around_an_answer_comes_along(package):
    cell = f"# Head.\n\n{returning(1)}    # Inner.\n\n# Tail.\n\n# Of the print.\nprint(1)\n"
    text = package(cell, f"{returning(2, 'run_agent')}# Last.")[1]
    assert all(word in text for word in ("Head", "Inner", "Tail", "Last")) and "print" not in text


def test_a_file_that_is_not_copied_is_named_and_one_that_is_written_stays(package, tmp_path):
    files = {"p.txt": "a", "big.txt": "a" * 1_000_001, "log.txt": "Private.", "texts/a.txt": "a"}
    cell = "from pathlib import Path\nP = 'p.txt'\n" + returning(
        "open(P), open('big.txt'), Path('texts'), open('log.txt', 'a'), Path('log.txt').stat()"
    )
    *_, state = package(cell, files=files)
    assert [line.split()[3] for line in state[1:]] == ["big.txt,", "p.txt,", "texts,"]
    assert not (tmp_path / "mine/mine/data").exists()


def test_an_answer_is_not_blamed_for_one_that_the_package_takes_from_the_course(tmp_path):
    saved = read_notebook(save(starter("03_planning"), tmp_path / "03.ipynb"))
    passed, failed = [Outcome("check", 1, "passed")], [Outcome("check", 1, "failed")]
    reports = [
        Report("run_steps", 3, failed),
        Report("parse_plan", 3, problem=unwritten("parse_plan")),
        Report("make_plan", 3, passed, borrowed=["parse_plan"]),
        Report(
            "run_plan_and_execute", 3, passed, borrowed=["run_steps", "parse_plan", "make_plan"]
        ),
    ]
    assert Work(saved, reports).faults == {
        "run_steps": "does not pass stage 1 yet",
        "parse_plan": "is not written yet",
        "run_plan_and_execute": "does not pass yet with your run_steps",
    }


def test_a_file_with_a_key_is_copied_without_it_and_env_never(package, tmp_path):
    files = {
        ".env": "set MY_PAT=open7sesame",
        "p.txt": "Use open7sesame.",
        "h.py": "X = 'open7sesame'",
    }
    body = "open('p.txt').read(), h.X, lambda: open('.env')"
    mine, *_ = package(f"import h\n{returning(body)}", files=files)
    assert mine.run_tool_call()[:2] == (f"Use {MASK}.", MASK)
    assert not list((tmp_path / "mine").rglob(".env"))


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("client = OpenAI(api_key='{}')", "0123456789abcdef"),
        ("os.environ['OPENAI_API_KEY'] = \"{}\"", "AbCdEfGhIjKl"),
        ("key = os.getenv('LLM_API_KEY', '{}')", "abc123.def456"),
        ("# {}", "sk-proj-abcdefghijkl"),
        ("TOKEN: str = '{}'", "4f9a8b7c6d5e4f3a2b1c"),
        ("headers = {{'Authorization': 'Bearer {}'}}", "abc123def456"),
        ("URL = 'https://me:{}@models.example/v1'", "pw"),
        ("URL = 'https://models.example/v1?api_key={}'", "abc123def456"),
    ],
)
def test_a_key_is_known_by_its_shape(tmp_path, line, key):
    assert KeyFilter(tmp_path).masked(line.format(key)) == line.format(MASK)


def test_no_right_answer_is_taken_for_a_key(tmp_path):
    write(tmp_path, {".env": "LLM_API_KEY=not-needed\nLLM_TOKEN_CAP=10000000\n"})
    files = [*(CHECKOUT / "solutions").rglob("*.py"), *(CHECKOUT / "tests/answers").rglob("*.py")]
    text = "".join(file.read_text(encoding="utf-8") for file in files)
    text += "key = 'inputSchema'; limit = 10000000; api_key = 'not-needed'; ('api_key', 'base_url')"
    text += "# sk-learn-is-a-library"
    assert KeyFilter(tmp_path).masked(text) == text


def test_a_file_that_is_no_longer_needed_goes_unless_edited_code_may_import_it(tmp_path):
    write_project(tmp_path, {"a.py": b"1\n", "b.py": b"2\n", "c.py": b"3\n"})
    write(tmp_path, {"a.py": "1\r\n"})
    assert write_project(tmp_path, {"a.py": b"4\n", "b.py": b"2\n"}) == {}
    assert not (tmp_path / "c.py").exists() and (tmp_path / "a.py").read_bytes() == b"4\n"
    write(tmp_path, {"a.py": "import b"})
    assert write_project(tmp_path, {"a.py": b"4\n"}) == {} and (tmp_path / "b.py").exists()
