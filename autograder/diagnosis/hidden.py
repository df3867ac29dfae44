"""An instructor's own checks, which say only whether they all pass."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from autograder.catalogue import Exercise
from autograder.diagnosis.report import Report
from course.support.front_end import Display, nbgrader_mode
from course.viewer.html.render import render

# Names the folder with the files. A class's `nbgrader_config.py` sets it.
FOLDER_VARIABLE = "LOOPBOOK_HIDDEN"


def hidden_file(folder: Path, name: str) -> Path:
    """Where the hidden checks of an exercise are."""
    return folder / f"test_hidden_{name}.py"


def grade_hidden(exercise: Exercise, answer: object, file: Path) -> Report:
    """The whole report of the checks in `file`, which is not for a student's eyes."""
    # Imported late, so that a class's commands can use the rest of this module without pytest.
    from autograder.diagnosis.grading import grade_announced

    # pytest would use the module as it was when this process first read the file.
    sys.modules.pop(file.stem, None)
    return grade_announced(replace(exercise, checks=file), answer, None, lambda check: None)


def available(exercise: Exercise) -> Path | None:
    """The exercise's hidden checks, or None on a student's machine."""
    folder = os.environ.get(FOLDER_VARIABLE)
    if folder and (file := hidden_file(Path(folder), exercise.name)).is_file():
        return file
    if nbgrader_mode() == "autograde":
        raise FileNotFoundError(
            f"There are no hidden checks for {exercise.name} in {FOLDER_VARIABLE}={folder or ''}. "
            "Run nbgrader in the class's folder."
        )
    return None


def verdict_page(name: str, passed: bool | None, points: float) -> Display:
    """All that a student is told. `passed` is None before grading."""
    title = f"Hidden checks of {name}:"
    text = {
        None: f"these run when your work is graded, and are worth {points:g} points.",
        True: f"passed, {points:g} of {points:g} points.",
        False: f"failed, 0 of {points:g} points.",
    }[passed]
    html = render("note", package="autograder.diagnosis", notes=[(title, text)])
    return Display(f"{title} {text}", html)
