"""Tells whether a function that was given to mend is still as it was given."""

import ast
import inspect
from functools import cache

from autograder.catalogue import all_exercises


def is_unmended(statement: ast.stmt) -> bool:
    """Comments and layout make no difference."""
    exercise = all_exercises().get(getattr(statement, "name", ""))
    return bool(exercise and exercise.bug and ast.dump(statement) in _given(exercise.name))


def is_still_as_given(answer: object) -> bool:
    """The same for a function, if Python has kept its source."""
    try:
        source = inspect.getsource(answer) if inspect.isfunction(answer) else ""
        return any(map(is_unmended, ast.parse(source).body))
    except (OSError, SyntaxError):
        return False


@cache
def _given(name: str) -> set[str]:
    return set(map(ast.dump, ast.parse(all_exercises()[name].with_bug).body))
