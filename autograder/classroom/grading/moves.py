"""Whose points a run of `class grade` has moved, and why; and which a new release may not lower."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

from autograder.classroom.grading.autograded import points_of
from autograder.classroom.grading.stock_results import BY_STOCK
from autograder.classroom.store.assignment import OWN_CHECKS, RELEASE, Assignment
from autograder.classroom.store.findings import Findings
from autograder.classroom.store.gradebook import Basis, Mark, Move, Record
from autograder.classroom.store.master import Scored
from autograder.classroom.store.spreadsheet import ExportRow


def _changes(old: Basis, new: Basis) -> list[str]:
    """What differs in how the two were graded. Only an earlier release notes no causes."""
    if not old.causes:
        return [RELEASE] * (old.conditions != new.conditions)
    return [cause for cause, value in new.causes.items() if old.causes.get(cause) != value]


def shares_in(assignment: Assignment, result: Findings) -> dict[str, float]:
    """For each cell that the checks score, the share of its points that was earned."""
    # So many, that the rounding of points is lost in them.
    many = 1e12
    cells = [replace(one, points=many) if one.exercise else one for one in assignment.scored]
    found = {one: points_of(one, result) for one in cells if one.points}
    return {one.name: points / one.points for one, points in found.items() if points is not None}


def floor_for(
    assignment: Assignment, old: Basis, new: Basis, earned: dict[str, float]
) -> dict[str, float]:
    """The shares that the same work keeps: all that it `earned`, if the release is another."""
    changes = _changes(old, new)
    floor = old.kept | (earned if RELEASE in changes else {})
    # To change one's own checks is to ask for what they give.
    own = {one.name for one in assignment.scored if one.kind != "check" and OWN_CHECKS in changes}
    return {name: share for name, share in floor.items() if name not in own}


def with_floor(assignment: Assignment, result: Findings, floor: dict[str, float]) -> Findings:
    """Each cell keeps at least this share. A result that is an error keeps all, for the next."""
    now = shares_in(assignment, bare := replace(result, kept={}))
    return replace(
        bare, kept={k: share for k, share in floor.items() if share > now.get(k, 0) + 0.01}
    )


def kept_under(old: Basis) -> dict[str, list[str]]:
    """The waivers of the run that earned whatever is kept from this one."""
    return old.kept_under if old.kept else old.waived


def on_waivers(assignment: Assignment, basis: Basis, kept: dict[str, float]) -> list[str]:
    """A flag for each kept share that today's waivers might have changed."""
    flags = []
    for one in (one for one in assignment.counted if one.kind == "check" and one.name in kept):
        then, now = (set(own.get(one.exercise, [])) for own in (basis.kept_under, basis.waived))
        if then - now or (now - then and kept[one.name] < 1):
            flags.append(
                f"It keeps the points of an earlier release for `{one.exercise}`, whose waivers "
                "have changed since. If that would have moved them, mark it in Formgrader."
            )
    return flags


def move_of(
    assignment: Assignment, old: Record, new: Basis, result: Findings, is_new: bool
) -> Move | None:
    """In points before any late penalty. `is_new` says that it is other work than before."""
    graded_for = old.basis.graded_for or old.basis.points
    counted = [name for name in old.marks if name in graded_for and _counts(assignment, name)]
    before = {name: old.marks[name].points or 0 for name in counted}
    after = {one.name: _points(one, old, result) for one in assignment.counted}
    worth = sum(graded_for[name] for name in before), assignment.max_points
    totals = [round(sum(points.values()), 6) for points in (before, after)]
    if totals[0] == totals[1] and worth[0] == worth[1]:
        return None
    why = [*["new work"] * is_new, *_changes(old.basis, new)]
    why += ["new points"] * (graded_for != new.points)
    why += ["--lower"] * bool(old.basis.kept and not (result.kept or why))
    why += ["nbgrader's grading replaced"] * (old.basis.conditions == BY_STOCK and not why)
    cells = [
        f"{name} {before.get(name, 0):g} to {after.get(name, 0):g}"
        for name in before | after
        if before.get(name, 0) != after.get(name, 0)
    ]
    cells += [
        f"{one.name} waits for a mark"
        for one in assignment.counted
        if _waits(one, old, new, result, is_new)
    ]
    when = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    reason = ", ".join(why) or "graded again"
    return Move(when, totals[0], worth[0], totals[1], worth[1], reason, ", ".join(cells))


def moves_table(moves: dict[str, list[Move]]) -> Iterator[ExportRow]:
    """All that have ever been noted in a chapter, the latest last."""
    yield ["when", "id", "before", "out of", "after", "now out of", "why", "cells"]
    listed = [(move, student) for student, own in sorted(moves.items()) for move in own]
    for one, student in sorted(listed, key=lambda pair: pair[0].when):
        points = one.before, one.before_of, one.after, one.after_of
        yield [one.when, student, *points, one.why, one.cells]


def _counts(assignment: Assignment, name: str) -> bool:
    """A cell that has since left the notebook did count."""
    return name not in assignment.points or any(one.name == name for one in assignment.counted)


def _waits(scored: Scored, old: Record, new: Basis, result: Findings, is_new: bool) -> bool:
    """Whether its mark is for something else, or a written answer has none."""
    name, mark = scored.name, old.marks.get(scored.name, Mark(None))
    if not mark.is_given:
        return mark.automatic is None and points_of(scored, result) is None
    return mark.is_outdated or new.outdates(old.basis, name, is_new)


def _points(scored: Scored, old: Record, result: Findings) -> float:
    mark = old.marks.get(scored.name, Mark(None))
    return replace(mark, automatic=points_of(scored, result)).points or 0
