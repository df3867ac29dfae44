"""Which answers of one chapter are alike, and whether what they share is unusual enough to say so.

Each student is compared with the reference, and with the few others who share their rarest runs.
So the time grows with the class, and not with its pairs.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from autograder.classroom.copies.fingerprints import Fingerprint, runs_in

# Answers are alike if this share of their runs is common to both, taken together, and if each has
# at least the second share by itself.
ALIKE, NEAR = 0.9, 0.7
# A pair is flagged if it shares at least so many runs, and those weigh at least so much.
MANY, UNUSUAL = 100, 30
# Or if exercises with so many runs are the same word for word, names and all.
WORD_FOR_WORD = 80
# A small class says little of what is usual, so it counts as having this many more answers.
_UNSEEN = 10
_RAREST, _HOLDERS, _CANDIDATES = 12, 30, 4

Work: TypeAlias = Mapping[str, Fingerprint]


@dataclass(frozen=True)
class Resemblance:
    """`other` is empty for the reference. `shares` has each alike exercise."""

    student: str
    other: str
    shares: dict[str, float]
    common: int
    weight: float
    # How many of the common runs are in exercises that are the same word for word.
    verbatim: int

    @property
    def is_telling(self) -> bool:
        """Whether chance is no likely cause."""
        is_long = self.common >= MANY or self.verbatim >= WORD_FOR_WORD
        return is_long and self.weight >= UNUSUAL


class _Exercise:
    """All of a class's answers to one exercise."""

    def __init__(self, reference: Fingerprint, answers: Iterable[Fingerprint]) -> None:
        # Copies must not make what they share look usual. So equal answers count once, and those
        # that are like the reference do not count.
        ours, self._counts, number = runs_in(reference), Counter[int](), 0
        for runs in map(runs_in, set(answers)):
            if _share((runs, ours)) < ALIKE:
                self._counts.update(runs)
                number += 1
        self._scale = math.log(number + _UNSEEN)

    def weight(self, runs: set[int]) -> float:
        """1 for a run that nobody else has, and next to 0 for one that everybody has."""
        return sum(1 - math.log(max(1, self._counts[run] - 1)) / self._scale for run in runs)


def resemblances(
    reference: Work, works: Mapping[str, Work], are_apart: Callable[[str, str], bool]
) -> list[Resemblance]:
    """The strongest first. A student is paired with the one who is most like them, at least."""
    exercises = {
        name: _Exercise(ours, (work[name] for work in works.values() if name in work))
        for name, ours in reference.items()
    }

    def compared(student: str, other: str, one: Work, two: Work) -> Resemblance:
        both = [name for name in exercises if name in one and name in two]
        runs = {name: (runs_in(one[name]), runs_in(two[name])) for name in both}
        shares = {name: share for name in both if (share := _share(runs[name])) >= NEAR}
        while shares and _share(*map(runs.__getitem__, shares)) < ALIKE:
            del shares[min(shares, key=shares.__getitem__)]
        common = {name: set.intersection(*runs[name]) for name in shares}
        weight = sum(exercises[name].weight(common[name]) for name in shares)
        verbatim = sum(
            len(common[name]) for name in shares if one[name].wording == two[name].wording
        )
        return Resemblance(student, other, shares, sum(map(len, common.values())), weight, verbatim)

    found, rest = {}, dict(works)
    for student, work in works.items():
        if (match := compared(student, "", work, reference)).is_telling:
            found[student, ""] = match
            rest[student] = {name: work[name] for name in work if name not in match.shares}
    for student, near in _neighbours(rest, exercises).items():
        others = [other for other in near if other != student and are_apart(student, other)]
        pairs = [sorted((student, other)) for other in others[:_CANDIDATES]]
        matches = [compared(one, two, rest[one], rest[two]) for one, two in pairs]
        if telling := [one for one in matches if one.is_telling]:
            match = max(telling, key=lambda one: one.weight)
            found[match.student, match.other] = match
    return sorted(found.values(), key=lambda one: -one.weight)


def _neighbours(works: Mapping[str, Work], names: Iterable[str]) -> dict[str, list[str]]:
    votes: dict[str, Counter[str]] = {student: Counter() for student in works}
    for name in names:
        answers = {student: work[name] for student, work in works.items() if name in work}
        counts = Counter(run for answer in answers.values() for run in runs_in(answer))
        # By a run, and by a whole answer.
        holders: dict[object, list[str]] = defaultdict(list)
        for student, answer in answers.items():
            for key in (answer, *runs_in(answer)):
                holders[key] += [student] * (len(holders[key]) < _HOLDERS)
        for student, answer in answers.items():
            shared = sorted(run for run in runs_in(answer) if counts[run] > 1)
            for key in (*[answer] * _RAREST, *heapq.nsmallest(_RAREST, shared, counts.__getitem__)):
                votes[student].update(holders[key])
            votes[student] = Counter(dict(votes[student].most_common(_HOLDERS)))
    return {student: [other for other, _ in own.most_common()] for student, own in votes.items()}


def _share(*pairs: tuple[set[int], set[int]]) -> float:
    common = sum(len(one & two) for one, two in pairs)
    return 2 * common / sum(len(one) + len(two) for one, two in pairs)
