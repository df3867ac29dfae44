"""Runs a chapter's cells outside a notebook, with another model in the place of their scripts."""

import io
import linecache
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any

from openai import APIError

from autograder.authoring.assemble import assemble
from autograder.catalogue import chapters
from autograder.notebooks.stubs import solved
from autograder.process import swapped
from course import Chat, Trace, scripted, watch
from course.support.environment import SWITCH


class Player:
    """A chapter's names, as its references and these `demos` leave them.

    The demos run on their scripts, and show nothing.
    """

    def __init__(self, chapter: str, demos: Sequence[str]) -> None:
        cells = assemble(chapters()[chapter], solved).cells
        self._sources = {cell.id: cell.source for cell in cells if cell.cell_type == "code"}
        self._title, self._traces = "", list[Trace]()
        self._chat: Chat | None = None
        self._is_inside = False
        self.names: dict[str, Any] = {"__name__": "__main__"}
        for name in self._sources:
            if name.startswith(("setup-", "answer-")):
                self._run(name)
        self.names |= {"ready": lambda *_, **__: True, "demo_model": self._demo_model}
        self.names |= {"watch": self._watch, "Trace": self._watch}
        for name in demos:
            self._run(f"demo-{name}")

    def play(self, demo: str, title: str, chat: Chat) -> Trace:
        """Run a demo, with `chat` for every model inside its block of that title."""
        self._title, self._chat, self._traces = title, chat, []
        with suppress(_BlockEnded):
            self._run(f"demo-{demo}")
        [trace] = self._traces
        return trace

    def _run(self, name: str) -> None:
        source = self._sources[name]
        # `save_server` reads a function's source, so it must be where `inspect` looks.
        file = f"<{name} {id(self)}>"
        linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
        with redirect_stdout(io.StringIO()), swapped(os.environ, {SWITCH: "0"}):
            exec(compile(source, file, "exec"), self.names)

    def _demo_model(self, *script: Any, **options: Any) -> Chat:
        fake = scripted(*script, **options)
        return lambda **request: (self._chat if self._chat and self._is_inside else fake)(**request)

    @contextmanager
    def _watch(self, title: str, **panels: Any) -> Iterator[Trace]:
        if title != self._title:
            with watch(title, **panels) as trace:
                yield trace
            return
        self._is_inside = True
        try:
            with _failing_as_a_run(), watch(title, **panels) as trace:
                self._traces.append(trace)
                yield trace
        finally:
            self._is_inside = False
        raise _BlockEnded


class _BlockEnded(BaseException):
    """The rest of a cell may count on what its script would have done."""


@contextmanager
def _failing_as_a_run() -> Iterator[None]:
    """An agent's crash is a result, which its trace notes. A failed request is none."""
    try:
        yield
    except APIError:
        raise
    except Exception:
        return
