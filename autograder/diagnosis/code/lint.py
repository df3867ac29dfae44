"""What ruff's bug rules see in a failing answer. ruff only reads the code, and costs no points."""

import json
import os
import re
import subprocess
from collections.abc import Iterator

from ruff import find_ruff_bin

from autograder.diagnosis.code.source import Code, SourceCell, Statement
from course.support.text import clip

SECONDS = 5
# `{}` stands for the piece of code that ruff marks. Each sentence is true wherever its rule fires.
_RULES = {
    "ARG001": "The parameter {} is never used.",
    "B005": "{} strips any of those characters, one by one, and not that text as a whole.",
    "B006": "The default {} is made once, and every call shares it.",
    "B012": "{} inside `finally` throws away any error that is on its way out.",
    "B015": "{} compares, and nothing uses the result. An assignment has one `=`.",
    "B018": "{} is worked out, and nothing uses the result.",
    "B020": "The loop's variable {} has the name of what the loop goes through.",
    "B023": "This function reads {} when it is called. By then, the loop may have moved on.",
    "B025": "An earlier `except` takes this error. One raised inside it needs a `try` of its own.",
    "B030": "`except` with {} catches only one of them. For several, use a tuple.",
    "B034": "In {}, flags need `flags=`. By position, the count comes first.",
    "B909": "{} changes a collection while a loop goes through it.",
    "E722": "A bare `except:` catches everything, even Interrupt.",
    "F601": "The key {} stands twice in one dict, and only the last counts.",
    "F632": "{} asks whether they are the very same object. `==` asks whether they are equal.",
    "F823": "{} is read here, but an assignment in this function makes it a new local variable.",
    "F841": "{} is given a value that is never used.",
    "PLR0124": "{} is compared with itself.",
    "PLR1704": "{} is also the name of a parameter, which it replaces.",
    "PLW0127": "{} is assigned to itself.",
    "PLW0133": "{} makes an error, but there is no `raise` before it.",
    "PLW0711": "{} catches only one of them. For several, use a tuple.",
    "RUF012": "{} belongs to the class, so all its objects share it.",
    "RUF027": "{} has no `f` before it, so its braces stay as they are.",
    "RUF034": "{} gives the same either way.",
    "SIM222": "In {}, the constant after `or` is always true.",
    "SIM223": "In {}, the constant after `and` is always false.",
}


def lint(code: Code) -> Iterator[tuple[Statement, int, str]]:
    """Each note with its statement and its line. There are none if ruff cannot be run."""
    for cell in dict.fromkeys(statement.cell for statement in code.statements):
        for line, rule, marked in _findings(cell):
            # A graph's node is handed the state, whether it needs that or not.
            is_a_node = rule == "ARG001" and marked == "state"
            if (statement := cell.at.get(line)) and statement in code.statements and not is_a_node:
                note = _RULES[rule].format(f"`{marked}`")
                if rule == "F841" and _is_in_a_method(statement):
                    note += f" An object keeps only `self.{marked}`."
                yield statement, line, note


def _is_in_a_method(statement: Statement) -> bool:
    return bool(statement.function and re.match(r"def \w+\(self\b", statement.function.text))


def _findings(cell: SourceCell) -> Iterator[tuple[int, str, str]]:
    """Each one's line and rule, and the code that ruff marks."""
    options = ["--isolated", "--no-cache", "--preview", "--ignore-noqa", "--exit-zero"]
    try:
        done = subprocess.run(
            [
                find_ruff_bin(),
                "check",
                *options,
                "--select",
                ",".join(_RULES),
                "--output-format=json",
                "-",
            ],
            input="\n".join(cell.lines).encode(errors="replace"),
            capture_output=True,
            timeout=SECONDS,
            env={name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ},
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return
    for found in json.loads(done.stdout):
        start, end = found["location"], found["end_location"]
        if found["code"] in _RULES:
            until = end["column"] - 1 if end["row"] == start["row"] else None
            marked = cell.lines[start["row"] - 1][start["column"] - 1 : until]
            yield start["row"], found["code"], clip(marked, 60).replace("`", "")
