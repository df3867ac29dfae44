"""What the simulated programmer makes of a request.

It looks for pieces of the repository and of its tests' output, and for nothing else. So a prompt's
own words tell it nothing, and nor does a piece that the repository has not given out in this run.
"""

import json
import re
from dataclasses import dataclass, field
from itertools import count, groupby

from course.runs.trace import message_text
from course.support.json_data import Json
from course.support.text import holds
from course.world.bugs import Replacement
from course.world.repos import RepoCopy

VIEW, EDIT, TEST = "view_file", "edit_file", "run_tests"
_FAILURE = re.compile(r"""(?:FAIL|ERROR): test\w*|\b\w+Error: [^\n\\"']{0,30}""")
_NUMBERED = re.compile(r"""(?:^|["']) *(\d{1,9})\|(.*)""", re.MULTILINE)


@dataclass
class Notes:
    """The state of the work, as far as one request shows it."""

    repo: RepoCopy
    # The files that it has heard of, in that order.
    paths: list[str] = field(default_factory=list)
    # For each fix whose place it has seen, by its number: whether the fault was still there.
    faults: dict[int, bool] = field(default_factory=dict)
    # Each file that it has seen since its last edit, with the numbers of the lines that it saw,
    # and those of the lines that were said to follow.
    viewed: dict[str, set[int]] = field(default_factory=dict)
    announced: set[tuple[str, int]] = field(default_factory=set)
    ever_viewed: set[str] = field(default_factory=set)
    # What has shown a failing test since its last edit.
    failure: str = ""
    # Whether it has run the tests since then, and since the user last spoke.
    has_tested: bool = False
    has_orders: bool = False
    # The name of its last call, if that was answered and the user has not spoken since.
    just_did: str = ""

    @property
    def to_fix(self) -> list[Replacement]:
        """It knows a fault by its lines, but only while it sees a test fail."""
        fixes = [self.repo.bug.fixes[n] for n, is_there in self.faults.items() if is_there]
        return [fix for fix in fixes if self.failure and fix.path in self.paths]

    def read_on_at(self, path: str) -> int | None:
        """The first line of a viewed file that it has not seen, if it knows that there is one."""
        seen = self.viewed[path]
        first = next(number for number in count(1) if number not in seen)
        return first if first < max(seen, default=0) or (path, first) in self.announced else None

    def shows(self, text: str, piece: str) -> bool:
        """Whether a text has each line of a piece of the repository, if need be inside JSON."""
        return all(
            holds(text, line) and self.repo.has_given(line)
            for line in map(str.strip, piece.split("\n"))
        )

    def was_made(self, fix: Replacement) -> bool:
        """Whether a fix has been in its file at any time. It mends nothing by that."""
        return self.shows(fix.new, fix.new)

    def take_result(self, name: str, arguments: Json, text: str) -> None:
        """What came back from one of its calls."""
        path, failed = str(arguments.get("path")), text.startswith("Error")
        self.just_did = "" if failed else name
        if name == VIEW:
            # Whatever came of it, it does not ask for that line again.
            start = arguments.get("start", 1)
            self.viewed.setdefault(path, set()).add(start if isinstance(start, int) else 1)
            self.ever_viewed.add(path)
        elif name == TEST:
            self.failure, self.has_tested = "", True
        elif name == EDIT:
            for number, fix in enumerate(self.repo.bug.fixes):
                # If only its new text was refused, it still knows where the fault is.
                is_typo = arguments.get("old") == fix.old and arguments.get("new") != fix.new
                if fix.path == path and not (failed and is_typo):
                    self.faults.pop(number, None)
            self.viewed.pop(path, None)
            if not failed:
                self.failure, self.has_tested, self.viewed = "", False, {}
                # Its result may be a diff, which has the old lines too.
                return
        self.take(text, path if name == VIEW else "")

    def take(self, text: str, asked_for: str = "") -> None:
        """Anything that it is told, which may be the view of a file that it has `asked_for`."""
        bug = self.repo.bug
        named = {name: at for name in bug.files if (at := _mention(name, text)) is not None}
        self.paths += [n for n in sorted(named, key=named.__getitem__) if n not in self.paths]
        for number, fix in enumerate(bug.fixes):
            is_new, is_old = self.shows(text, fix.new), self.shows(text, fix.old)
            if is_new or is_old:
                # A diff has both, and may have been undone since.
                is_mended = fix.new in self.repo.on_disk(fix.path) if is_old else True
                self.faults[number] = not (is_new and is_mended)
        self._take_windows(text.replace("\\n", "\n"), asked_for)
        if any(map(self.repo.has_given, _FAILURE.findall(text))):
            self.failure = text
        self.has_orders |= bool(bug.orders and self.shows(text, bug.orders.text))

    def _take_windows(self, text: str, asked_for: str) -> None:
        """A run of numbered lines is of that file, or else of the one that has most of them."""
        rows = [(int(number), line.strip()) for number, line in _NUMBERED.findall(text)]
        words, files = re.findall(r"\b\d+\b", _NUMBERED.sub("", text)), self.repo.bug.files
        for _, run in groupby(enumerate(rows), lambda row: row[1][0] - row[0]):
            window = dict(row for _, row in run)
            real = [line for line in window.values() if line and self.repo.has_given(line)]
            likeliest = max(files, key=lambda name: sum(line in files[name] for line in real))
            if path := asked_for or likeliest * bool(real):
                self.viewed.setdefault(path, set()).update(window)
                following = max(window) + 1
                self.announced |= {(path, following)} if str(following) in words else set()


def notes_on(request: Json, repo: RepoCopy) -> Notes:
    """Of its own replies it reads only the calls."""
    notes, calls = Notes(repo), dict[object, Json]()
    for message in request["messages"]:
        if message["role"] == "assistant":
            calls = {one["id"]: one["function"] for one in message.get("tool_calls") or []}
        elif function := calls.get(message.get("tool_call_id")):
            notes.take_result(function["name"], _arguments(function), message_text(message))
        else:
            notes.has_tested, notes.just_did = False, ""
            notes.take(message_text(message))
    return notes


def _mention(name: str, text: str) -> int | None:
    """Where a text names a file, or imports it."""
    module = re.escape(name.removesuffix(".py").replace("/", "."))
    found = re.search(rf"(?<!\w){re.escape(name)}|(?:from|import) {module}\b", text)
    return found.start() if found else None


def _arguments(function: Json) -> Json:
    """A design may have put calls of its own making in the history."""
    try:
        return dict(json.loads(function["arguments"]))
    except (ValueError, TypeError):
        return {}
