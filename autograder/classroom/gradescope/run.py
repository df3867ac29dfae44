"""What `run_autograder` starts: it grades `submission/` as a class of one, into `results/`."""

import json
import shutil
import tempfile
from pathlib import Path

from autograder.classroom.grading.autograded import page_of
from autograder.classroom.grading.batch import grade_class
from autograder.classroom.grading.chapter import Asked
from autograder.classroom.intake.collect import collect
from autograder.classroom.results.grade import Grade
from autograder.classroom.results.grades import everyone, grades_of
from autograder.classroom.store.assignment import assignment_in
from autograder.classroom.store.opening import open_class
from autograder.classroom.store.submission import Submission
from autograder.errors import UserError
from autograder.isolation.launcher import Launcher
from autograder.isolation.sandbox.scratch import Sandbox
from course.support.atomic import write_atomically
from course.support.json_data import Json

_WITHHELD = "Run `check` in your notebook to see why a stage fails."


def grade_in(root: Path) -> Json:
    """The content of `results.json`. What is printed is for the instructor alone."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        Sandbox(print) as sandbox,
        Launcher(sandbox) as launcher,
        open_class(shutil.copytree(root / "source/class", Path(scratch, "class")), print) as folder,
    ):
        sandbox.hide([root / "source/class", *folder.private_places])
        (chapter,) = folder.policy.assigned
        assignment = assignment_in(folder, chapter)
        try:
            said = [
                one.text for one in collect(folder, chapter, root / "submission", ["you"], False)
            ]
        except UserError as error:
            return _not_graded(str(error))
        print(*said, sep="\n")
        if not folder.students_with("submitted", chapter):
            return _not_graded(said[0])
        grade_class(folder, chapter, launcher, 1, Asked(), lambda lines: print(*lines, sep="\n"))
        (grade,) = grades_of(folder, assignment, everyone(folder))
        has_secrets = bool(assignment.hidden) or any(one.is_secret for one in assignment.scored)
        # An answer that can read the hidden checks could quote them in its report, or in an error.
        results = _results(grade, is_quiet=has_secrets and sandbox.lets_read)
        print(*(f"Flag: {flag}" for flag in grade.flags), sep="\n")
        if "tests" in results:
            # Which of their files counts, since they can still hand in again.
            work = Submission.read(folder.place("submitted", grade.holder, chapter.id))
            results |= {"output": "\n".join(work.choose(chapter).remarks), "output_format": "text"}
        return results


def _results(grade: Grade, is_quiet: bool) -> Json:
    if not grade.result or grade.result.error or "earlier" in grade.doubts:
        return _not_graded("your instructor can see why" if is_quiet else grade.reason)
    tests: list[Json] = []
    for part in grade.parts:
        if page := page_of(part.scored, grade.result):
            is_hidden, points = part.scored.kind == "hidden", part.mark.points
            is_secret = is_hidden or part.scored.is_secret
            tests.append(
                {
                    "name": "Hidden checks of " * is_hidden + part.scored.title,
                    "score": points,
                    "max_score": part.scored.points,
                    "output": _WITHHELD if is_quiet and not is_secret else page.text,
                    "output_format": "text",
                    "visibility": "after_published" if is_secret else "visible",
                }
            )
    score = round(sum(test["score"] or 0 for test in tests), 6)
    return {"score": score, "tests": tests, "stdout_visibility": "hidden"}


def _not_graded(why: str) -> Json:
    """Gradescope has no blank."""
    output = (
        f"Your work could not be graded: {why.rstrip('.')}. This 0 says nothing of your answers. "
        "Hand it in again, or talk to your instructor."
    )
    return {"score": 0, "output": output, "output_format": "text", "stdout_visibility": "hidden"}


if __name__ == "__main__":
    write_atomically(Path("results/results.json"), json.dumps(grade_in(Path.cwd()), indent=1))
