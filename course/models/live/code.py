"""Runs code that a model wrote: after a yes, in a process of its own, and without the key."""

import ast
import json
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from course.kit.programs import run_program
from course.runs.keys import without_keys
from course.support.approval import may_run
from course.support.environment import STARTUP_VARIABLES

MAX_RESULT = 100_000
_FENCE = re.compile(r"^ *```[\w ]*\n(.*?)(?:^ *```|\Z)", re.MULTILINE | re.DOTALL)
_PROGRAM = """
import json, os, sys
file = sys.argv[1]
with open(file, encoding="utf-8") as order:
    code, expressions = json.load(order)
os.remove(file)
try:
    names = {"__name__": "draft"}
    exec(code, names)
    outcome = {"values": [repr(eval(one, names))[:10_000] for one in expressions]}
except BaseException as error:
    outcome = {"error": repr(error)[:1000]}
with open(file, "w", encoding="utf-8") as out:
    json.dump(outcome, out)
os._exit(0)
"""


def run_code(code: str, expressions: Sequence[str], *, seconds: float = 10) -> list[Any]:
    """Run code, and return each expression's value. Raises `RuntimeError` with what went wrong.

    Of a reply with a fenced block, only that block is run. A value that is not plain data comes
    back as its `repr`. Once a live model has replied in this process, you are shown the code and
    asked first. This is no sandbox: code that you agree to can read and change your files.
    """
    if isinstance(expressions, str):
        raise TypeError("expressions is a list of texts.")
    code = fenced[1] if (fenced := _FENCE.search(code)) else code
    if not may_run(code):
        raise RuntimeError("The code was not run, because nobody agreed to it.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        file = Path(folder, ".outcome")
        file.write_text(json.dumps([code, list(expressions)]), encoding="utf-8")
        command = [sys.executable, "-I", "-c", _PROGRAM, str(file)]
        settings = {name: os.environ[name] for name in STARTUP_VARIABLES if name in os.environ}
        if run_program(command, Path(folder), seconds, settings)[0] is None:
            raise RuntimeError(f"The code was still running after {seconds:g} seconds.")
        try:
            with file.open("rb") as stream:
                outcome = without_keys(
                    json.loads(stream.read(MAX_RESULT * len(expressions) + 5000))
                )
        except (OSError, ValueError):
            raise RuntimeError("The code ended its process.") from None
    if "error" in outcome:
        raise RuntimeError(f"The code raised {outcome['error']}.")
    return [_value(text) for text in outcome["values"]]


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
