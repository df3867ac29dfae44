"""A file of grades for an LMS to import. It has no blank, since a blank erases the grade there."""

from collections.abc import Mapping
from dataclasses import dataclass

from autograder.classroom.store.person import Person
from autograder.classroom.store.spreadsheet import ExportRow


@dataclass(frozen=True)
class GradeFile:
    """The columns that say who is who, for those students whom the LMS can find."""

    name: str
    header: list[str]
    students: dict[Person, list[str]]
    # What the other students lack.
    needs: str
    # The label of a row with the points on offer, if the LMS takes one.
    possible: str = ""

    def rows(
        self, worth: Mapping[str, float], points: Mapping[Person, Mapping[str, float]]
    ) -> list[ExportRow]:
        """For the chapters in `worth`, and the students who have a grade in each of them."""
        rows: list[ExportRow] = [[*self.header, *worth]]
        if self.possible:
            rows.append([self.possible, *[""] * (len(self.header) - 1), *worth.values()])
        for person, cells in self.students.items():
            if worth.keys() <= points[person].keys():
                rows.append([*cells, *(points[person][chapter] for chapter in worth)])
        return rows
