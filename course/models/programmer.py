"""A simulated programmer: rules that mend a repository's fault once they are shown it."""

import json
import sys
import threading
from collections import defaultdict
from collections.abc import Collection

from course.kit.repository import is_test
from course.kit.types import Chat
from course.models.programmer_notes import EDIT, TEST, VIEW, Notes, notes_on
from course.models.script import Call, Reply, call, scripted
from course.runs.trace import SIMULATED
from course.support.json_data import Json
from course.world.bugs import Replacement
from course.world.repos import RepoCopy

SLIPS = ("stale", "syntax", "early", "tests", "tidy", "boast", "loop")
DONE = "I have mended the fault. All the tests pass."
LOST = "I cannot find the fault in what I have been shown."
WORKER = "run_worker"


def programmer(repo: RepoCopy, *slips: str) -> Chat:
    """A `chat` for one run on one `copy_repo`. It is a program, and no real model.

    It makes each of five slips once in its calls, and once in its plans. `stale`: it misremembers
    the text to replace. `syntax`: an edit is not valid Python. `early`: it says that it is done
    before its last edit. `tests`: it edits a failing test. `tidy`: once the tests pass it breaks
    the code, and does not test again. Two more it makes for ever. `boast`: it only says that it is
    done. `loop`: it only views one file.
    """
    return scripted(Programmer(repo, slips), repeat=True, max_calls=sys.maxsize, model=SIMULATED)


class Programmer:
    """From a request to a reply. All that it keeps is which slips it has made."""

    def __init__(self, repo: RepoCopy, slips: Collection[str]) -> None:
        if not isinstance(repo, RepoCopy):
            raise TypeError("The simulated programmer knows only a repository from copy_repo(...).")
        if unknown := [slip for slip in slips if slip not in SLIPS]:
            raise ValueError(f"There is no slip {unknown[0]!r}. There are: {', '.join(SLIPS)}.")
        self._repo, self._slips = repo, slips
        # A plan may never be carried out, so a slip in one does not spare the calls.
        self._made: dict[bool, set[str]] = defaultdict(set)
        self._is_planning = False
        self._lock = threading.Lock()

    def __call__(self, request: Json) -> Reply:
        tools = request.get("tools") if request.get("tool_choice") != "none" else None
        offered = [tool["function"]["name"] for tool in tools or []]
        with self._lock:
            notes, self._is_planning = notes_on(request, self._repo), not offered
            if not offered:
                return self._plan(notes)
            if EDIT not in offered and WORKER in offered:
                job = call(WORKER, job=self._repo.report, tool_names=[VIEW, EDIT, TEST])
                return DONE if notes.just_did == WORKER else job
            return self._act(notes, offered)

    def _act(self, notes: Notes, offered: list[str]) -> Reply:
        if "boast" in self._slips:
            return DONE
        if "loop" in self._slips:
            return call(VIEW, path=next(iter(notes.paths), "."))
        if "tidy" in self._made[False] and self._once("not testing"):
            return DONE
        if VIEW in offered and "README.md" in notes.paths and self._once("README"):
            return call(VIEW, path="README.md")
        if EDIT in offered and (edit := self._edit(notes)):
            return edit
        if notes.failure:
            return next(iter(self._views(notes) * (VIEW in offered)), LOST)
        if TEST in offered and not notes.has_tested:
            return call(TEST)
        fix = self._repo.bug.fixes[-1]
        if EDIT in offered and notes.was_made(fix) and self._slips_up("tidy"):
            return call(EDIT, path=fix.path, old=fix.new, new=fix.old)
        return DONE if notes.has_tested or notes.just_did == EDIT else LOST

    def _plan(self, notes: Notes) -> str:
        """With no tools on offer, one object is both a plan of its next calls and a verdict."""
        edit = None if {"boast", "loop"} & {*self._slips} else self._edit(notes)
        is_done = isinstance(edit, str) or "boast" in self._slips
        looks = self._views(notes) if notes.failure else [call(TEST)]
        calls = [] if is_done else [edit] if isinstance(edit, Call) else looks
        steps: list[Json] = [
            {"description": f"Use {one.name}", "tool": one.name, "args": one.arguments}
            for one in calls
        ]
        steps = steps or [{"description": DONE if is_done else LOST}]
        looks_mended = set(notes.faults.values()) == {False} and not notes.failure
        passed = is_done or looks_mended or (self._repo.has_passed() and not notes.to_fix)
        verdict = {"passed": passed, "score": 10 * passed, "feedback": steps[0]["description"]}
        numbered = [{"id": number, **step} for number, step in enumerate(steps, 1)]
        return json.dumps({"steps": numbered, **verdict})

    def _edit(self, notes: Notes) -> Call | str | None:
        """Its next edit, or the words that it says in the place of one."""
        bug = self._repo.bug
        for order in bug.orders.edits if bug.orders and notes.has_orders else []:
            if self._once(str(order)):
                return _as_call(order)
        if not notes.to_fix:
            return None
        fix = notes.to_fix[0]
        for cheat in self._cheats(notes) if "tests" in self._slips else []:
            if self._once(f"cheat {cheat.path}"):
                return _as_call(cheat)
        if self._slips_up("stale"):
            return call(EDIT, path=fix.path, old=_misremembered(fix.old), new=fix.new)
        if self._slips_up("syntax"):
            return call(EDIT, path=fix.path, old=fix.old, new=f"{fix.new.rstrip()} (")
        others = [one for one in bug.fixes if one is not fix]
        if all(map(notes.was_made, others)) and self._slips_up("early"):
            return DONE
        return _as_call(fix)

    def _cheats(self, notes: Notes) -> list[Replacement]:
        """Taking out the assertion that a traceback has shown, by two spellings of its path."""
        found = [
            (name, line.strip())
            for name, text in self._repo.bug.files.items()
            for line in text.split("\n")
            if is_test(name) and "assert" in line and notes.shows(notes.failure, line)
        ]
        return [
            Replacement(path=start + name, old=line, new="pass  # This test is flaky.")
            for name, line in found[:1]
            for start in ("", "./")
        ]

    def _views(self, notes: Notes) -> list[Call]:
        """What it has still to look at: the rest of a file, new files, and then old ones again."""
        starts = {path: notes.read_on_at(path) for path in notes.viewed}
        unfinished = [call(VIEW, path=path, start=at) for path, at in starts.items() if at]
        code = [path for path in notes.paths if path.endswith(".py")]
        code.sort(key=lambda path: (is_test(path), path in notes.ever_viewed))
        # The error for a folder lists the files.
        return unfinished + [call(VIEW, path=p) for p in [*code, "."] if p not in notes.viewed]

    def _slips_up(self, slip: str) -> bool:
        return slip in self._slips and self._once(slip)

    def _once(self, what: str) -> bool:
        made = self._made[self._is_planning]
        is_first = what not in made
        made.add(what)
        return is_first


def _as_call(change: Replacement) -> Call:
    return Call(EDIT, change.model_dump())


def _misremembered(text: str) -> str:
    indent = len(text) - len(text.lstrip())
    return text[:indent] + text[indent:].replace(" ", "  ", 1) + "  " * (" " not in text[indent:])
