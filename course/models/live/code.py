"""Runs code that a model wrote: after a yes, in a process of its own, and without the key."""

import ast
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from course.models.live.model import has_replied
from course.runs.keys import without_keys
from course.support.approval import agrees, visible
from course.support.environment import STARTUP_VARIABLES

MAX_RESULT = 100_000
_FENCE = re.compile(r"^ *```[\w ]*\n(.*?)(?:^ *```|\Z)", re.MULTILINE | re.DOTALL)
_PROGRAM = """
import json, os, sys
code, expressions, file = json.load(sys.stdin)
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
    if has_replied():
        print("A live model may have written this code:\n")
        print(*(f"    {visible(line)}" for line in code.expandtabs().split("\n")), sep="\n")
        if not agrees("Run it on this computer?"):
            raise RuntimeError("The code was not run, because nobody agreed to it.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        file = Path(folder, ".outcome")
        _run(json.dumps([code, list(expressions), str(file)]), folder, seconds)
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


def _run(order: str, folder: str, seconds: float) -> None:
    with subprocess.Popen(
        [sys.executable, "-I", "-c", _PROGRAM],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=folder,
        env={name: os.environ[name] for name in STARTUP_VARIABLES if name in os.environ},
        start_new_session=True,
    ) as child:
        try:
            child.communicate(order.encode(), timeout=seconds)
        except subprocess.TimeoutExpired:
            raise RuntimeError(f"The code was still running after {seconds:g} seconds.") from None
        finally:
            child.kill()
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(child.pid, signal.SIGKILL)


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
