"""What the checks of the two closures share."""

from autograder.checking.expect import Mismatch, shown
from autograder.checking.rules import Cause, Wrote, lacks, raised

CALLED_TOO_SOON = Cause(
    "Your last line calls the inner function. Return the function itself, with no brackets.",
    raised(TypeError, r"<locals>\.\w+\(\) missing \d+ required"),
    Wrote(r"^return \w+\(\)$"),
    lacks(r"^return function\(\)$"),
)


def made_by(maker, argument):
    """The function that the answer returns."""
    made = maker.unchecked(argument)
    if not callable(made):
        happened = f"{maker.exercise.name} returned {shown(made)}.\nIt should return a function."
        raise Mismatch(happened, got=made)
    return made
