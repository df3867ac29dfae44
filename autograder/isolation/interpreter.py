"""Runs a saved notebook's code and grades its answers, in this process."""

import __future__

import ast
import asyncio
import builtins
import inspect
import linecache
import sys
import types
from collections.abc import Callable
from typing import Any

from autograder.catalogue import Chapter, Exercise
from autograder.checking.guard import Namespace, run_guarded
from autograder.checking.plugin import Evidence
from autograder.diagnosis.code.source import Code
from autograder.diagnosis.explain import explain
from autograder.diagnosis.grading import grade_announced
from autograder.diagnosis.report import Failure, Line, Report, unwritten
from autograder.notebooks.program import CELL_PATIENCE, Piece, setup_code
from course import Trace
from course.support.text import clip


class _Compiler:
    """Compiles as IPython does: with top-level `await`, and remembering postponed annotations."""

    def __init__(self) -> None:
        self._flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT

    def __call__(self, tree: ast.Module, file: str) -> types.CodeType:
        code: types.CodeType = compile(tree, file, "exec", self._flags, dont_inherit=True)
        self._flags |= code.co_flags & __future__.annotations.compiler_flag
        return code


class _Shell:
    """Stands in for IPython. Grading runs no shell command, and of the magics only `%time`."""

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace

    def run_line_magic(self, name: str, line: str) -> None:
        if name == "time":
            exec(line, self._namespace)

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *arguments, **keywords: None


class Interpreter:
    """The set-up and the learner's code, run. `announce` is told of each statement and each check.

    That code takes over `__main__`, as in a kernel, so make this in a process of its own.
    """

    def __init__(
        self, chapter: Chapter, pieces: list[Piece], announce: Callable[[str], None]
    ) -> None:
        module = sys.modules["__main__"] = types.ModuleType("__main__")
        self._namespace, self._announce = vars(module), announce
        shell = _Shell(self._namespace)
        vars(builtins).update(get_ipython=lambda: shell, display=print)
        compiler = _Compiler()
        self._faults: dict[str, Failure] = {}
        for piece in [*setup_code(chapter), *pieces]:
            if fault := _run(piece, self._namespace, compiler, announce, chapter):
                self._faults |= dict.fromkeys(piece.answers, fault)

    def grade(self, exercise: Exercise) -> Report:
        """The report on whatever the code has defined under the exercise's name."""
        name = exercise.name
        if name not in self._namespace:
            return Report(name, exercise.points, problem=self._faults.get(name) or unwritten(name))
        return grade_announced(
            exercise, self._namespace[name], None, lambda check: self._announce(f"{name}: {check}")
        )


def _run(
    piece: Piece,
    namespace: Namespace,
    compiler: _Compiler,
    announce: Callable[[str], None],
    chapter: Chapter,
) -> Failure | None:
    scenario = f"Your answer is in {piece.label}, which could not be run."
    if error := piece.error:
        line = Line(piece.label, error.lineno or 0, clip(error.text or ""))
        happened = f"{type(error).__name__}: {error.msg}"
        return Failure("crash", happened, scenario=scenario, lines=[line] if error.lineno else [])
    # The set-up is several cells, and each needs a name of its own to keep its lines under.
    file = f"<{piece.label}>" if piece.number else f"<{piece.label} {hash(piece.source):x}>"
    linecache.cache[file] = (len(piece.source), None, piece.source.splitlines(keepends=True), file)

    def action() -> None:
        missing = None
        for statement in piece.statements:
            announce(f"{piece.label}, at {statement.lineno}.{statement.col_offset}")
            code = compiler(ast.Module([statement], []), file)
            try:
                pending: Any = eval(code, namespace)
                if inspect.iscoroutine(pending):
                    asyncio.run(pending)
            except NameError as error:
                # In a kernel, a demo may have defined that name. Then the rest of the cell ran.
                missing = missing or error
        if missing:
            raise missing

    run = run_guarded(action, namespace, CELL_PATIENCE)
    return explain(Evidence(run, Trace(), scenario), Code(chapter.id)) if run.error else None
