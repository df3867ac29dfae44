"""Things in a traced run that a programmer seldom means. Each is told as a plain fact."""

import ast
import inspect
import re
from collections import deque
from collections.abc import Callable, Iterator

from autograder.diagnosis.code.comparisons import settled_comparisons
from autograder.diagnosis.code.source import Statement
from autograder.diagnosis.code.steps import TracedStep
from autograder.diagnosis.code.tracing import Recorder
from autograder.diagnosis.code.values import is_class
from course import Decision, Result, Todo, Tool, Toolbox, Verdict
from course.support.text import clip

_COLLECTIONS = (list, dict, set, deque)
# Each holds a yes or a no in a field, and is itself true either way.
_OUTCOMES = (Decision, Result, Todo, Verdict)


def oddities(recorder: Recorder) -> dict[Statement, tuple[TracedStep, str]]:
    """For each statement at which there is one, the first such step and what to say of it."""
    used = {source for step in recorder.steps for source in step.sources}
    found: dict[Statement, tuple[TracedStep, str]] = {}
    for step in recorder.steps:
        if step.statement not in found:
            tests = _TESTS if step in used else [*_TESTS, _overwritten]
            if note := next((note for test in tests for note in test(step)), None):
                found[step.statement] = step, note
    return found


def _object(step: TracedStep, node: ast.expr) -> object:
    value = step.read.get(ast.unparse(node))
    return value.object if value else None


def _result_dropped(step: TracedStep) -> Iterator[str]:
    match step.statement.node:
        case ast.Expr(value=ast.Call(func=called)) if not (step.raised or step.events):
            function = _object(step, called)
            gives_text = (
                inspect.isfunction(function) and function.__annotations__.get("return") is str
            )
            is_of_text = (
                isinstance(called, ast.Attribute) and type(_object(step, called.value)) is str
            )
            if gives_text or is_of_text:
                yield f"{ast.unparse(called)}(...) returns a new text, and this line drops it"


def _none_assigned(step: TracedStep) -> Iterator[str]:
    match step.statement.node:
        case ast.Assign(value=ast.Call(func=ast.Attribute(value=owner) as called)) if step.changed:
            if type(_object(step, owner)) in _COLLECTIONS:
                for name in (name for name, value in step.wrote.items() if value.object is None):
                    yield f"{ast.unparse(called)}(...) works in place, and gives None to {name}"


def _always_true(step: TracedStep) -> Iterator[str]:
    deciding = (ast.If, ast.While, ast.IfExp)
    tests = [node.test for node in step.statement.nodes if isinstance(node, deciding)]
    for test in tests:
        if isinstance(test, ast.BoolOp | ast.UnaryOp):
            parts = [part for part in ast.iter_child_nodes(test) if isinstance(part, ast.expr)]
            tests += parts
            for part in parts if isinstance(test, ast.BoolOp) else []:
                if _is_a_text_or_a_class(step, part):
                    yield f"{ast.unparse(part)} is tested on its own here, and is always true"
        elif issubclass(kind := type(_object(step, test)), _OUTCOMES):
            yield f"{ast.unparse(test)} is a {kind.__name__}, and so is true whatever it holds"


def _is_a_text_or_a_class(step: TracedStep, node: ast.expr) -> bool:
    """As written: a variable that happens to hold a class may hold None another time."""
    if isinstance(node, ast.Constant):
        return type(node.value) is str and node.value != ""
    return is_class(_object(step, node)) and ast.unparse(node)[0].isupper()


def _argument_replaced(step: TracedStep) -> Iterator[str]:
    for name, value in step.wrote.items():
        given = step.call.arguments.get(name)
        if given is None or given.object is None or given.object is value.object:
            continue
        earlier = [one for one in step.call.steps if one.number < step.number]
        touched = [*step.read, *(path for one in earlier for path in (*one.read, *one.wrote))]
        is_default = isinstance(getattr(step.statement.node, "value", None), ast.BoolOp)
        if not any(re.match(rf"{name}\b", path) for path in touched):
            yield f"this replaces the argument {name} before any line has used it"
        elif is_default and not _is_true(given.text) and type(given.object) in (*_COLLECTIONS, int):
            yield f"the caller passed {clip(given.text)} as {name}, and that is replaced here"


def _is_true(text: str) -> bool:
    return text not in ("0", "[]", "{}", "set()")


def _outlives(step: TracedStep) -> Iterator[str]:
    for name in sorted(step.shared):
        yield f"this changes {name}, which exists only once, for all calls and objects"


def _letter_by_letter(step: TracedStep) -> Iterator[str]:
    # Behind an `and`, an `or` or an `if`, the loop may not have run.
    is_sure = not any(isinstance(one, ast.BoolOp | ast.IfExp) for one in step.statement.nodes)
    for node in step.statement.nodes:
        if not (isinstance(node, ast.For) or (isinstance(node, ast.comprehension) and is_sure)):
            continue
        is_meant = re.fullmatch(r"c|ch|char\w*|letter", ast.unparse(node.target))
        if type(_object(step, node.iter)) is str and not is_meant:
            yield f"{ast.unparse(node.iter)} is one text, so this goes through its letters"


def _function_as_text(step: TracedStep) -> Iterator[str]:
    for node in step.statement.nodes:
        if isinstance(node, ast.FormattedValue) and inspect.isroutine(_object(step, node.value)):
            yield f"{ast.unparse(node.value)} is not called, so only its name goes into the text"


def _error_returned(step: TracedStep) -> Iterator[str]:
    value = step.returned
    if value and issubclass(type(value.object), BaseException) and step.call.caller is None:
        yield "this returns the error as a value, and does not raise it"


def _dict_by_position(step: TracedStep) -> Iterator[str]:
    for node in step.statement.nodes if step.raised else []:
        match node:
            case ast.Call(called, [given], []) if type(_object(step, given)) is dict:
                box = _object(step, called.value) if isinstance(called, ast.Subscript) else None
                if type(box) is Toolbox or type(_object(step, called)) is Tool:
                    name = ast.unparse(given)
                    yield f"the whole dict is one argument here, and **{name} would spread it out"


def _overwritten(step: TracedStep) -> Iterator[str]:
    """For a step on which no other hangs. Only where its loop does nothing else."""
    head = step.following
    again = head.following if head and head.statement is step.statement.parent else None
    is_work = isinstance(getattr(step.statement.node, "value", None), ast.Call)
    if is_work and again and again.statement is step.statement and len(step.wrote) == 1:
        name = min(step.wrote)
        if name.isidentifier():
            yield f"the next round replaced this value of {name} before any line had used it"


_TESTS: list[Callable[[TracedStep], Iterator[str]]] = [
    _result_dropped,
    _none_assigned,
    _always_true,
    _argument_replaced,
    _outlives,
    _letter_by_letter,
    _function_as_text,
    _error_returned,
    _dict_by_position,
    settled_comparisons,
]
