"""Chapter 14: a coding agent, and the tools that it works with."""

__all__ = ["edit_file", "my_coder", "run_tests", "view_file"]

# %% imports
import ast
import difflib
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from course import Chat, Repository, Result, Toolbox, is_test
from solutions.context import Session
from solutions.evaluation import limited
from solutions.hybrids import OutOfCalls


# %% lines_of
def lines_of(text: str) -> list[str]:
    """A text's lines as Python numbers them. `splitlines` would also split at a form feed."""
    return text.removesuffix("\n").split("\n") if text else []


def shorten(line: str) -> str:
    """At most 200 characters of a line, and a mark if it has more."""
    return line if len(line) <= 200 else f"{line[:200]}..."


# %% view_file
def view_file(repo: Repository, path: str, start: int = 1, *, size: int = 40) -> str:
    """A window of `size` numbered lines of a file, and where in the file it is."""
    ### BEGIN SOLUTION
    lines = lines_of(repo.read(path))
    if not 1 <= start <= max(len(lines), 1):
        raise ValueError(f"{path} has {len(lines)} lines, so start cannot be {start}.")
    window = lines[start - 1 : start - 1 + size]
    shown = [f"{path} has {len(lines)} lines."]
    shown += [f"{number}|{shorten(line)}" for number, line in enumerate(window, start)]
    if start + size <= len(lines):
        shown.append(f"For more, view it with start={start + size}.")
    return "\n".join(shown)
    ### END SOLUTION


# %% syntax_error
def syntax_error(code: str) -> str:
    """What Python says is wrong with this code, and on which line, or `""`. It runs nothing."""
    try:
        ast.parse(code)
    except SyntaxError as error:
        return f"{error.msg}, on line {error.lineno}"
    except (ValueError, RecursionError, MemoryError) as error:
        return f"Python cannot read it: {error}"
    return ""


# %% edit_file
def edit_file(repo: Repository, path: str, old: str, new: str) -> str:
    """Put `new` in the one place where `old` stands, or raise ValueError and change nothing."""
    ### BEGIN SOLUTION
    text = repo.read(path)
    if not old.strip() or old == new:
        raise ValueError("old is text of the file, and new is different text to put in its place.")
    places = [at for at in range(len(text)) if text.startswith(old, at)]
    numbers = [text.count("\n", 0, at) + 1 for at in places[:10]]
    if not places:
        near = difflib.get_close_matches(old.strip().split("\n")[0], lines_of(text), 1, 0.5)
        advice = f"The nearest line is:\n{shorten(near[0])}" if near else "View it, and copy it."
        raise ValueError(f"Nothing was changed: old is not in {path}. {advice}")
    if len(places) > 1:
        where = ", ".join(map(str, numbers))
        raise ValueError(f"Nothing was changed: old is on the lines {where}. Add the line above.")
    changed = text.replace(old, new)
    is_python = repo.name(path).endswith(".py")
    if is_python and (error := syntax_error(changed)) and not syntax_error(text):
        raise ValueError(f"Nothing was changed: the result would not be valid Python: {error}.")
    repo.write(path, changed)
    shown = view_file(repo, path, max(numbers[0] - 2, 1), size=new.count("\n") + 5)
    return f"Changed. {shown}"
    ### END SOLUTION


# %% run_tests
def run_tests(repo: Repository, *, seconds: float = 60, limit: int = 2000) -> str:
    """Run the tests, and say how it went in at most `limit` characters."""
    ### BEGIN SOLUTION
    run = repo.test(seconds)
    if run.code == 0:
        return "PASSED"
    verdict = f"TIMED OUT after {seconds:g} seconds" if run.code is None else "FAILED"
    lines = [shorten(line) for line in lines_of(run.output) if line.strip("=- ")]
    kept: list[str] = []
    room = limit - 80
    while lines and len(lines[-1]) < room:
        kept.append(lines.pop())
        room -= len(kept[-1]) + 1
    note = [f"({len(lines)} earlier lines are cut.)"] if lines else []
    return "\n".join([verdict, *note, *reversed(kept)])
    ### END SOLUTION


# %% coding_tools
CODER = (
    "You mend bugs in a Python repository. Only a call of edit_file changes a file. "
    "The tests are right, so never change them."
)
FIND_IT = "Say in two sentences which line is at fault, and what it should be."
MEND_IT = "Now make that change with edit_file."


def coding_tools(repo: Repository) -> Toolbox:
    """Your three functions as tools for one repository. A model sets none of their limits."""

    def view(path: str, start: int = 1) -> str:
        """Show a file, with a number and a bar before each line."""
        return view_file(repo, path, start)

    def edit(path: str, old: str, new: str) -> str:
        """Replace the text old by the text new. Copy old from the file, without line numbers."""
        return edit_file(repo, path, old, new)

    def test() -> str:
        """Run the tests."""
        return run_tests(repo)

    names = {"view": "view_file", "edit": "edit_file", "test": "run_tests"}
    return Toolbox(
        [replace(one, name=names[one.name]) for one in Toolbox([view, edit, test]).values()]
    )


# %% my_coder
def my_coder(chat: Chat, report: str, repo: Repository, *, max_calls: int = 30) -> Result:
    """Your own design: it mends the fault that the report tells of, or says that it has not."""
    ### BEGIN SOLUTION
    tools = coding_tools(repo)
    sources = [name for name in repo.files() if name.endswith(".py") and not is_test(name)]
    listed = ", ".join(sources[:50])
    edit = tools["edit_file"]

    def edit_source(path: str, old: str, new: str) -> object:
        if repo.name(path) not in sources:
            raise PermissionError(f"{path} must stay as it is. You may change only: {listed}.")
        return edit.function(path, old, new)

    def window(name: str) -> str:
        with suppress(ValueError):  # A file may be too large, or in another encoding.
            return view_file(repo, name)
        return ""

    tools |= [replace(edit, function=edit_source)]
    budget = limited(chat, max_calls)
    with suppress(OutOfCalls, PermissionError):
        outcome = run_tests(repo)
        # Each attempt starts afresh from the files, since a model repeats what it sees it said.
        for attempt in count(1):
            likely = sorted(sources, key=lambda name: Path(name).stem not in report + outcome)
            windows = "\n\n".join(map(window, likely[:3]))
            task = f"Bug report: {report}\n\nFiles: {listed}\n\n{windows}\n\n{outcome}"
            session = Session(budget, tools, system=CODER)
            for message in (f"{task}\n\nAttempt {attempt}. {FIND_IT}", MEND_IT):
                answer = session.send(message).answer
                if repo.diff() and (outcome := run_tests(repo)).startswith("PASSED"):
                    return Result(answer, "fixed")
    return Result("", "unfinished")
    ### END SOLUTION
