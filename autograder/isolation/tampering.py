"""Notices when a learner's code replaces a part of the grader, and puts the checks back.

That code runs in the same process, so this catches a plain patch and not a determined cheat.
"""

import operator
import sys
from collections.abc import Iterator
from types import FunctionType
from typing import Any

# No answer has a reason to change these, so a change is undone.
_CHECKS = ("autograder", "pytest", "_pytest", "pluggy")
# An answer may rely on its change to one of these, so that is only reported.
_KIT = ("course", "solutions", "builtins", "json")


class TamperCheck:
    """The functions and classes of the grader's modules, as they are now."""

    def __init__(self) -> None:
        self._owners = [_Owner(*found) for found in _owners()]

    def undo(self) -> list[str]:
        """The names of what has been replaced since."""
        return [name for owner in self._owners if owner.is_touched() for name in owner.undo()]


class _Owner:
    """One module or class."""

    def __init__(self, label: str, owner: Any) -> None:
        self._label, self._owner = label, owner
        self._undo = label.partition(".")[0] in _CHECKS
        self._remember()

    def _remember(self) -> None:
        self._before = dict(vars(self._owner))
        self._functions = [one for one in self._before.values() if type(one) is FunctionType]
        self._codes = [function.__code__ for function in self._functions]

    def is_touched(self) -> bool:
        now = vars(self._owner)
        codes = map(operator.attrgetter("__code__"), self._functions)
        return (
            len(now) != len(self._before)
            or not all(map(operator.is_, now.values(), self._before.values()))
            or not all(map(operator.is_, codes, self._codes))
        )

    def undo(self) -> list[str]:
        now, changed = dict(vars(self._owner)), []
        for name in sorted(now.keys() | self._before.keys() if self._undo else self._before):
            old, new = self._before.get(name), now.get(name)
            # Data changes as the checks run. Code does not.
            if old is not new and (_is_code(old) or (name not in self._before and _is_code(new))):
                changed.append(f"{self._label}.{name}")
                if self._undo and name in self._before:
                    setattr(self._owner, name, old)
                elif self._undo:
                    delattr(self._owner, name)
        for function, code in zip(self._functions, self._codes, strict=True):
            if function.__code__ is not code:
                changed.append(f"{self._label}.{function.__name__}")
                if self._undo:
                    function.__code__ = code
        self._remember()
        return changed


def _is_code(value: object) -> bool:
    return callable(value) or isinstance(value, property | classmethod)


def _owners() -> Iterator[tuple[str, Any]]:
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in (*_CHECKS, *_KIT):
            yield name, module
            for value in list(vars(module).values()):
                if isinstance(value, type) and value.__module__ == name != "builtins":
                    yield f"{name}.{value.__name__}", value
