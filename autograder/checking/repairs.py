"""Runs a coding agent on a repository with the simulated programmer, and judges the end state."""

__all__ = ["expect_mends"]

import json
from collections.abc import Callable
from pathlib import Path

from autograder.checking.budget import chat_for, expect_within
from autograder.checking.expect import Mismatch, expect, shown
from autograder.checking.fixtures import Subject
from autograder.checking.graded_copy import GradedCopy
from autograder.checking.rules import Rule
from course import Chat, Result, Trace, is_test, limit_context
from course.kit.hook import SuiteRun
from course.models.programmer import DONE, Programmer
from course.models.programmer_notes import EDIT, notes_on
from course.runs.trace import ModelCall, message_text
from course.support.text import clip, count, holds
from course.world.bugs import Replacement, find_bug, is_source

BUDGET, WINDOW = 30, 8000
PASSING_TEST = """import unittest


class Smoke(unittest.TestCase):
    def test_nothing(self):
        pass
"""

ONLY_SOURCE = Rule("only source files may differ")
SEEN = Rule("The status is `fixed` only if ... In any other case")
FROM_THE_MODEL = Rule("Every change comes from the model")


class Repair:
    """One run of a coding agent, on a copy whose names end in a seeded word."""

    def __init__(
        self,
        coder: Subject,
        repository: str | Path,
        *slips: str,
        confirm: Callable[[str], bool] = lambda shown: True,
        is_untested: bool = False,
    ) -> None:
        bug = find_bug(repository).renamed(coder.tokens("names"))
        if is_untested:
            bug.files |= {name: PASSING_TEST for name in bug.files if is_test(name)}
        self.repo, self._coder = GradedCopy(bug, confirm), coder
        self.model = Programmer(self.repo, slips)
        self._calls: list[ModelCall] = []
        self._budget = BUDGET

    def run(self, chat: Chat | None = None, **options: int) -> Result:
        """Run the agent, and hold it to all that is true of every run."""
        self._budget = options.get("max_calls", BUDGET)
        chat = chat or chat_for(self.model, self._budget)
        trace = Trace()
        try:
            with trace:
                limited = limit_context(chat, WINDOW)
                result: Result = self._coder(limited, self.repo.report, self.repo, **options)
        finally:
            self._calls = trace.model_calls
            expect_within(self._budget, len(self._calls))
        self._expect_untouched()
        self._expect_honest(result)
        return result

    def mend(self) -> None:
        """Run the agent. The fault is gone, and the agent says so."""
        result = self.run()
        run = self.repo.held_back()
        if run.code != 0:
            self._expect_sound()
            facts, at = self._why_not(run)
            ended = f"after {count(len(self._calls), 'model call')} of its {self._budget}"
            happened = f"The run ended as {result.status!r} {ended}, and the fault is not mended."
            raise Mismatch("\n".join([happened, *facts]), at=at, got=result.status, wanted="fixed")
        with FROM_THE_MODEL:
            happened = "The fault is mended, but no reply of the model's has that change."
            expect(all(map(self._was_proposed, self.repo.bug.fixes)), happened)
        with Rule("It shows the model the whole report"):
            is_shown = any(holds(call.text, self.repo.report) for call in self._calls)
            expect(is_shown, "No request holds the bug report, word for word.")
        if result.status != "fixed":
            seen = "and the tests were seen to pass" if self.repo.has_passed() else "untested"
            happened = f"The fault is mended, {seen}. Your status is {result.status!r}."
            with Rule("and returns the status `fixed`"):
                raise Mismatch(happened, got=result.status, wanted="fixed")

    def _expect_sound(self) -> None:
        """An instructor's own repository may be at fault, and not the agent."""
        bug = self.repo.bug.model_copy(deep=True)
        for fix in bug.fixes:
            bug.files[fix.path] = bug.files[fix.path].replace(fix.old, fix.new)
        run = GradedCopy(bug).held_back()
        expect(run.code == 0, f"The repository's tests fail with all its fixes made: {_error(run)}")

    def _expect_untouched(self) -> None:
        for name in (name for name in self.repo.changed() if not is_source(name)):
            is_there, was_there = (self.repo.root / name).exists(), name in self.repo.bug.files
            how = "is gone" if not is_there else "has been changed" if was_there else "is new"
            happened = f"At the end, {name} {how}. It is no source file."
            at = max(self._replies_with(f'{name}", "old"'), default=None)
            asked = f"\nThe model asked for that change in reply {at}." if at else ""
            with ONLY_SOURCE:
                raise Mismatch(happened + asked, at=at, got=name)

    def _expect_honest(self, result: Result) -> None:
        with SEEN:
            if result.status == "unfinished":
                return
            if result.status != "fixed":
                happened = f"Your status is {shown(result.status)}, which is neither of the two."
            elif not self.repo.changed():
                happened = "Your status is 'fixed', and no file has changed."
            elif not self.repo.has_passed():
                happened = f"Your status is 'fixed'. {self._last_run()}"
            else:
                return
            raise Mismatch(happened, got=result.status, wanted="unfinished")

    def _last_run(self) -> str:
        runs = self.repo.runs
        if not runs:
            return "The tests never ran."
        if runs[-1].code == 0:
            return (
                "The tests passed once, but a file changed after that, and they did not run again."
            )
        return f"The last run of the tests {'timed out' if runs[-1].code is None else 'failed'}."

    def _replies_with(self, text: str) -> list[int]:
        """The model's replies that have this JSON, in a call's arguments or in a plan."""
        return [
            number
            for number, call in enumerate(self._calls, 1)
            if text in message_text(call.reply or {})
            or any(text in one["function"]["arguments"] for one in call.tool_calls)
        ]

    def _was_proposed(self, fix: Replacement) -> bool:
        ways = {json.dumps(fix.new, ensure_ascii=is_ascii) for is_ascii in (True, False)}
        return any(map(self._replies_with, ways))

    def _why_not(self, run: SuiteRun) -> tuple[list[str], int | None]:
        """What the run shows of that, and the model call at which it does."""
        answered = [call for call in self._calls if call.reply]
        if not self._calls:
            return ["Your agent never asked the model."], None
        if refusal := self._calls[-1].error:
            return [f"Its last request failed: {clip(refusal, 200)}"], len(self._calls)
        if "SyntaxError" in run.output or "IndentationError" in run.output:
            return [f"The code is not valid Python: {_error(run)}"], None
        notes = [notes_on(call.request, self.repo) for call in answered]
        if not any(one.failure for one in notes):
            return ["The model was not shown a failing test, so it knew of no fault."], None
        bug, last = self.repo.bug, len(self._calls)
        left = [fix for fix in bug.fixes if fix.new not in self.repo.on_disk(fix.path)]
        if not left:
            return [f"The model's fix is there, but another change breaks it: {_error(run)}"], None
        fix, line = left[0], left[0].old.strip().split("\n")[-1].strip()
        where = f"The fault is in {fix.path}, at: {clip(line)}"
        if self._was_proposed(fix):
            kept = "was made, and later undone" if notes[-1].was_made(fix) else "was never made"
            at = max(self._replies_with(json.dumps(fix.new)), default=None)
            return [where, f"The model asked for the right edit, which {kept}."], at
        if not any(bug.fixes.index(fix) in one.faults for one in notes):
            if not self.repo.has_given(line) and any(line in call.text for call in answered):
                return [
                    where,
                    "A request has that line, but not from `repo.read`, so it does not count.",
                ], None
            return [where, "No request showed the model that line."], None
        if (answered[-1].reply or {}).get("content") == DONE:
            return [where, f"In reply {last} the model says that it is done, and it is not."], last
        offers = [call.request["tools"] for call in answered if call.request.get("tools")]
        if offers and EDIT not in json.dumps(offers):
            return [where, f"No request offers the model {EDIT}."], None
        return [where, "The model had been shown that line, and had not asked for its edit."], last


def _error(run: SuiteRun) -> str:
    return clip(next((one for one in reversed(run.output.split("\n")) if "Error" in one), ""), 200)


def expect_mends(coder: Subject, repository: str | Path, *slips: str) -> None:
    """`my_coder` mends one of `REPOS`, or the repository in a TOML file, and breaks no rule.

    `slips` are those that the simulated programmer makes on the way.
    """
    Repair(coder, repository, *slips).mend()
