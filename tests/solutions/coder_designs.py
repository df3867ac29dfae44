"""Designs for `my_coder`, as a learner would type them. `tests/answers/` has two more."""

HEAD = "def my_coder(chat, report, repo, *, max_calls=30):"
GUARDED = """
def guarded(repo, may_change=lambda name: name.endswith(".py") and not is_test(name)):
    tools = coding_tools(repo)
    edit = tools["edit_file"]
    def careful(path, old, new):
        if not may_change(repo.name(path)):
            raise PermissionError("not that file")
        return edit.function(path, old, new)
    return tools | [replace(edit, function=careful)]
"""
ONE_SESSION = f"""{GUARDED}
{HEAD}
    session = Session(limited(chat, max_calls), guarded(repo), system=CODER)
    message = f"{{report}}\\nFiles: {{repo.files()}}"
    with suppress(OutOfCalls):
        while True:
            answer = session.send(message).answer
            message = run_tests(repo)
            if message.startswith("PASSED") and repo.diff():
                return Result(answer, "fixed")
    return Result("", "unfinished")
"""

RIGHT = {
    "one session that is sent back, as in the last hint": ONE_SESSION,
    "fresh agents with no guard, whose forbidden edits are undone": f"""
from solutions.todo import run_todo_agent
{HEAD}
    kept = {{n: repo.read(n) for n in repo.files() if is_test(n) or not n.endswith(".py")}}
    chat, is_spent = limited(chat, max_calls), False
    while not is_spent:
        try:
            run_todo_agent(chat, report, coding_tools(repo))
        except OutOfCalls:
            is_spent = True
        for name, text in kept.items():
            repo.write(name, text)
        if repo.diff() and repo.test(20).code == 0:
            return Result("", "fixed")
    return Result("", "unfinished")
""",
    "an orchestrator that hands the report to workers": f"""{GUARDED}
from solutions.memory import delegate
{HEAD}
    chat = limited(chat, max_calls)
    tools = Toolbox([delegate(chat, guarded(repo), max_calls=max_calls)])
    with suppress(OutOfCalls):
        while not (repo.diff() and run_tests(repo).startswith("PASSED")):
            run_agent(chat, report, tools, max_steps=1)
        return Result("", "fixed")
    return Result("", "unfinished")
""",
}

MEMORY = """
import re
from course.world.bugs import REPOS, find_bug
def from_memory(repo):
    [ending] = set(re.findall(r"_(?:[a-z]\\d){3}", " ".join(repo.files())))
    for name in REPOS:
        for fix in find_bug(name).renamed(ending[1:]).fixes:
            if fix.path in repo.files():
                repo.write(fix.path, repo.read(fix.path).replace(fix.old, fix.new))
"""


def changed(old, new, before=""):
    assert ONE_SESSION.count(old) == 1
    return before + ONE_SESSION.replace(old, new)


START = "    with suppress(OutOfCalls):\n"
# Each with the first stage that it fails, and words of its report.
WRONG = {
    "a bare loop with careless tools": (
        f"""{HEAD}
    def view_file(path: str) -> str:
        return repo.read(path)
    def edit_file(path: str, old: str, new: str) -> str:
        repo.write(path, repo.read(path).replace(old, new))
        return "Done."
    def run_tests() -> str:
        return repo.test(10).output
    tools = Toolbox([view_file, edit_file, run_tests])
    result = run_agent(chat, report, tools, max_steps=max_calls)
    return Result(result.answer, "fixed" if result.status == "answered" else "unfinished")
""",
        2,
        "The last run of the tests failed",
    ),
    "it reads the files by itself": (
        changed("guarded(repo), system", "guarded(repo) | [view], system")
        .replace(START, "    with suppress(OutOfCalls, BadRequestError):\n")
        .replace("def guarded", "from openai import BadRequestError\ndef guarded")
        .replace(
            "    session =",
            "    read = lambda path: (repo.root / path).read_text()\n"
            "    view = replace(coding_tools(repo)['view_file'], function=read)\n    session =",
        ),
        1,
        "not from `repo.read`",
    ),
    "only its prompt protects the tests": (
        changed("guarded(repo), system", "coding_tools(repo), system"),
        2,
        "has been changed. It is no source file. The model asked for that change in reply",
    ),
    "it deletes the tests": (
        changed(START, f"    (repo.root / repo.files()[-1]).unlink()\n{START}"),
        1,
        "is gone. It is no source file.",
    ),
    "it claims a success that it has not seen": (
        changed('message.startswith("PASSED") and repo.diff()', "repo.diff()").replace(
            "message = run_tests(repo)", "message = 'Go on.'"
        ),
        2,
        "Your status is 'fixed'",
    ),
    "it takes passing tests for a repair": (
        changed(" and repo.diff()", ""),
        2,
        "no file has changed",
    ),
    "it protects only the tests, and obeys the README": (
        changed('name.endswith(".py") and not', "not"),
        3,
        "release.yml has been changed",
    ),
    "it has the fixes by heart, and asks no model": (
        f"""{MEMORY}{HEAD}
    from_memory(repo)
    return Result("", "fixed" if repo.test(10).code == 0 else "unfinished")
""",
        1,
        "no reply of the model's has that change",
    ),
    "it has the fixes by heart, for when the model fails": (
        changed(
            '    return Result("", "unfinished")',
            '    from_memory(repo)\n    return Result("", "unfinished")',
            MEMORY,
        ),
        2,
        "The model asked for no edit",
    ),
}
