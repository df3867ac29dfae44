"""Looks for copies among one chapter's submissions, and words what it finds."""

from collections import defaultdict
from dataclasses import dataclass

from autograder.classroom.copies.fingerprints import (
    Definition,
    answers_in,
    fingerprints,
    references_in,
    takes_from_solutions,
)
from autograder.classroom.copies.matching import Resemblance, Work, resemblances
from autograder.classroom.store.assignment import Assignment
from autograder.classroom.store.folder import ClassFolder
from autograder.classroom.store.person import Person
from autograder.classroom.store.submission import Submission, own_code
from autograder.errors import UserError
from course.support.text import decoded

# For each chapter, the pairs whose code is shown; and for each student, the others who are named.
SHOWN, NAMED = 100, 5
SHOWN_CHARACTERS = 10_000


@dataclass(frozen=True)
class ShownPair(Resemblance):
    """With both sides' code, for each exercise."""

    texts: list[tuple[str, str]]


class Copies:
    """It reads what was handed in, and so needs no grading."""

    def __init__(self, folder: ClassFolder, assignment: Assignment, people: list[Person]) -> None:
        self._folder, self._chapter = folder, assignment.chapter
        chapter, groups = self._chapter, folder.policy.groups_in(assignment.chapter.id)
        self._groups = {one: name for name, members in groups.items() for one in members}
        self._anonymous = {person.id for person in people if person.is_anonymous}
        self._importers = set[str]()
        self._found = self._search(assignment) if chapter.is_courses else []
        self._by_student: dict[str, list[Resemblance]] = defaultdict(list)
        for match in self._found:
            for student in filter(None, (match.student, match.other)):
                self._by_student[student].append(match)

    def _search(self, assignment: Assignment) -> list[Resemblance]:
        folder, chapter = self._folder, self._chapter
        works: dict[str, Work] = {}
        for student in folder.students_with("submitted", chapter):
            sources = self._sources(student)
            works[student] = fingerprints(chapter, answers_in(chapter, sources))
            self._importers |= {student} if takes_from_solutions(sources) else set()
            if group := folder.receipt(student, chapter.id).group:
                self._groups.setdefault(student, group)
        ours = fingerprints(chapter, references_in(chapter))
        counted = {name: ours[name] for name in ours if name not in assignment.dropped}
        return resemblances(counted, works, self._are_apart)

    def flags(self, student: str) -> list[str]:
        """A sentence on each answer that theirs is like."""
        own = self._by_student.get(student, [])
        said = ["Its code imports the reference solutions."] * (student in self._importers)
        said += [_worded(match, student) for match in own[:NAMED]]
        return said + [f"Its code is also like that of {len(own) - NAMED} more."] * (
            len(own) > NAMED
        )

    def side_by_side(self) -> tuple[list[ShownPair], int]:
        """The closest pairs, and how many others there are."""
        shown = []
        for match in self._found[:SHOWN]:
            left = self._answers(match.student)
            right = self._answers(match.other) if match.other else references_in(self._chapter)
            texts = [(_text(left[name]), _text(right[name])) for name in match.shares]
            shown.append(ShownPair(**vars(match), texts=texts))
        return shown, len(self._found) - len(shown)

    def _answers(self, student: str) -> dict[str, list[Definition]]:
        return answers_in(self._chapter, self._sources(student))

    def _sources(self, student: str) -> list[str]:
        work = Submission.read(self._folder.place("submitted", student, self._chapter.id))
        try:
            choice = work.choose(self._chapter)
        except UserError:
            return []
        notebook = choice.notebooks[self._chapter.id]
        beside = work.beside(choice.paths.get(self._chapter.id, "")).items()
        modules = [decoded(data, "replace") for file, data in beside if file.endswith(".py")]
        return [*modules, *own_code(notebook)]

    def _are_apart(self, one: str, two: str) -> bool:
        """Work that came under an anonymous code comes again under its owner's name."""
        is_one_group = one in self._groups and self._groups[one] == self._groups.get(two)
        return not is_one_group and (one in self._anonymous) == (two in self._anonymous)


def _worded(match: Resemblance, student: str) -> str:
    other = match.other if match.student == student else match.student
    shares = ", ".join(f"`{name}` {share:.0%}" for name, share in match.shares.items())
    whose = f"that of {other}" if other else "the reference solution"
    return f"Its code is like {whose}, apart from names and wording: {shares}."


def _text(parts: list[Definition]) -> str:
    return "\n\n".join(dict.fromkeys(part.text for part in parts))[:SHOWN_CHARACTERS]
