"""Work that was filed by its name, and that turns out to be a namesake's or another group's."""

from collections.abc import Iterator

from autograder.catalogue import Chapter
from autograder.classroom.intake.clue import Clue
from autograder.classroom.intake.directory import letters
from autograder.classroom.intake.uploads import Notice
from autograder.classroom.lms import canvas
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.hand_ins import HandIns
from autograder.classroom.store.policy import POLICY, Groups
from autograder.classroom.store.receipt import Receipt
from autograder.classroom.store.submission import Submission


def question_owners(folder: ClassFolder, chapter: Chapter, filed: set[str]) -> Iterator[Notice]:
    """Hold back the work of any other student that bears the LMS's id of one who was just filed."""
    places = {
        s: folder.place("submitted", s, chapter.id)
        for s in folder.students_with("submitted", chapter)
    }
    senders = {student: Receipt.of(place).sender for student, place in places.items()}
    owners = {senders[student]: student for student in filed if senders.get(student)}
    for student in places.keys() - filed:
        if owner := owners.get(senders[student]):
            work, said = Submission.read(places[student]), f"the LMS's id on it is {owner}'s"
            if said not in work.receipt.accepted:
                work.receipt.doubts["owner"] = said
                work.restamp(places[student])
                yield Notice(f"{student}: its grade waits: {said}.", problem=True)


def question_groups(folder: ClassFolder, chapter: Chapter, filed: set[str]) -> Iterator[Notice]:
    """Say which groups' grades will wait, now that these students' work is filed."""
    if not (groups := folder.policy.groups_in(chapter.id)):
        return
    hand_ins = HandIns(folder, chapter)
    said = [misfiled(groups, one, folder.receipt(one, chapter.id)) for one in sorted(filed)]
    said += [hand_ins.of(own[0]).conflict for own in groups.values() if filed.intersection(own)]
    yield from (Notice(f"A group's grades wait: {one}.", problem=True) for one in said if one)


def unlisted(groups: Groups, student: str, receipt: Receipt) -> str:
    """The name on their file from Canvas, if it is like a group's and they are in none."""
    name, is_listed = _name_on(receipt), any(student in members for members in groups.values())
    return name * (Clue("canvas", name).is_like_a_group and not is_listed)


def _name_on(receipt: Receipt) -> str:
    """Unless the instructor has said whose it is."""
    found = canvas.read_name(receipt.upload) if receipt.sender else None
    return letters(found.groupdict().get("name") or "") if found else ""


def misfiled(groups: Groups, student: str, receipt: Receipt) -> str:
    """Why a file from Canvas, which bears a group's name and one member's id, is in doubt."""
    name = _name_on(receipt)
    named = [group for group in groups if letters(group) == name] if name else []
    if not named or any(student in groups[group] for group in named):
        return ""
    said = f"Canvas has {student}'s file as that of {named[0]}, which they are not in by {POLICY}"
    return "" if said in receipt.accepted else said
