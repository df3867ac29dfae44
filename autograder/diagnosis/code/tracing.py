"""Records each statement of the learner's as it runs: its values, and the steps that it hangs on."""

import ast
import dis
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

from autograder.checking.watchdog import OutOfTime
from autograder.diagnosis.code.source import Code, Function, Loop, Statement
from autograder.diagnosis.code.values import Path, Value, look_up, paths_in, prefixes, value_of
from course import Trace
from course.runs.trace import Event

MAX_STEPS = 1500
# A read of a list hangs on so many of the latest steps that changed it.
CHANGES_KEPT = 6
_LEAVING = {
    dis.opmap.get(name) for name in ("RETURN_VALUE", "RETURN_CONST", "YIELD_VALUE", "RESUME")
}


@dataclass(eq=False)
class Call:
    """One call of a function of the learner's."""

    caller: "Step | None"
    definition: Statement | None
    arguments: dict[str, Value]
    steps: list["Step"] = field(default_factory=list)
    # What it returned. None if it raised, or has not ended.
    result: Value | None = None
    # The step whose error is on its way up.
    raising: "Step | None" = None


@dataclass(eq=False)
class Step:
    """One run of one statement. Its values are kept under their source text, such as `a.b`."""

    statement: Statement
    call: Call
    read: dict[str, Value] = field(default_factory=dict)
    # What it assigned, and the objects that it changed in place.
    wrote: dict[str, Value] = field(default_factory=dict)
    changed: dict[str, Value] = field(default_factory=dict)
    # Those of its names that stand for a global, a default argument or a field of a class.
    shared: set[str] = field(default_factory=set)
    # The steps that gave it its values, and the one that decided that it should run.
    sources: list["Step"] = field(default_factory=list)
    decider: "Step | None" = None
    # The step that ran next in its call.
    following: "Step | None" = None
    raised: BaseException | None = None
    # For an error that the learner's code caught: the step that did, and from there, this one.
    caught_by: "Step | None" = None
    caught: "Step | None" = None
    # The model calls and tool runs that it set off.
    events: list[Event] = field(default_factory=list)
    position: int = 0

    @property
    def returned(self) -> Value | None:
        """What its call returned, if it was the last step."""
        return self.call.result if self is self.call.steps[-1] else None

    @property
    def entered(self) -> bool:
        """For the head of an `if`, a loop or a `case`: whether its body ran next."""
        after = self.following.statement if self.following else None
        if len(self.statement.heads) > 1:
            return bool(self.wrote or self.changed or self.events or not after)
        return bool(after and after.parent is self.statement and after.block == "body")


class Recorder:
    """Follows the learner's functions on every thread, from when `is_on` first says so.

    After `MAX_STEPS` it is `cut` short, and if it `stops`, so is the learner's code.
    """

    def __init__(self, code: Code, is_on: Callable[[], bool], stops: bool) -> None:
        self.steps: list[Step] = []
        self.calls: list[Call] = []
        self.cut = False
        self._code, self._is_on, self._stops = code, is_on, stops
        self._over = False
        self._calls: dict[FrameType, Call] = {}
        self._theirs: dict[CodeType, bool] = {}
        self._writers: dict[object, Step] = {}
        self._changers: dict[int, list[Step]] = {}

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Record during the block."""
        before = sys.gettrace(), threading.gettrace()
        with Trace(listeners=[self._on_event]):
            try:
                threading.settrace(self._on_call)
                sys.settrace(self._on_call)
                yield
            finally:
                self._over = True
                sys.settrace(before[0])
                threading.settrace(before[1])
                self._calls.clear()

    def _on_call(self, frame: FrameType, event: str, _: object) -> Any:
        code = frame.f_code
        if (is_theirs := self._theirs.get(code)) is None:
            # A comprehension or a lambda counts as part of the statement that runs it.
            is_theirs = code.co_name[0] != "<" and bool(self._code.at(frame, code.co_firstlineno))
            self._theirs[code] = is_theirs
        if not is_theirs or self._over or not self._is_on():
            return None
        if frame not in self._calls and not self.cut:
            arguments = {
                name: value_of(value)
                for name, value in frame.f_locals.items()
                if name not in code.co_freevars
            }
            definition = self._code.at(frame, code.co_firstlineno)
            self._calls[frame] = Call(self._running(frame.f_back), definition, arguments)
            self.calls.append(self._calls[frame])
        return self._on_line

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if self.cut and self._stops and not self._over:
            raise OutOfTime
        if self._over or self.cut or not (call := self._calls.get(frame)):
            return None
        step = call.steps[-1] if call.steps else None
        if event == "line":
            statement = self._code.at(frame, frame.f_lineno)
            is_next_round = (
                step and isinstance(step.statement.node, Loop) and frame.f_lasti <= step.position
            )
            if statement and (not step or statement is not step.statement or is_next_round):
                self._begin(statement, call, frame)
            if call.steps:
                call.steps[-1].position = frame.f_lasti
        elif step and event == "exception":
            if (
                not isinstance(argument[1], StopIteration | StopAsyncIteration | GeneratorExit)
                or argument[2]
                and argument[2].tb_next
            ):
                step.raised, call.raising = argument[1], step
        elif step and event == "return":
            self._finish(step, frame)
            if frame.f_code.co_code[frame.f_lasti] in _LEAVING:
                self._settle(call)
                call.result = value_of(argument)
            if caller := self._running(frame.f_back):
                caller.sources.append(step)
        return self._on_line

    def _on_event(self, event: Event) -> None:
        if not self.cut and (step := self._running(sys._getframe())):
            step.events.append(event)

    def _running(self, frame: FrameType | None) -> Step | None:
        """The learner's step that this frame is running for."""
        while frame and frame not in self._calls:
            frame = frame.f_back
        return next(reversed(self._calls[frame].steps), None) if frame else None

    def _begin(self, statement: Statement, call: Call, frame: FrameType) -> None:
        step = Step(statement, call)
        if call.steps:
            call.steps[-1].following = step
            self._finish(call.steps[-1], frame)
        if isinstance(statement.node, ast.ExceptHandler):
            step.decider = call.raising
        else:
            is_cleanup = any(one.block == "finalbody" for one in [statement, *statement.around])
            if not (is_cleanup or isinstance(statement.node, ast.With | ast.AsyncWith)):
                self._settle(call)
            heads = (one for one in reversed(call.steps) if one.statement in statement.around)
            step.decider = next(
                (h for h in heads if not isinstance(h.statement.node, ast.Try)), call.caller
            )
        local = frame.f_locals
        for path in _paths(statement)[0]:
            found = look_up(path, frame, local)
            for part, (owner, held) in zip(
                prefixes(path), zip([None, *found], found, strict=False), strict=False
            ):
                writer = self._writers.get(_key(part, owner, frame, call))
                is_argument = isinstance(part, ast.Name) and part.id in call.arguments
                writer = writer or (call.caller if is_argument else None)
                step.sources += [*filter(None, [writer]), *self._changers.get(id(held), [])]
            if found:
                step.read[name := _name(prefixes(path)[len(found) - 1])] = value_of(found[-1])
                step.shared |= {name} if id(found[-1]) in self._code.lasting else set()
        call.steps.append(step)
        self.steps.append(step)
        self.cut = len(self.steps) >= MAX_STEPS

    def _finish(self, step: Step, frame: FrameType) -> None:
        for name, before in step.read.items():
            if (
                type(before.object) not in (str, int)
                and (now := value_of(before.object)).text != before.text
            ):
                step.changed[name] = now
                changers = self._changers.setdefault(id(before.object), [])
                changers[:] = [*changers[1 - CHANGES_KEPT :], step]
        has_ended = isinstance(step.statement.node, ast.For | ast.AsyncFor) and not step.entered
        local = frame.f_locals
        for path in [] if step.raised or has_ended else _paths(step.statement)[1]:
            found = look_up(path, frame, local)
            if len(found) == len(prefixes(path)):
                step.wrote[_name(path)] = value_of(found[-1])
                is_global = isinstance(path, ast.Name) and path.id not in local
                if is_global or (len(found) > 1 and isinstance(found[-2], type)):
                    step.shared.add(_name(path))
                self._writers[_key(path, [None, *found][-2], frame, step.call)] = step

    def _settle(self, call: Call) -> None:
        """The call goes on as usual, so its last step has caught any error that was on its way."""
        if call.raising and call.raising is not call.steps[-1]:
            call.raising.caught_by, call.steps[-1].caught = call.steps[-1], call.raising
        call.raising = None


def _key(path: Path, owner: object, frame: FrameType, call: Call) -> object:
    """The same for every use of one variable or attribute."""
    if not isinstance(path, ast.Name):
        return id(owner), path.attr if isinstance(path, ast.Attribute) else _name(path.slice)
    return (
        call
        if path.id in frame.f_code.co_varnames and path.id not in frame.f_code.co_cellvars
        else None
    ), path.id


@lru_cache(maxsize=2000)
def _name(path: ast.expr) -> str:
    return ast.unparse(path)


@lru_cache(maxsize=500)
def _paths(statement: Statement) -> tuple[list[Path], list[Path]]:
    """What a statement reads, and what it assigns."""
    if isinstance(statement.node, Function | ast.ClassDef):
        return [], [ast.Name(statement.node.name, ast.Store())]
    found = [path for head in statement.heads for path in paths_in(head)]
    loops = [one.target for one in statement.nodes if isinstance(one, ast.comprehension)]
    private = {one.id for target in loops for one in ast.walk(target) if isinstance(one, ast.Name)}
    private |= {one.arg for one in statement.nodes if isinstance(one, ast.arg)}
    found = [path for path in found if _name(prefixes(path)[0]) not in private]
    writes = [path for path in found if not isinstance(path.ctx, ast.Load)]
    reads = [path for path in found if isinstance(path.ctx, ast.Load)]
    reads += [prefixes(path)[-2] for path in writes if isinstance(path, ast.Subscript)]
    for node in statement.nodes:
        if isinstance(node, ast.AugAssign) and node.target in writes:
            reads.append(node.target)
        elif isinstance(node, ast.ExceptHandler | ast.MatchAs | ast.MatchStar) and node.name:
            writes.append(ast.Name(node.name, ast.Store()))
    return reads, writes
