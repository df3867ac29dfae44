"""Comparisons in a traced run whose result was settled by a slip, and not by the values."""

import ast
import builtins
from collections.abc import Iterator
from typing import Any

from autograder.diagnosis.code.steps import TracedStep
from autograder.diagnosis.code.values import is_class

_CONTAINERS = (dict, list, tuple, set, frozenset)
_UNCHANGING = (str, bytes, int, float, bool, tuple, frozenset, type(None))


def settled_comparisons(step: TracedStep) -> Iterator[str]:
    """What to say of each."""
    for node in step.statement.nodes:
        match node:
            case ast.Compare(left, [ast.Eq() | ast.NotEq() | ast.Is() | ast.IsNot()], [right]):
                yield from _of_a_pair(step, ast.unparse(left), ast.unparse(right))
            case ast.Compare(left, [ast.In() | ast.NotIn()], [right]):
                yield from _of_a_search(step, ast.unparse(left), ast.unparse(right))


def _of_a_pair(step: TracedStep, left: str, right: str) -> Iterator[str]:
    if left not in step.read or right not in {*step.read, *vars(builtins)}:
        return
    one = step.read[left].object
    other = step.read[right].object if right in step.read else vars(builtins)[right]
    if not is_class(one) and any(other is kind for kind in type(one).__mro__[:-1]):
        yield (
            f"{left} is an object of the class {right}, and so never equals that class: "
            f"test with isinstance({left}, {right})"
        )
    elif one is other and type(one) not in _UNCHANGING and _was_assigned(step, {left, right}):
        yield f"{left} and {right} are the very same object, since = makes no copy"


def _was_assigned(step: TracedStep, names: set[str]) -> bool:
    """Whether a line of this function reads `one = other`."""
    lines = {" = ".join(sorted(names)), " = ".join(sorted(names, reverse=True))}
    return any(one.statement.text in lines for one in step.call.steps)


def _of_a_search(step: TracedStep, left: str, right: str) -> Iterator[str]:
    if left not in step.read or right not in step.read:
        return
    sought, held = step.read[left].object, step.read[right].object
    items: list[Any] = list(held) if type(held) in _CONTAINERS else []
    if not items:
        return
    if all(map(is_class, items)) and any(type(sought) is item for item in items):
        yield f"{right} holds classes, and {left} is an object: look for type({left})"
    elif type(sought) is str and sought.isdecimal() and all(type(one) is int for one in items):
        yield f"{left} is a text, and {right} holds numbers: int({left}) makes a number of it"
