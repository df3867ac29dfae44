"""Runs a saved notebook's code and grades its answers, in this process."""

import __future__

import ast
import asyncio
import builtins
import inspect
import linecache
import re
import sys
import sysconfig
import types
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from autograder.catalogue import Chapter, Exercise
from autograder.checking.guard import Namespace, run_guarded
from autograder.checking.plugin import Evidence
from autograder.checking.watchdog import OutOfTime, Stopped
from autograder.diagnosis.code.source import Code
from autograder.diagnosis.error_text import last_line
from autograder.diagnosis.explain import explain
from autograder.diagnosis.grading import grade_announced
from autograder.diagnosis.report import Failure, Line, Report, unwritten
from autograder.isolation.remarks import Fault, History, with_remarks
from autograder.notebooks.program import CELL_PATIENCE, Piece, bound_names, setup_code
from autograder.notebooks.reader import definitions
from autograder.notebooks.script import Script
from autograder.process import swapped
from course import ScriptEnded, Trace
from course.support.text import clip

# The names under which IPython keeps earlier cells and their values.
_KERNELS_OWN = re.compile(r"_+(i*\d*|[iod]h)|In|Out")


class _Compiler:
    """Compiles as IPython does: with top-level `await`, and remembering postponed annotations."""

    def __init__(self) -> None:
        self._flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT

    def __call__(self, statement: ast.stmt, file: str) -> types.CodeType:
        tree = ast.Module([statement], [])
        code: types.CodeType = compile(tree, file, "exec", self._flags, dont_inherit=True)
        self._flags |= code.co_flags & __future__.annotations.compiler_flag
        return code


class Interpreter:
    """Runs the set-up and then a script. `announce` is told of each statement and each check.

    That code takes over `__main__`, as in a kernel, so make this in a process of its own.
    """

    def __init__(self, chapter: Chapter, script: Script, announce: Callable[[str], None]) -> None:
        self._module = sys.modules["__main__"] = types.ModuleType("__main__")
        self._namespace = vars(self._module)
        self._chapter, self._script, self._announce = chapter, script, announce
        self._compiler, self._history = _Compiler(), History()
        self._waiting, self._cell = deque(script.pieces), 0
        self._unrun: dict[str, Failure] = {}
        vars(builtins).update(get_ipython=lambda: self._shell, display=print)
        for piece in setup_code(chapter):
            self._run(piece)
        import_as_a_kernel_does()

    def reports(self, exercises: list[Exercise], prepare: Callable[[], None]) -> Iterator[Report]:
        """Each one's, on the answer that its check cell would see in a top-to-bottom run.

        If that cell would find a name undefined which a later one defines, it waits for that one.
        `prepare` is called just before the checks.
        """
        due = {exercise: self._script.checked_at[exercise.name] for exercise in exercises}
        seen: dict[str, Namespace] = {}
        late: dict[str, list[str]] = defaultdict(list)
        while due:
            exercise = min(due, key=due.__getitem__)
            name, cell = exercise.name, due.pop(exercise)
            while self._waiting and self._waiting[0].number <= cell:
                self._run(self._waiting.popleft())
            if not seen.get(name):
                seen[name] = {name: self._namespace[name]} if name in self._namespace else {}
            if coming := self._still_to_come(name, cell):
                late[name] += sorted(coming)
                due[exercise] = max(coming.values())
                continue
            prepare()
            with swapped(self._namespace, seen[name]):
                report = self._grade(exercise)
            yield with_remarks(
                report, self._script, self._history, self._missing(name, cell), late[name]
            )

    def _missing(self, name: str, cell: float) -> set[str]:
        return self._script.needs(name, cell) - self._namespace.keys() - vars(builtins).keys()

    def _still_to_come(self, name: str, cell: float) -> dict[str, int]:
        """The names that an answer lacks, each with a later cell that defines it."""
        others = {one.name for one in self._chapter.exercises} - {name}
        last = {
            missing: max(self._script.defining(missing), default=0)
            for missing in self._missing(name, cell) - others
        }
        return {missing: number for missing, number in last.items() if number > cell}

    def _grade(self, exercise: Exercise) -> Report:
        name = exercise.name
        if name not in self._namespace:
            return Report(name, exercise.points, problem=self._unrun.get(name) or unwritten(name))
        return grade_announced(
            exercise, self._namespace[name], None, lambda check: self._announce(f"{name}: {check}")
        )

    @cached_property
    def _shell(self) -> Any:
        from autograder.isolation.shell import Shell

        return Shell(self._module, lambda line: self._history.skipped.append((self._cell, line)))

    def _run(self, piece: Piece) -> None:
        self._cell = piece.number
        scenario = f"Your answer is in {piece.label}, which could not be run."
        if error := piece.error:
            line = Line(piece.label, error.lineno or 0, clip(error.text or ""))
            happened = f"{type(error).__name__}: {error.msg}"
            lines = [line] if error.lineno else []
            failure = Failure("crash", happened, scenario=scenario, lines=lines)
            self._note(piece, failure, error.lineno or 1, happened, definitions(piece.source))
            return
        # The set-up is several cells, and each needs a name of its own to keep its lines under.
        is_set_up = not piece.number or (piece.is_given and not piece.is_demo)
        file = f"<{piece.label} {hash(piece.source):x}>" if is_set_up else f"<{piece.label}>"
        linecache.cache[file] = (len(piece.source), None, piece.source.splitlines(True), file)
        left = deque(piece.statements)
        passed_over: list[tuple[ast.stmt, BaseException]] = []

        def action() -> None:
            while left:
                self._announce(f"{piece.label}, at {left[0].lineno}.{left[0].col_offset}")
                try:
                    pending: Any = eval(self._compiler(left[0], file), self._namespace)
                    if inspect.iscoroutine(pending):
                        asyncio.run(pending)
                except (Exception, Stopped, ScriptEnded) as error:
                    if not self._passes_over(piece, error, left):
                        raise
                    passed_over.append((left[0], error))
                left.popleft()

        run = run_guarded(action, self._namespace, CELL_PATIENCE)
        faults = [([one], error) for one, error in passed_over if self._is_needed(one)]
        for statements, raised in [*faults, *([(list(left), run.error)] if run.error else [])]:
            evidence = Evidence(replace(run, error=raised), Trace(), scenario)
            failure = explain(evidence, Code(self._chapter.id))
            said = last_line(raised) if isinstance(raised, Exception) else failure.happened
            names = {name for statement in statements for name in bound_names(statement)}
            self._note(piece, failure, statements[0].lineno if statements else 1, said, names)

    def _passes_over(self, piece: Piece, error: BaseException, left: deque[ast.stmt]) -> bool:
        """Whether a kernel may have got past this error, with its demos, a person and a model."""
        if isinstance(error, NameError) and not piece.is_demo:
            name = error.name or ""
            if self._script.first_bound(name) > (piece.number, left[0].lineno):
                bound = frozenset(one for statement in left for one in bound_names(statement))
                self._history.early.append((piece.number, name, bound))
            return name in self._script.makers or bool(_KERNELS_OWN.fullmatch(name))
        return not isinstance(error, OutOfTime) and (piece.is_demo or isinstance(error, Stopped))

    def _is_needed(self, statement: ast.stmt) -> bool:
        names = bound_names(statement)
        return any(names & self._script.needs(one.name) for one in self._chapter.checked)

    def _note(self, piece: Piece, failure: Failure, line: int, said: str, names: set[str]) -> None:
        self._unrun |= dict.fromkeys(piece.answers, failure)
        if piece.number:
            fault = Fault(piece.number, line, clip(said, 200), frozenset(names))
            self._history.faults.append(fault)


def import_as_a_kernel_does() -> None:
    """The notebook's folder comes after Python's own modules, and before all that is installed.

    The set-up has run by now, so no file there can hide a package that the chapter needs.
    """
    home = Path(sysconfig.get_path("stdlib")).parent
    own = [one for one in sys.path if Path(one).is_relative_to(home) and "-packages" not in one]
    sys.path[:] = dict.fromkeys([*own, "", str(Path.cwd()), *sys.path])
