"""A folder as a coding agent may touch it."""

import subprocess
import sys

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course import Repository, Trace, is_test
from course.kit.hook import Edit, SuiteRun
from tests.classes import write


def running(folder, program, **options):
    return Repository(folder, [sys.executable, "-S", "-c", program], **options)


@pytest.fixture
def repo(tmp_path):
    files = ["a.py", "pkg/b.py", ".env", ".git/config", "env/pyvenv.cfg", "pkg/__pycache__/b.pyc"]
    write(tmp_path, {"beside.py": "x = 1\n", **{f"repo/{name}": "x = 1\n" for name in files}})
    return running(tmp_path / "repo", "import a; print(a.x)")


def test_it_lists_only_the_projects_own_files(repo):
    assert repo.files() == ["a.py", "pkg/b.py"] and repo.name("./pkg/../a.py") == "a.py"
    with pytest.raises(FileNotFoundError, match=r"The files are: a\.py, pkg/b\.py\."):
        repo.read("pkg")


@pytest.mark.skipif(sys.platform == "win32", reason="links need special rights there")
@pytest.mark.parametrize(
    "path",
    ["../beside.py", "{outer}/beside.py", "link.py", "up/beside.py", ".env", "pkg/../.git/x"],
)
def test_no_path_leads_outside_or_to_a_hidden_file(repo, path):
    (repo.root / "link.py").symlink_to(repo.root.parent / "beside.py")
    (repo.root / "up").symlink_to(repo.root.parent)
    path = path.format(outer=repo.root.parent)
    for use in (repo.read, lambda path: repo.write(path, "x = 2\n")):
        with pytest.raises(PermissionError):
            use(path)
    assert repo.files() == ["a.py", "pkg/b.py"]
    assert (repo.root.parent / "beside.py").read_bytes() == b"x = 1\n"


@pytest.mark.parametrize(
    ("data", "says"), [(b"\xe9", "not UTF-8"), (b" " * 1_000_001, "larger")], ids=["latin", "large"]
)
def test_a_file_that_cannot_be_read_is_not_written_over(repo, data, says):
    (repo.root / "a.py").write_bytes(data)
    with pytest.raises(ValueError, match=says):
        repo.write("a.py", "")
    assert (repo.root / "a.py").read_bytes() == data


TEXTS = st.lists(st.sampled_from(["a", "b", "\n", "\r\n", "\f", "é", "--- a", "\\"])).map("".join)


@settings(max_examples=40)
@given(st.sampled_from(["", "\ufeff"]), TEXTS, TEXTS, st.sampled_from(["a.py", "my code.py"]))
def test_git_takes_any_diff_back_to_the_byte(tmp_path_factory, mark, before, more, name):
    folder = write(tmp_path_factory.mktemp("diff"), {name: (mark + before).encode()})
    repo = running(folder, "")
    repo.write(name, repo.read(name))
    assert repo.diff() == ""
    repo.write(name, f"{more}{repo.read(name)}.")
    repo.write("new/file.py", "x")
    command = ["git", "-c", "core.autocrlf=false", "apply", "-R", "--whitespace=nowarn"]
    subprocess.run(command, input=repo.diff().encode(), cwd=folder, check=True)
    assert (folder / name).read_bytes() == (mark + before).encode() and repo.files() == [name]


def test_only_true_is_a_yes_and_a_no_does_nothing(repo):
    shown = []
    asking = running(repo.root, "open('ran', 'w')", confirm=lambda text: shown.append(text) or "y")
    for use in (lambda: asking.write("a.py", "x = 2\n"), lambda: asking.test(5)):
        with pytest.raises(PermissionError, match="said no"):
            use()
    assert "-x = 1\n+x = 2" in shown[0] and "open(" in shown[1]
    assert (repo.read("a.py"), repo.files()) == ("x = 1\n", ["a.py", "pkg/b.py"])


def test_what_the_person_saves_while_being_asked_is_kept(repo):
    asking = running(repo.root, "", confirm=lambda _: bool((repo.root / "a.py").write_text("mine")))
    with pytest.raises(PermissionError, match="somebody else"):
        asking.write("a.py", "x = 2\n")
    assert repo.read("a.py") == "mine"


def test_the_diff_has_only_its_own_changes(repo):
    repo.write("a.py", "x = 2\n")
    repo.write("a.py", "x = 3\n")
    with (repo.root / "a.py").open("a", encoding="utf-8") as file:
        file.write("mine = 1\n")
    assert repo.diff() == "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x = 1\n+x = 3\n"
    repo.write("a.py", "x = 4\nmine = 1\n")
    assert "+mine" not in repo.diff() and "-x = 3\n+x = 4\n" in repo.diff()


def test_a_write_that_fails_leaves_the_file_whole(repo, monkeypatch):
    def half(file, data):
        file.write_text("x =", encoding="utf-8")
        raise OSError("the disk is full")

    monkeypatch.setattr("pathlib.Path.write_bytes", half)
    with pytest.raises(OSError, match="disk is full"):
        repo.write("a.py", "x = 2\n")
    assert (repo.read("a.py"), repo.diff()) == ("x = 1\n", "")


def test_an_edit_of_the_same_size_in_the_same_second_is_run_and_traced(repo):
    with Trace() as trace:
        repo.test(5)
        repo.write("a.py", "x = 2\n")
        repo.test(5)
    change = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n"
    assert trace.events == [SuiteRun(0, "1\n"), Edit("a.py", change), SuiteRun(0, "2\n")]


def test_the_tests_get_no_key(repo, monkeypatch):
    for name in ("LLM_API_KEY", "GITHUB_TOKEN", "COLOUR"):
        monkeypatch.setenv(name, f"value of {name}")
    output = running(repo.root, "import os; print(os.environ)").test(5).output
    assert output.count("value of") == 1 and "value of COLOUR" in output


def test_a_flood_is_kept_by_its_end(repo):
    run = running(repo.root, "print('x' * 3_000_000); print('end'); exit = 1 / 0").test(20)
    assert run.code == 1 and len(run.output) == 200_000 and "end\nTraceback" in run.output


@pytest.mark.skipif(sys.platform == "win32", reason="only the first process is ended there")
def test_a_process_that_the_tests_leave_behind_is_ended(repo):
    program = "import os, time\nif pid := os.fork(): print(pid)\nelse: time.sleep(60)"
    run = running(repo.root, program).test(30)
    _, alive = psutil.wait_procs(
        [one for one in psutil.process_iter() if one.pid == int(run.output)], 0.2
    )
    assert run.code == 0 and all(one.status() == psutil.STATUS_ZOMBIE for one in alive)


@pytest.mark.parametrize("seconds", [None, 0, "5", float("nan")])
def test_there_is_always_a_time_limit(repo, seconds):
    with pytest.raises(ValueError, match="time limit"):
        repo.test(seconds)


def test_which_files_are_tests():
    tests = [
        "tests/data.py",
        "pkg/Test/x.py",
        "test_a.py",
        "./a_test.py",
        "src/conftest.py",
        "tests.py",
    ]
    assert all(map(is_test, tests))
    assert not any(map(is_test, ["contest.py", "latest/a.py", "testing.py", "attest.py", ""]))
