"""A made-up class: distinct submissions of a real chapter, as Canvas would zip them."""

import json
import random
import zipfile
from pathlib import Path

from autograder.catalogue import chapters
from autograder.notebooks.stubs import solved

CHAPTER = chapters()["01_loop"]
# Each exercise's ways to go wrong, as a text of the reference and what replaces it.
MISTAKES = {
    "run_tool_call": [
        ("except Exception as", "except TypeError as"),
        (' or "{}"', ""),
        ("default=str, ", ""),
    ],
    "run_agent": [
        ("in reply.tool_calls]", "in reply.tool_calls[:1]]"),
        ("range(max_steps)", "range(max_steps + 1)"),
        ('"empty"', '"answered"'),
        ("        messages.append(reply)\n", ""),
    ],
}
RIGHT_SHARE, UNWRITTEN_SHARE = 0.6, 0.05


def write_zip(path: Path, students: int, all_right: bool = False) -> None:
    """Unless all are right, most are, a third have a mistake, and a few are not written."""
    rng = random.Random(0)
    # The worked notebook, so that each file has the outputs that a student's would.
    notebook = json.loads(CHAPTER.worked_file.read_bytes())
    stubs = {
        one["id"]: one["source"] for one in json.loads(CHAPTER.starter_file.read_bytes())["cells"]
    }
    references = CHAPTER.cells
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(students):
            for cell in notebook["cells"]:
                if (name := cell["id"].removeprefix("answer-")) in MISTAKES:
                    source, luck = solved(references[name]), 0 if all_right else rng.random()
                    if luck > RIGHT_SHARE:
                        source = source.replace(*rng.choice(MISTAKES[name]))
                    for variable in ("messages", "result"):
                        source = _renamed(source, variable, number)
                    cell["source"] = stubs[cell["id"]] if luck > 1 - UNWRITTEN_SHARE else source
            file = f"student_{1000 + number}_{50000 + number}_{CHAPTER.id}.ipynb"
            archive.writestr(file, json.dumps(notebook, indent=1))


def _renamed(source: str, variable: str, number: int) -> str:
    """Each student has names of their own. The keyword `messages=` stays."""
    own = f"{variable}_{number}"
    return source.replace(variable, own).replace(f"({own}=", f"({variable}=")
