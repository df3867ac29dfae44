"""IPython for a saved notebook's magics. It runs those that an answer can need, and no command."""

import builtins
import importlib
import sys
import tempfile
from collections.abc import Callable
from types import ModuleType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

_RUN = {"run", "env", "set_env", "writefile", "file", "cd", "pushd", "popd", "time"}


class Shell(InteractiveShell):
    """Works in the notebook's module. `skip` is told of each line that it does not run."""

    def __init__(self, module: ModuleType, skip: Callable[[str], None]) -> None:
        self._skip = skip
        before = [dict(vars(one)) for one in (module, builtins)]
        config = Config({"HistoryManager": {"enabled": False}})
        super().__init__(ipython_dir=tempfile.mkdtemp(), user_module=module, config=config)
        # Its own would get round the guard.
        for names, old in zip((vars(module), vars(builtins)), before, strict=True):
            for name in ("open", "exit", "quit", "display"):
                names.pop(name, None)
                names.update({name: old[name]} if name in old else {})

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        if magic_name not in _RUN:
            return self._skip(f"%{magic_name} {line}")
        return super().run_line_magic(magic_name, line, _stack_depth + 1)

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        if magic_name not in _RUN:
            return self._skip(f"%%{magic_name} {line}")
        try:
            return super().run_cell_magic(magic_name, line, cell)
        finally:
            # A module may have been written within the same tick as the last import.
            importlib.invalidate_caches()

    def system(self, cmd: str, *_: object, **__: object) -> None:
        self._skip(f"!{cmd}")

    getoutput = system

    def showtraceback(self, *_: object, **__: object) -> None:
        """`%run` would only print what its file raised."""
        if error := sys.exception():
            raise error
