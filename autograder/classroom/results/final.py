"""The term's grade, from the chapters' grades and weights."""

from collections.abc import Mapping

from autograder.classroom.store.policy import Policy

# Canvas's sign for a student who is excused.
EXCUSED = "EX"
FINAL = "final"


def has_final(policy: Policy) -> bool:
    """A class whose policy says nothing keeps the columns that it had without one."""
    return bool(policy.model_fields_set)


def final_grade(
    policy: Policy, worth: Mapping[str, float], grades: Mapping[str, float | str]
) -> float | None:
    """A percentage, over the chapters in `worth`. A blank in any that counts makes it blank."""
    weights = {
        chapter: weight
        for chapter in worth
        if worth[chapter] and grades.get(chapter) != EXCUSED
        if (weight := policy.chapter(chapter).weight)
    }
    if not weights or not weights.keys() <= grades.keys():
        return None
    earned = sum(weight * float(grades[one]) / worth[one] for one, weight in weights.items())
    return round(100 * earned / sum(weights.values()), 2)
