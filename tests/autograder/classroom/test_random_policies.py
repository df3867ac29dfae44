"""Random policies and times over three chapters, against a model that shares no code with ours.

A late mark with no time stands for many times. An exported number must be right for all of them,
and a blank is allowed only where they disagree, or the work is missing.
"""

import itertools
import json
import os
import random
from datetime import datetime, timedelta

import pytest

from tests.classes import loop, write
from tests.notebooks import reference, starter

POLICIES = 8 * int(os.environ.get("LOOPBOOK_TERMS", "5"))
STUDENTS, DAY = ("ann", "bo", "cy", "di"), 24 * 60
# For each chapter, what each exercise earns and is worth. Everybody hands in the same.
POINTS = {
    "00_welcome": {"ask": (2, 2)},
    "01_loop": {"run_tool_call": (3, 3), "run_agent": (3, 3)},
    "02_react": {"run_react": (0, 3), "parse_step": (3, 3), "run_text_react": (0, 3)},
}
# In minutes after the due date. None is a late mark with no time, which may be any of ANY_TIME.
TIMES = (-60, 0, 10, 15, 16, DAY, DAY + 15, DAY + 16, 3 * DAY, 5 * DAY + 1, 30 * DAY, None)
ANY_TIME = (1 / 60, *(days * DAY + 16 for days in (0, 1, 2, 3, 4, 5, 400)))


class Term:
    def __init__(self, pick):
        self.due = {one: datetime(2027, 1, pick((10, 17, 24))) for one in POINTS}
        self.times = {(who, one): pick(TIMES) for who in STUDENTS for one in POINTS}
        self.extensions = {key: pick((0, 0, 0, 1, 3)) for key in self.times}
        self.late = {
            "percent_per_day": pick((0, 10, 12.5, 100)),
            "grace_minutes": pick((0, 15)),
            "free_days": pick((0, 1, 4)),
        }
        self.chapters = {
            one: {
                "assigned": one == "01_loop" or pick((True, True, False)),
                "weight": pick((0, 1, 2.5)),
                "drop": pick(([], [], [pick(list(POINTS[one]))])),
                "groups": pick((True, False)),
            }
            for one in POINTS
        }
        self.students = {
            who: {
                "enrolled": who == "ann" or pick((True, True, False)),
                "extra_days": pick((0, 0, 2)),
                "extensions": {pick(list(POINTS)): pick((0, 0.5, 4))},
                "excused": pick(([], [], [pick(list(POINTS))])),
            }
            for who in STUDENTS
        }
        # Ed hands nothing in, and may be in a group with Di.
        self.students["ed"] = self.students["bo"]
        self.groups = pick(({}, {"team": ["di", "ed"]}))

    def put_into(self, course):
        tables = {name: vars(self)[name] for name in ("late", "chapters", "students", "groups")}
        lines = (f"{name} = {json.dumps(table)}" for name, table in tables.items())
        course.set_policy("\n".join(lines).replace('":', '" ='))
        with course.gradebook() as book:
            for chapter, due in self.due.items():
                book.update_or_create_assignment(chapter, duedate=due)
            for (who, chapter), days in self.extensions.items():
                book.find_submission(chapter, who).extension = timedelta(days=days)
            book.db.commit()
        for (who, chapter), minutes in self.times.items():
            stamp = "" if minutes is None else f"{self.due[chapter] + timedelta(minutes=minutes)}Z"
            files = {"timestamp.txt": stamp, "loopbook_receipt.json": {"late": minutes is None}}
            write(course.root / "submitted" / who / chapter, files)

    def holder(self, who, chapter):
        if who != "ed":
            return who
        return "di" if self.groups and self.chapters[chapter]["groups"] else None

    def counted(self, chapter, side):
        dropped = self.chapters[chapter]["drop"]
        return sum(pair[side] for name, pair in POINTS[chapter].items() if name not in dropped)

    def grades(self, who):
        """For each chapter, every value that its grade could have."""
        own = self.students[who]
        assigned = [one for one in POINTS if self.chapters[one]["assigned"]]
        found = {one: {"EX" if one in own["excused"] else ""} for one in assigned}
        done = [one for one in assigned if one not in own["excused"] and self.holder(who, one)]
        done.sort(key=self.due.get)
        found |= {one: set() for one in done}
        times = [self.times[self.holder(who, one), one] for one in done]
        for world in itertools.product(*(ANY_TIME if one is None else [one] for one in times)):
            free = self.late["free_days"]
            for chapter, minutes in zip(done, world, strict=True):
                in_gradebook = self.extensions[self.holder(who, chapter), chapter]
                more = max(in_gradebook, own["extra_days"], own["extensions"].get(chapter, 0))
                days = max(0, -((more * DAY + self.late["grace_minutes"] - minutes) // DAY))
                days, free = max(0, days - free), max(0, free - days)
                kept = max(0, 1 - days * self.late["percent_per_day"] / 100)
                found[chapter].add(round(self.counted(chapter, 0) * kept, 6))
        return found

    def final(self, grades):
        weights = {
            one: self.chapters[one]["weight"]
            for one, points in grades.items()
            if points != "EX" and self.chapters[one]["weight"] and self.counted(one, 1)
        }
        if not weights or "" in map(grades.get, weights):
            return ""
        shares = [weight * grades[one] / self.counted(one, 1) for one, weight in weights.items()]
        return pytest.approx(100 * sum(shares) / sum(weights.values()), abs=0.006)


def value(cell):
    return cell if cell in ("", "EX") else float(cell)


def test_every_cell_is_the_models(course, remembering):
    course.enrol("\n".join(["id", *STUDENTS, "ed"]))
    notebooks = (
        starter("00_welcome", ask=reference("ask")),
        loop(),
        starter("02_react", parse_step=reference("parse_step")),
    )
    for who, (chapter, notebook) in itertools.product(
        STUDENTS, zip(POINTS, notebooks, strict=True)
    ):
        course.submit(who, notebook, f"{chapter}.ipynb", chapter)
    course("grade")
    numbers = 0
    for seed in range(POLICIES):
        term = Term(random.Random(seed).choice)
        term.put_into(course)
        course("export")
        rows = {row["id"]: row for row in course.table("grades")}
        assert list(rows) == [who for who, own in term.students.items() if own["enrolled"]]
        for who, row in rows.items():
            possible = term.grades(who).items()
            right = {chapter: one.pop() if len(one) == 1 else "" for chapter, one in possible}
            got = {name: value(cell) for name, cell in list(row.items())[4:]}
            assert got == right | {"final": term.final(right)}, (seed, who)
            numbers += sum(isinstance(cell, float) for cell in got.values())
    print(f"{numbers} numbers were compared.")
    assert numbers > 5 * POLICIES
