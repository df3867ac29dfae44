"""Work that was filed by its name, and that the class has since learnt is a namesake's."""

from collections.abc import Iterator

from autograder.catalogue import Chapter
from autograder.classroom.intake.uploads import Notice
from autograder.classroom.store.folder import ClassFolder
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
