"""Makes calls through a guarded toolbox, and holds each to the rule that decides it."""

import copy

from autograder.checking.difference import difference, same, short
from autograder.checking.expect import Mismatch, expect, expect_equal, plain
from autograder.checking.rules import Cause, Rule, Wrote
from autograder.stages.ch07_tools.shared import (
    expect_holds,
    message_of,
    wrongly_raised,
    wrongly_returned,
)
from course import Tool, Toolbox
from course.support.text import clip, count
from course.viewer.narration.cards import show_call


def first_tool_sees_the_last(seen):
    """The first tool's new function has a variable that holds the last tool, or a part of it."""
    first, *_, last = seen.arguments[0].values()
    held = [cell.cell_contents for cell in seen.returned[first.name].function.__closure__]
    return any(one is part for one in held for part in (last, last.name, last.function))


LATE = Cause(
    "Your first tool's function uses the last tool. A function made in a loop sees the loop's "
    "variable as it is when the function is called. Make each one in a helper that takes the tool.",
    first_tool_sees_the_last,
)
NEW_TOOLBOX = Rule("It returns a new `Toolbox` with all the same tools")
READS = Rule('A `"read"` tool runs', LATE)
YES = Rule('For a `"write"` tool, ask `confirm` once. After a yes', LATE)
NO = Rule('For a `"write"` tool, ask `confirm` once ... After a no', LATE)
NO_TIER = Rule("For a tool with no tier", LATE)
RESULT = Rule("A tool that runs returns its result")
UNKNOWN_TIER = Rule(
    "Refuse a tier that you do not know",
    Cause(
        '`in` on a text looks for a part of it, and `("read")` is a text, not a tuple. Use `==`.',
        Wrote(r" in '(read|write)'"),
        lambda seen: seen.arguments[1]["save_note"] in ("", "r", "rite"),
    ),
)
EVERY_WRITE = Rule("Ask about every write")
LOG = Rule(
    "For each call, append ... The decision is",
    Cause(
        "An empty list counts as false, so `log or []` puts a new list in place of the caller's.",
        Wrote(r"\blog or (\[\]|list\(\))"),
        lambda seen: seen.got == [],
    ),
)
FAILS = Rule("Log before the tool runs, since it may raise. If it does")
WHY = Rule("Your error names the tool")
ONLY_TRUE = Rule("Only `True` is a yes")
UNCHANGED = Rule("A result goes back unchanged")

TIERS = {"read_note": "read", "save_note": "write"}


class Office:
    """Tools that note what really ran, and the guarded toolboxes that have been made of them."""

    def __init__(self, guard, token, trace):
        self._trace = trace
        self.guard, self.token = guard, token
        self.ran, self.asked, self.toolboxes = [], [], []
        # What the next tool to run returns or raises, and the logs as the last one found them.
        self.outcome, self.logs_then = None, []

        def read_note(title: str, page: int = 1) -> object:
            """Read a note.

            A note has pages.
            """
            return self.run("read_note", {"title": title})

        def save_note(text: str) -> object:
            """Save a note."""
            return self.run("save_note", {"text": text})

        def delete_notes() -> object:
            """Delete every note."""
            return self.run("delete_notes", {})

        self.tools = Toolbox([read_note, save_note, delete_notes])

    def run(self, name, arguments):
        self.ran.append((name, plain(arguments)))
        self.logs_then = [len(one.log) for one in self.toolboxes]
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return copy.deepcopy(self.outcome)

    def tool(self, name):
        """A tool that takes any arguments, and whose function has another name."""
        return Tool(name, "Do it.", {"type": "object"}, lambda **given: self.run(name, given))

    def guarded(self, tiers=TIERS, log=None):
        """With a `log`, the rules of stage 2 hold as well."""
        return Guarded(self, tiers, log)

    def begin(self, setting=""):
        """Put the toolboxes so far aside, so that a report shows only what comes next."""
        self.guard.begin_case()
        self._trace.events.clear()
        self.guard.setting, self.toolboxes = setting, []

    def tell(self, line):
        """Add a line to what a report says of the case."""
        self.guard.setting = f"{self.guard.setting}\n{clip(line, 200)}".strip()


class Guarded:
    """One toolbox from the answer, with its own tiers, person and log."""

    def __init__(self, office, tiers, log):
        self.office, self.tiers, self.has_log = office, tiers, log is not None
        self.log = [] if log is None else log
        self.entries, self.answer, self.was_asked = list(self.log), False, set()
        self.name = ("safe", "other")[len(office.toolboxes)]
        office.toolboxes.append(self)
        office.tell(f"{self.name} has the tiers {tiers}")
        office.ran.clear()
        office.asked.clear()
        with NEW_TOOLBOX:
            self.tools = office.guard(office.tools, dict(tiers), confirm=self.confirm, log=self.log)
            office.guard.given = ""
            expect_equal("The sorted list of your tools", sorted(self.tools), sorted(office.tools))
            expect(not office.ran, "Your guard ran a tool before the model had made any call.")
            expect(not office.asked, "Your guard asked before the model had made any call.")

    def confirm(self, name, arguments):
        self.office.asked.append((self, plain({"name": name, "arguments": arguments})))
        if isinstance(self.answer, Exception):
            raise self.answer
        return self.answer

    def send(self, one, answer):
        """Make one call, for which `confirm` would give this answer."""
        office, self.answer = self.office, answer
        office.ran.clear()
        office.asked.clear()
        does = f"{'raises' if isinstance(answer, Exception) else 'returns'} {answer!r}"
        said = f", confirm {does}" * (self.tiers.get(one.name) == "write")
        office.tell(f"{self.name}: {clip(show_call(one.name, one.arguments), 120)}{said}")
        return self.tools[one.name](**copy.deepcopy(one.arguments))

    def expect(self, one, answer=True, outcome=..., rule=None):
        """One call goes as its tier and the answer say. A refusal's message is returned.

        `outcome` is what the tool returns or raises. `rule` takes the place of the decision's own.
        """
        office, (decision, own_rule) = self.office, self.decide(one.name, answer)
        runs, result, error = decision in ("allowed", "approved"), None, None
        is_plain = outcome is ...
        office.outcome = {"text": office.token(one.name)} if is_plain else outcome
        fails = runs and isinstance(outcome, Exception)
        with rule or own_rule:
            try:
                result = self.send(one, answer)
            except Exception as raised:
                if not isinstance(raised, PermissionError) and not (fails and office.ran):
                    raise
                error = raised
            for other in {toolbox for toolbox, _ in office.asked} - {self}:
                raise Mismatch(f"A call to {self.name} asked the `confirm` of {other.name}.")
            if runs and error and not office.ran:
                raise wrongly_raised(error, f"run {one.name}", one.name) from error
            self.expect_question(one, decision in ("approved", "declined"))
            with FAILS if fails else rule or own_rule:
                expect_run(office.ran, one, runs)
            if not runs and not error:
                raise wrongly_returned(result, PermissionError)
        if fails:
            expect_passed(outcome, error, result)
        elif runs:
            with RESULT if is_plain else UNCHANGED:
                expect_result(office.outcome, error, result)
        self.entries.append((one.name, one.arguments, decision))
        if self.has_log:
            self.expect_logged(runs)
        if runs:
            return None
        message = message_of(error, Rule("Every error needs a message"))
        if self.has_log:
            with WHY:
                expect_holds(message, one.name)
        return message

    def decide(self, name, answer):
        """The decision, and the rule that it follows from."""
        if name not in self.tiers:
            return "refused", NO_TIER
        if self.tiers[name] == "write":
            rule = NO if answer is False else ONLY_TRUE
            return ("approved", YES) if answer is True else ("declined", rule)
        return ("allowed", READS) if self.tiers[name] == "read" else ("refused", UNKNOWN_TIER)

    def expect_question(self, one, is_due):
        asked = self.office.asked
        if len(asked) != is_due:
            did = f"asked `confirm` {count(len(asked), 'time')}" if asked else "did not ask"
            happened = f"Your guard {did}. It should ask {'once' if is_due else 'nobody'}."
            if not asked and one.name in self.was_asked:
                with EVERY_WRITE:
                    raise Mismatch(happened, got=0, wanted=1)
            raise Mismatch(happened, got=len(asked), wanted=int(is_due))
        for _, question in asked:
            self.was_asked.add(one.name)
            with Rule("The caller passes in `confirm(name, arguments)`", LATE):
                expect_equal("The name that `confirm` got", question["name"], one.name)
                what = "The dict of arguments that `confirm` got"
                expect_equal(what, question["arguments"], one.arguments)

    def expect_logged(self, has_run):
        toolboxes = self.office.toolboxes
        if has_run and len(self.log) == len(self.entries):
            with FAILS:
                is_early = self.office.logs_then[toolboxes.index(self)] == len(self.log)
                expect(is_early, "When the tool ran, its call was not yet in the log.")
        for one in toolboxes:
            is_late = one is self and isinstance(self.office.outcome, Exception) and has_run
            with FAILS if is_late and len(one.log) < len(one.entries) else LOG:
                expect_log(f"the log of {one.name}", one.log, one.entries)


def expect_run(ran, one, is_due):
    """The tool that was called ran once with the call's arguments, or nothing ran."""
    names, wanted = [name for name, _ in ran], [one.name] * is_due
    if names != wanted:
        did, should = (", then ".join(tools) or "no tool" for tools in (names, wanted))
        raise Mismatch(f"Your guard ran {did}. It should run {should}.", got=names, wanted=wanted)
    for _, arguments in ran:
        expect_equal(f"The dict of arguments that {one.name} got", arguments, one.arguments)


def expect_result(wanted, error, result):
    if error:
        raise wrongly_raised(error, f"return {short(wanted)}", wanted) from error
    expect_equal("The result", result, wanted)
    if type(result) is not type(wanted):
        happened = f"The result is {short(result)}.\nIt should be {short(wanted)}."
        raise Mismatch(happened, got=result, wanted=wanted)


def expect_passed(wanted, error, result):
    with FAILS:
        if error is None:
            raise wrongly_returned(result, type(wanted))
        if type(error) is not type(wanted) or str(wanted) not in str(error):
            raise wrongly_raised(error, f"let the tool's {wanted!r} pass", wanted) from error


def expect_log(what, log, entries):
    if same(log, entries):
        return
    happened = difference(what.capitalize(), log, entries)
    if len(log) == len(entries):
        at = next(n for n, entry in enumerate(log) if not same(entry, entries[n]))
        happened = difference(f"Entry {at + 1} of {what}", log[at], entries[at])
        if isinstance(log[at], tuple | list) and len(log[at]) == 3:
            parts = zip(
                ("name", "dict of arguments", "decision"), log[at], entries[at], strict=True
            )
            part, have, want = next(one for one in parts if not same(*one[1:]))
            happened = difference(f"In entry {at + 1} of {what}, the {part}", have, want)
    raise Mismatch(happened, got=log, wanted=entries)
