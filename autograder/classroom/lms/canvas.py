"""Canvas: how it names uploads, what it adds to a roster, and what it takes back."""

import re
from pathlib import PurePosixPath

from autograder.catalogue import chapters
from autograder.classroom.lms.grade_file import GradeFile
from autograder.classroom.store.person import Person
from autograder.classroom.store.receipt import Receipt

TEST_STUDENT = ("student, test", "test student")
POINTS_POSSIBLE = "Points Possible"
# A text or a link that was handed in has no number.
_FILE = r"(?:(?P<upload>[1-9]\d{0,17})_|(?=(?:text|link)\.html$))(?P<file>.+)"
_NAMED = re.compile(rf"(?P<name>.*?)_(?P<late>(?i:late)_)?(?P<id>\d+)_{_FILE}")
_ANONYMOUS = re.compile(rf"(?P<late>(?i:late)_)?anon_(?P<id>\d{{5}}|(?!\d+_)[A-Za-z0-9]+)_{_FILE}")


def read_name(name: str) -> re.Match[str] | None:
    """The parts of an upload's name. In `ann_4711_10_evaluation.ipynb`, 10 is only the chapter.

    Work that is marked anonymously has a code for an `id`, and no `name`.
    """
    found = _ANONYMOUS.fullmatch(name) or _NAMED.fullmatch(name)
    is_chapter = found and f"{found['upload']}_{found['file']}".lower().startswith(
        tuple(chapters())
    )
    return None if is_chapter else found


def feedback_name(person: Person, receipt: Receipt, chapter: str) -> str:
    """Their page's name in a zip for Re-Upload Submissions, if the upload is their own."""
    # A receipt of the first release has only the number.
    found = read_name(
        receipt.upload or f"student_{person.canvas_id}_{receipt.number}_{chapter}.ipynb"
    )
    own = person.id if person.is_anonymous else person.canvas_id
    if not (found and found["upload"] and found["id"] == own):
        return ""
    return PurePosixPath(found[0]).with_suffix(".html").name


def is_roster(header: list[str], fields: set[str | None]) -> bool:
    """Whether these headings, which stand for these fields, are those of Canvas's gradebook."""
    headings = {re.sub(r"[\W_]", "", heading.lower()) for heading in header}
    is_like = "student" in headings and bool({"sis_login_id", "section"} & fields)
    return "id" in fields and (is_like or "sisloginid" in headings)


def grade_file(people: list[Person]) -> GradeFile:
    """The file for Grades > Import. Canvas finds a student by whichever id is filled in."""
    rows = {}
    for person in people:
        name = ", ".join(filter(None, (person.last_name, person.first_name))) or person.id
        sis_id = person.sis_user_id or ("" if person.canvas_id else person.own_id)
        ids = [person.canvas_id, sis_id, person.sis_login_id or person.username]
        if any(ids):
            rows[person] = [name, *ids, person.section]
    header = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
    needs = "Canvas id, SIS id or login"
    return GradeFile("canvas", header, rows, needs, POINTS_POSSIBLE, takes_excuses=True)
