import re
from dataclasses import replace

from course import as_dict, count_tokens
from solutions.loop import run_tool_call


def view_file(repo: Repository, path: str, start: int = 1, *, size: int = 40) -> str:
    """A window of `size` numbered lines of a file, and where in the file it is."""
    by_number = dict(enumerate(map(shorten, lines_of(repo.read(path))), 1))
    if start != 1 and start not in by_number:
        raise ValueError(f"There is no such line. The number of lines is {len(by_number)}.")
    text, number = "", start
    while number in by_number and number < start + size:
        text += str(number).rjust(5) + "| " + by_number[number] + "\n"
        number += 1
    onward = f"continues at line {number}" if number in by_number else "end of file"
    return text + f"[{path}, total lines: {len(by_number)}; {onward}]"


def edit_file(repo: Repository, path: str, old: str, new: str) -> str:
    """Put `new` in the one place where `old` stands, or raise ValueError and change nothing."""
    before = repo.read(path)
    heads = [before[: found.start()] for found in re.finditer(f"(?={re.escape(old)})", before)]
    numbers = [len(head.split("\n")) for head in heads[:8]]
    after = before.replace(old, new)
    was_python = path.endswith(".py") and syntax_error(before) == ""
    faults = {
        "Quote the text that you want to replace.": old.isspace() or old in ("", new),
        f"That text is not in {path}.": not heads,
        f"That text begins on lines {numbers}. Quote more.": len(heads) > 1,
        f"That would break the file: {syntax_error(after)}": was_python and syntax_error(after),
    }
    for message, is_so in faults.items():
        if is_so:
            raise ValueError(message)
    repo.write(path, after)
    last = numbers[0] + new.count("\n")
    rows = enumerate(lines_of(after), 1)
    return "".join(f"{n:>5}| {shorten(row)}\n" for n, row in rows if numbers[0] - 3 <= n <= last)


def run_tests(repo: Repository, *, seconds: float = 60, limit: int = 2000) -> str:
    """Run the tests, and say how it went in at most `limit` characters."""
    run = repo.test(seconds)
    if run.code == 0:
        return "PASSED: every test is green."
    head = f"TIMED OUT after {seconds:g} s" if run.code is None else f"FAILED (exit {run.code})"
    lines = [shorten(line) for line in lines_of(run.output) if any(map(str.isalnum, line))]
    whole = "\n".join([head, *lines])
    if len(whole) <= limit:
        return whole
    head += " [start of output cut]"
    tail = whole[-(limit - len(head)) :]
    return head + tail[tail.index("\n") :]


class Bench:
    """The tools, with a record of which states of the files passed, and a way back to one."""

    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self.originals: dict[str, str] = {}
        self.green: dict[str, str] | None = None
        self.last_run: tuple[dict[str, str], bool] | None = None
        plain = coding_tools(repo)
        self.tools = plain | [
            replace(plain["edit_file"], function=self.edit),
            replace(plain["run_tests"], function=self.test),
        ]

    def changes(self) -> dict[str, str]:
        now = {name: self.repo.read(name) for name in self.originals}
        return {name: text for name, text in now.items() if text != self.originals[name]}

    def edit(self, path: str, old: str, new: str) -> str:
        name = self.repo.name(path)
        if not name.endswith(".py") or is_test(name):
            raise ValueError(f"{name} is read-only. Mend the source code instead.")
        self.originals.setdefault(name, self.repo.read(name))
        return edit_file(self.repo, name, old, new)

    def test(self) -> str:
        outcome, changes = run_tests(self.repo), self.changes()
        passed = outcome.startswith("PASSED")
        self.last_run = (changes, passed)
        if passed and changes:
            self.green = changes
        return outcome

    def objection(self) -> str:
        """Why the model may not stop yet, or `""`."""
        if self.green is not None:
            return ""
        changes = self.changes()
        if not changes:
            return "No file has changed yet. Find the fault and mend it."
        if self.last_run == (changes, False):
            return "The tests failed on the files as they are. Keep going."
        return "You have not run the tests since your last edit. Run them."

    def roll_back(self) -> None:
        """Go back to the last state that passed, or to the originals if none did."""
        for name, text in (self.originals | (self.green or {})).items():
            if self.repo.read(name) != text:
                self.repo.write(name, text)


def recent(turns: list[list[dict]], budget: int = 5000) -> list[dict]:
    """The newest whole turns that fit the budget, and always the last one."""
    kept: list[dict] = []
    for turn in reversed(turns):
        if kept and count_tokens(turn + kept) > budget:
            break
        kept = turn + kept
    return kept


def my_coder(chat: Chat, report: str, repo: Repository, *, max_calls: int = 30) -> Result:
    """Only the model runs the tests. It leaves the last change that passed, or no change."""
    bench = Bench(repo)
    opening = [
        {"role": "system", "content": f"{CODER} Run the tests before and after you edit."},
        {"role": "user", "content": f"{report}\n\nFiles: {', '.join(repo.files())}"},
    ]
    turns: list[list[dict]] = []
    for _ in range(max_calls):
        response = chat(messages=opening + recent(turns), tools=bench.tools.schemas)
        reply = response.choices[0].message
        if reply.tool_calls:
            results = [run_tool_call(one, bench.tools) for one in reply.tool_calls]
            turns.append([as_dict(reply), *results])
        elif objection := bench.objection():
            said = {"role": "assistant", "content": reply.content or "(nothing)"}
            turns.append([said, {"role": "user", "content": objection}])
        else:
            break

    bench.roll_back()
    if bench.green is None:
        return Result("No change passed the tests, so the files are as they were.", "unfinished")
    return Result(f"The tests pass with changes to {', '.join(bench.green)}.", "fixed")
