"""Lends an answer the references of the other exercises that it uses, so one bug costs once."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import wraps
from typing import Any
from unittest import mock

from autograder.catalogue import Exercise
from autograder.checking.guard import Namespace
from autograder.checking.references import called_exercises, namespace_of
from autograder.process import swapped


@dataclass(frozen=True)
class Loan:
    """Some references, in place of the learner's answers under every name that those go by.

    A learner's class may have methods and fields of its own that another answer relies on. If the
    loan is `grafted`, such a class stays, and each of the reference's methods runs after its own.
    """

    namespace: Namespace
    exercises: tuple[Exercise, ...] = ()
    grafted: bool = False

    @property
    def names(self) -> list[str]:
        """Those of the exercises."""
        return [exercise.name for exercise in self.exercises]

    @contextmanager
    def lent(self) -> Iterator[None]:
        """For the time of the block."""
        with ExitStack() as stack:
            for exercise in self.exercises:
                own, reference = self.namespace.get(exercise.name), exercise.reference
                if self.grafted and inspect.isclass(own) and own is not reference:
                    for name, method in inspect.getmembers(reference, inspect.isfunction):
                        both = _one_after_the_other(getattr(own, name, None), method)
                        stack.enter_context(mock.patch.object(own, name, both, create=True))
                else:
                    held = list(self.namespace.items()) if callable(own) else []
                    names = [exercise.name, *(name for name, value in held if value is own)]
                    stack.enter_context(swapped(self.namespace, dict.fromkeys(names, reference)))
            yield


def loans(exercise: Exercise, answer: object) -> list[Loan]:
    """The loans that could help an answer, from the plainest to the least likely."""
    namespace, others = namespace_of(answer), tuple(called_exercises(exercise, answer))
    found = [Loan(namespace, others)] if others else []
    if any(inspect.isclass(other.reference) for other in others):
        found.append(Loan(namespace, others, grafted=True))
    # An answer may need an extra argument that the learner gave to one of the sound ones.
    return found + [Loan(namespace, (other,)) for other in others if len(others) > 1]


def _one_after_the_other(own: Any, reference: Callable[..., object]) -> Callable[..., object]:
    @wraps(reference)
    def both(*arguments: object, **keywords: object) -> object:
        with suppress(Exception):
            own(*arguments, **keywords)
        return reference(*arguments, **keywords)

    return both
