"""Things that a traced run shows and that a programmer seldom means. Each is told as a plain fact."""

import ast
import dataclasses
import inspect
import re
from collections.abc import Callable, Iterator
from types import MethodType

from autograder.diagnosis.code.source import Statement
from autograder.diagnosis.code.tracing import Recorder, Step
from course.support.text import clip

_CHANGEABLE = (list, dict, set)


def oddities(recorder: Recorder) -> dict[Statement, tuple[Step, str]]:
    """For each statement at which there is one, the first such step and what to say of it."""
    used = {source for step in recorder.steps for source in step.sources}
    found: dict[Statement, tuple[Step, str]] = {}
    for step in recorder.steps:
        if step.statement not in found:
            notes = [note for test in _TESTS for note in test(step)]
            if notes := notes or ([] if recorder.cut or step in used else _overwritten(step)):
                found[step.statement] = step, notes[0]
    return found


def _result_dropped(step: Step) -> Iterator[str]:
    node = step.statement.node
    if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)):
        return
    if step.changed or step.events or step.raised:
        return
    name = ast.unparse(node.value.func)
    function, owner = step.read.get(name), step.read.get(name.rpartition(".")[0])
    hints = (
        function.object.__annotations__ if function and inspect.isfunction(function.object) else {}
    )
    if hints.get("return") is str or (owner and type(owner.object) is str):
        yield f"{name}(...) returns its result, and this line does not keep it"


def _always_true(step: Step) -> Iterator[str]:
    tests = [
        node.test
        for node in step.statement.nodes
        if isinstance(node, ast.If | ast.While | ast.IfExp)
    ]
    while tests:
        match test := tests.pop():
            case ast.BoolOp(values=parts):
                tests += parts
            case ast.UnaryOp(op=ast.Not(), operand=part):
                tests.append(part)
            case _ if value := step.read.get(name := ast.unparse(test)):
                kind = type(value.object)
                has_flag = dataclasses.is_dataclass(kind) and {
                    "passed",
                    "action",
                    "done",
                    "status",
                } & {*kind.__dataclass_fields__}
                if kind is MethodType or (has_flag and not hasattr(kind, "__bool__")):
                    yield f"{name} is a {kind.__name__}, and so counts as true whatever it holds"


def _none_assigned(step: Step) -> Iterator[str]:
    node = step.statement.node
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call) and step.changed:
        for name, value in step.wrote.items():
            if value.object is None:
                yield f"{ast.unparse(node.value.func)}(...) works in place and returns None, so {name} is now None"


def _argument_replaced(step: Step) -> Iterator[str]:
    earlier = step.call.steps[: step.call.steps.index(step)] if step.wrote else []
    for name, value in step.wrote.items():
        given = step.call.arguments.get(name)
        if given is None or given.object is value.object or given.object is None:
            continue
        touched = [*step.read, *(path for one in earlier for path in (*one.read, *one.wrote))]
        if not any(re.match(rf"{name}\b", path) for path in touched):
            yield f"this replaces the argument {name}, which was {clip(given.text, 40)} and has not been used"
        elif (
            type(given.object) in _CHANGEABLE
            and given.text == value.text
            and isinstance(getattr(step.statement.node, "value", None), ast.BoolOp)
        ):
            yield f"{name} is now another object than the one that the caller passed in"


def _outlives(step: Step) -> Iterator[str]:
    for name in [*step.changed, *step.wrote]:
        if name in step.shared:
            yield f"this changes {name}, which exists only once, for all calls and objects"


def _loop(step: Step) -> Iterator[str]:
    for node in step.statement.nodes:
        if isinstance(node, ast.For | ast.comprehension):
            value = step.read.get(name := ast.unparse(node.iter))
            if (
                value
                and type(value.object) is str
                and len(value.object) > 1
                and not _is_of_letters(node)
            ):
                yield f"{name} is one text, so the loop goes through it letter by letter"


def _is_of_letters(node: ast.For | ast.comprehension) -> bool:
    return isinstance(node.target, ast.Name) and node.target.id in (
        "c",
        "ch",
        "char",
        "character",
        "letter",
    )


def _function_as_text(step: Step) -> Iterator[str]:
    for node in step.statement.nodes:
        if isinstance(node, ast.FormattedValue):
            value = step.read.get(name := ast.unparse(node.value))
            if value and inspect.isroutine(value.object):
                yield f"{name} is not called here, so the text gets the function's name and address"


def _error_returned(step: Step) -> Iterator[str]:
    if (
        (value := step.returned)
        and isinstance(value.object, BaseException)
        and step.call.caller is None
    ):
        yield "this returns the error as a value, which is not raising it"


def _overwritten(step: Step) -> list[str]:
    """For a step on which no other hangs."""
    node, steps = step.statement.node, step.call.steps
    if not (
        isinstance(node, ast.Assign) and isinstance(node.value, ast.Call) and len(step.wrote) == 1
    ):
        return []
    # Only where the loop does nothing else: other rounds may simply have had no use for it.
    later = steps[steps.index(step) + 1 :][:2]
    if [one.statement for one in later] == [step.statement.parent, step.statement]:
        return [f"the next round replaced this value of {min(step.wrote)} before any line used it"]
    return []


_TESTS: list[Callable[[Step], Iterator[str]]] = [
    _result_dropped,
    _always_true,
    _none_assigned,
    _argument_replaced,
    _outlives,
    _loop,
    _function_as_text,
    _error_returned,
]
