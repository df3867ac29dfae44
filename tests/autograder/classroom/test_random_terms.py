"""Random terms, played against a small model of the rules that shares no code with the product.

Whatever has happened, an exported number is the model's. A blank has a reason, and is allowed only
where the model sees something left to do. `LOOPBOOK_TERMS=200` plays more of them.
"""

import json
import os
import random
import re
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from sqlalchemy.orm import Session

from tests.classes import HALF_AGENT, OWN_AGENT, with_essay

TERMS, STEPS = int(os.environ.get("LOOPBOOK_TERMS", "5")), 30
DUE = datetime(2027, 1, 10, 12)
STUDENTS = ("ann", "bo")
# Each answer to run_agent, and the share of its points that it earns.
AGENTS = {OWN_AGENT: 1, HALF_AGENT: 2 / 3, "def run_agent(*a, **k):\n    return 0": 0}
UNWRITTEN = "YOUR ANSWER HERE"
ESSAYS = (UNWRITTEN, "Because it loops.", "Because it stops.")
CODE, ESSAY = "check_run_agent", "why"


@dataclass(frozen=True)
class Policy:
    """The price of a day is the same here as in the class's own plugin."""

    sets_the_price: int = 0
    grace_hours: int = 0
    free_days: int = 0
    anns_days: int = 0
    drops_the_essay: int = 0

    def __str__(self):
        return (
            f"[late]\n{'percent_per_day = 10' * self.sets_the_price}\n"
            f"grace_minutes = {60 * self.grace_hours}\nfree_days = {self.free_days}\n"
            f"[students.ann]\nextra_days = {self.anns_days}\n"
            f"[chapters.01_loop]\ndrop = {[ESSAY] * self.drops_the_essay}"
        )


@dataclass(frozen=True)
class Student:
    work: dict | None = None
    hours_late: int = 0
    extension: int = 0
    sent_a_broken_one: bool = False
    is_graded: bool = False
    # For a cell: the points given, the answer that the marker saw, and the cell's worth then.
    marks: dict = field(default_factory=dict)
    # The cells whose marks have ever been for something else than is there.
    doubted: frozenset = frozenset()

    def grade(self, worth, due_moved, policy, who):
        """The one right number, or None if there is none."""
        if not self.work or self.sent_a_broken_one:
            return None
        points = {CODE: round(worth[CODE] * AGENTS[self.work[CODE]], 2)}
        points[ESSAY] = 0 if self.work[ESSAY] == UNWRITTEN else None
        for cell, (given, seen, out_of) in self.marks.items():
            points[cell] = given if (seen, out_of) == (self.work[cell], worth[cell]) else None
        if policy.drops_the_essay:
            del points[ESSAY]
        if None in points.values():
            return None
        extension = max(self.extension, policy.anns_days * (who == "ann"))
        hours = self.hours_late - policy.grace_hours - 24 * (extension + due_moved)
        days_begun = max(0, -(-hours // 24) - policy.free_days)
        return (3 + sum(points.values())) * (1 - days_begun / 10)


class Killed(BaseException):
    pass


@contextmanager
def killed_after(writes, monkeypatch):
    """Like a kill, this lets no later write through, not even one that would tidy up."""

    def counted(usual):
        def write(*arguments, **named):
            nonlocal writes
            if (writes := writes - 1) < 0:
                raise Killed
            return usual(*arguments, **named)

        return write

    with monkeypatch.context() as patch, suppress(Killed):
        for name in ("replace", "rename", "unlink"):
            patch.setattr(os, name, counted(getattr(os, name)))
        patch.setattr(Session, "commit", counted(Session.commit))
        yield


class Term:
    def __init__(self, course, seed, monkeypatch):
        self.course, self.random, self.monkeypatch = course, random.Random(seed), monkeypatch
        self.students = dict.fromkeys(STUDENTS, Student())
        self.worth, self.due_moved, self.uploads = {CODE: 3, ESSAY: 4}, 0, 0
        self.story, self.numbers, self.policy = [], 0, Policy()

    def change(self, who, **values):
        self.students[who] = replace(self.students[who], **values)

    def collect(self, who, is_killed=False):
        old = self.students[who]
        work = {CODE: self.random.choice(list(AGENTS)), ESSAY: self.random.choice(ESSAYS)}
        work |= {self.random.choice(list(work)): None} if old.work else {}
        work = {cell: text or old.work[cell] for cell, text in work.items()}
        hours = old.hours_late + self.random.choice((0, 5, 20)) if old.work else -10
        zone = self.random.choice((-8, 0, 9))
        stamp = f"{DUE + timedelta(hours=hours + zone)} {zone * 100:+05}"
        self.uploads += 1
        notebook = with_essay(work[ESSAY], work[CODE]) | {"metadata": {"saved": self.uploads}}
        files = {f"{who}/01_loop.ipynb": notebook, f"{who}/timestamp.txt": stamp}
        doubted = {cell for cell in old.marks if old.work[cell] != work[cell]}
        self.change(
            who,
            work=work,
            hours_late=hours,
            sent_a_broken_one=False,
            is_graded=False,
            doubted=old.doubted | doubted,
        )
        if is_killed:
            with killed_after(self.random.randrange(12), self.monkeypatch):
                self.course.collect(files)
            self.export(or_still={who: old})
        self.course.collect(files)

    def killed_collect(self, who):
        self.collect(who, is_killed=True)

    def broken_upload(self, who):
        if self.students[who].work:
            self.uploads += 1
            self.course.collect({f"{who}/01_loop.ipynb": f'{{"cells": {self.uploads}'}, code=1)
            self.change(who, sent_a_broken_one=True)

    def accept_earlier(self, who):
        if self.students[who].sent_a_broken_one:
            self.course("accept", "01_loop", "earlier", who)
            self.change(who, sent_a_broken_one=False)

    def grade(self, _):
        if any(one.work for one in self.students.values()):
            self.course("grade", *["--force"] * self.random.randrange(2))
            for who in STUDENTS:
                self.change(who, is_graded=True)

    def killed_grade(self, _):
        if any(one.work for one in self.students.values()):
            with killed_after(self.random.randrange(25), self.monkeypatch):
                self.course("grade", "--jobs", 1)

    def in_formgrader(self, who):
        """What it shows of a student, if it has them."""
        with self.course.gradebook() as book:
            if not book.student_submissions(who):
                return None
        file = self.course.root / "autograded" / who / "01_loop" / "01_loop.ipynb"
        cells = {one["id"]: one["source"] for one in json.loads(file.read_bytes())["cells"]}
        return {CODE: cells["answer-run_agent"], ESSAY: cells["why"]}

    def mark(self, who):
        old = self.students[who]
        if seen := self.in_formgrader(who):
            for cell in self.random.choice([[ESSAY], [ESSAY], [CODE], [CODE, ESSAY]]):
                given = self.random.choice((0, 1, 1.5))
                self.course.mark(who, cell, given)
                marks = self.students[who].marks | {cell: (given, seen[cell], self.worth[cell])}
                doubted = self.students[who].doubted
                doubted = doubted - {cell} if old.is_graded else doubted | {cell}
                self.change(who, marks=marks, doubted=doubted)

    def extend(self, who):
        if self.in_formgrader(who):
            self.change(who, extension=self.random.randrange(3))
            self.course.extend(who, self.students[who].extension)

    def move_due_date(self, _):
        self.due_moved = self.random.choice((-1, 0, 1))
        self.course("init", "--due", f"01_loop={DUE + timedelta(days=self.due_moved)}Z")

    def change_points(self, _):
        self.worth[CODE] = self.random.choice([one for one in (3, 5, 9) if one != self.worth[CODE]])
        self.course("points", "run_agent", self.worth[CODE])
        for who, one in self.students.items():
            self.change(who, doubted=one.doubted | ({CODE} & one.marks.keys()))

    def change_policy(self, _):
        self.policy = Policy(*(self.random.randrange(most + 1) for most in (1, 12, 1, 2, 1)))
        self.course.set_policy(str(self.policy))

    def frozen_for_a_while(self, who):
        """Nothing moves a grade meanwhile, and all of it counts after the thaw."""
        stood = self.course.exported()
        self.course("freeze", "01_loop", code=0 if all(stood.values()) else 2)
        if not all(stood.values()):
            return
        for step in self.random.sample([self.mark, self.extend, self.change_policy], 2):
            step(who)
            self.course("grade", "--force")
            self.course.collect({f"{who}/01_loop.ipynb": with_essay("Too late.")}, code=2)
            assert self.course.exported() == stood, self.story
            self.numbers += len(stood)
        self.read_feedback(stood)
        self.course("thaw", "01_loop")

    def export(self, or_still=()):
        if not any(self.course.root.glob("submitted/*/01_loop")):
            return
        reasons = self.course.reasons()
        exported = {row["id"]: row["01_loop"] for row in self.course.table("grades")}
        for who, one in self.students.items():
            states = [one, *([or_still[who]] if who in or_still else [])]
            right = [state.grade(self.worth, self.due_moved, self.policy, who) for state in states]
            if exported[who]:
                assert pytest.approx(float(exported[who])) in right, (who, self.story)
                self.numbers += 1
            else:
                is_settled = right[0] is not None and one.is_graded and not one.doubted
                assert reasons[who] and not is_settled, (who, reasons[who], self.story)
        on_canvas = {row["SIS User ID"]: row["01_loop"] for row in self.course.table("canvas")[1:]}
        assert on_canvas == {who: points for who, points in exported.items() if points}
        assert not list(self.course.root.rglob("*.tmp"))
        if self.random.random() < 0.2:
            self.read_feedback(exported)

    def read_feedback(self, exported):
        self.course("report")
        for file in self.course.root.glob("feedback/*/01_loop/01_loop.html"):
            found = re.search(r"<h1>01_loop: ([\d.]+) of", file.read_text(encoding="utf-8"))
            points = exported[Path(file).parts[-3]]
            assert (found and float(found[1])) == (float(points) if points else None), self.story

    def play(self):
        weights = {
            self.collect: 3,
            self.grade: 5,
            self.mark: 5,
            self.extend: 1,
            self.change_points: 1,
            self.killed_collect: 1,
            self.killed_grade: 2,
            self.move_due_date: 1,
            self.change_policy: 2,
            self.broken_upload: 0.7,
            self.accept_earlier: 2,
            self.frozen_for_a_while: 1.5,
        }
        drawn = self.random.choices(list(weights), list(weights.values()), k=STEPS)
        steps = [(self.collect, who) for who in STUDENTS]
        for step, who in [*steps, *((one, self.random.choice(STUDENTS)) for one in drawn)]:
            self.story.append(f"{step.__name__} {who}")
            step(who)
            self.export()
        # Once a person has done all that is asked of them, no blank is left.
        self.grade(None)
        for who in STUDENTS:
            self.accept_earlier(who)
            work = self.students[who].work
            for cell in work:
                self.course.mark(who, cell, 1)
            marks = {cell: (1, work[cell], self.worth[cell]) for cell in work}
            self.change(who, marks=marks, doubted=frozenset())
        self.export()
        assert self.course.table("not_graded") == []
        self.frozen_for_a_while(self.random.choice(STUDENTS))
        self.export()


@pytest.mark.parametrize("seed", range(TERMS))
def test_an_export_is_right_or_blank_with_a_reason(course, remembering, monkeypatch, seed):
    course.enrol("id\n" + "\n".join(STUDENTS))
    course.ask_for_an_essay()
    course.take_a_tenth_a_day()
    term = Term(course, seed, monkeypatch)
    term.play()
    print(f"{term.numbers} numbers were compared.")
