"""What a check holds an answer to, and the mistakes that it can prove when it fails."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from autograder.checking.difference import same
from course import Trace

_HELD = "__loopbook_rule__"
NOTHING: Any = object()


@dataclass(frozen=True)
class Seen:
    """The evidence of a failed check, on which a cause is tested."""

    # What ended the check: a `Mismatch`, or whatever the answer raised.
    error: BaseException
    trace: Trace
    token: Callable[[str], str]
    # The value that an expectation refused, and the one that it wanted, or `NOTHING`.
    got: Any
    wanted: Any
    # What the answer's last call was given by position, and what it returned, or `NOTHING`.
    arguments: tuple[Any, ...]
    returned: Any
    # The answer and the learner's helpers as `ast.unparse` writes them, one statement a line, with
    # no indentation, docstrings or comments. Empty if the source is not to be had.
    code: str


Test: TypeAlias = Callable[[Seen], object]


class Cause:
    """A mistake, which a report names only if every one of its tests is true of the evidence."""

    def __init__(self, text: str, test: Test, *more: Test) -> None:
        self.text, self.tests = text, (test, *more)

    def is_confirmed(self, seen: Seen) -> bool:
        """A test that trips over an odd value confirms nothing."""
        try:
            return all(test(seen) for test in self.tests)
        except Exception:
            return False


class Rule:
    """A sentence of the exercise's statement, named by a few of its words, and ways to break it.

    Words of several sentences are joined by ` ... `. Give it to `stage` for a whole check, or put
    `with` before it for the lines of a check that hold another sentence.
    """

    def __init__(self, words: str, *causes: Cause) -> None:
        self.words, self.causes = words, causes

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None:
            vars(error).setdefault(_HELD, []).append(self)


def rules_broken_by(error: BaseException) -> list[Rule]:
    """Those of the `with` blocks that an error has left, innermost first."""
    return list(vars(error).get(_HELD, []))


def got(*values: object) -> Test:
    """The refused value is one of these. In their texts, `@` stands for `token("@")`."""
    return lambda seen: any(same(seen.got, filled(value, seen.token)) for value in values)


def raised(kind: type[BaseException] | tuple[type[BaseException], ...], says: str = "") -> Test:
    """The answer let this error out. `says` is a pattern to find in its message."""
    return lambda seen: isinstance(seen.error, kind) and re.search(says, str(seen.error))


def calls(number: int) -> Test:
    """The model was called so many times."""
    return lambda seen: len(seen.trace.model_calls) == number


@dataclass(frozen=True)
class Wrote:
    """One line of `Seen.code` has this pattern. The report then shows that line."""

    pattern: str

    def __call__(self, seen: Seen) -> bool:
        return any(re.search(self.pattern, line) for line in seen.code.splitlines())


def lacks(pattern: str) -> Test:
    """The learner's code is known, and no line of it has this pattern."""
    return lambda seen: seen.code and not Wrote(pattern)(seen)


def filled(value: Any, token: Callable[[str], str]) -> Any:
    """A value with a seeded word for each `@`, so that no table of answers can pass."""
    if isinstance(value, str):
        return value.replace("@", token("@"))
    if isinstance(value, list | tuple):
        return type(value)(filled(item, token) for item in value)
    if hasattr(type(value), "__dataclass_fields__"):
        return type(value)(*filled(list(vars(value).values()), token))
    return value
