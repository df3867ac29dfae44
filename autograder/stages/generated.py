"""Generated cases, and the untidy values that a scenario written by hand tends to leave out.

The cases are the same under every seed, except for the words from `token` in them. So an answer
that passes in a learner's notebook meets no new case in the class.
"""

from collections.abc import Iterator
from random import Random

from autograder.checking.fixtures import Subject
from course import Trace

# Texts that a slip mistakes for nothing, for an error, or for a template or a pattern.
ODD_TEXTS = (
    "",
    "0",
    "None",
    "Error 404 is a band",
    "{city} and {0}",
    r"C:\1\new",
    '"a", b',
    "苏州",
)


def cases_for(answer: Subject, trace: Trace, number: int) -> Iterator[tuple[Random, int]]:
    """For each of so many cases, its own generator and a size, which grows from 1 to 8.

    The small cases come first, so the one that fails is easy to read. A report shows only its run,
    and whatever the check has put in `answer.setting`.
    """
    for case in range(number):
        trace.events.clear()
        answer.begin_case()
        yield Random(f"{answer.exercise.name}/{case}"), 1 + 8 * case // number
