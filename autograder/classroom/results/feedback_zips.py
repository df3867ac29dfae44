"""Packs each chapter's feedback pages as the LMS that the work came from takes them back."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from autograder.classroom.lms import canvas, moodle
from autograder.classroom.results.standing import Standing
from autograder.classroom.store.folder import EXPORTS, ClassFolder
from course.support.atomic import replacing
from course.support.text import clip, count, encodable

_NAMING = {"canvas": canvas.feedback_name, "moodle": moodle.feedback_name}


def write_feedback_zips(folder: ClassFolder, standings: list[Standing]) -> Iterator[str]:
    """No old zip outlives its pages. Yields what to tell the instructor."""
    for chapter in folder.chapters:
        pages = [one for one in standings if one.chapter == chapter and one.feedback]
        receipts = [folder.receipt(one.grade.person.id, chapter) for one in pages]
        for lms, name_of in _NAMING.items():
            names = [
                name_of(one.grade.person, receipt, chapter)
                for one, receipt in zip(pages, receipts, strict=True)
            ]
            file = folder.root / EXPORTS / f"{lms}_feedback_{chapter}.zip"
            if any(names):
                yield from _pack(folder.root, file, list(zip(names, pages, strict=True)))
            else:
                file.unlink(missing_ok=True)


def _pack(root: Path, file: Path, named: list[tuple[str, Standing]]) -> Iterator[str]:
    packed = [(name, one) for name, one in named if name]
    with replacing(file) as out, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, one in packed:
            archive.writestr(encodable(name), (root / one.feedback).read_bytes())
    yield f"{EXPORTS}/{file.name} has {count(len(packed), 'page')} to upload."
    if waiting := sum(one.grade.exported is None for _, one in packed):
        yield f"  There is no grade yet on {waiting} of them."
    if others := [one.grade.person.id for name, one in named if not name]:
        yield f"  It cannot reach these, so send their pages: {clip(', '.join(others), 300)}."
