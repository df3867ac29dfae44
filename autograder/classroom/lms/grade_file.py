"""A file of grades for an LMS to import. It has no blank, since a blank erases the grade there."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from autograder.classroom.store.person import Person
from autograder.classroom.store.spreadsheet import ExportRow

# For each student and chapter, the points, or the sign for an excuse. A blank is left out.
Grades: TypeAlias = Mapping[Person, Mapping[str, float | str]]


@dataclass(frozen=True)
class Column:
    """A chapter that is out of `max_points` here, under the LMS's own title and `worth`."""

    chapter: str
    max_points: float
    title: str
    worth: float

    def scaled(self, points: float | str) -> float | str:
        """Neither LMS does this itself."""
        if isinstance(points, str) or not self.max_points:
            return points
        return round(points * self.worth / self.max_points, 6)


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
    # Whether it takes the sign for a student who is excused, in the place of points.
    takes_excuses: bool = False

    def rows(self, columns: list[Column], grades: Grades) -> list[ExportRow]:
        """For the students who have something in each of these columns."""
        rows: list[ExportRow] = [[*self.header, *(column.title for column in columns)]]
        if self.possible:
            blanks = [""] * (len(self.header) - 1)
            rows.append([self.possible, *blanks, *(column.worth for column in columns)])
        for person, cells in self.students.items():
            own = self.taken(grades[person])
            if all(column.chapter in own for column in columns):
                rows.append([*cells, *(column.scaled(own[column.chapter]) for column in columns)])
        return rows

    def taken(self, own: Mapping[str, float | str]) -> dict[str, float | str]:
        """Those of one student's grades that the LMS can read."""
        return {k: v for k, v in own.items() if self.takes_excuses or not isinstance(v, str)}
