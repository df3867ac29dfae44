"""What a check can ask for: the answer under its exercise's name, `trace`, `token` and `tools`."""

import importlib
import inspect
import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from random import Random
from types import UnionType
from typing import Any, ClassVar, TypeVar, get_origin, get_type_hints

import pytest

from autograder.catalogue import Exercise
from autograder.checking.expect import expect_type, shown
from autograder.checking.rules import NOTHING
from course import Plan, Repository, Toolbox, Trace, calculate
from course.viewer.narration.cards import show_call

LEARNER_SEED = "loopbook"
CALLS_OF_ONE_CASE = 2


class Subject:
    """The answer as a check sees it. It notes its arguments, and checks the returned type."""

    def __init__(self, exercise: Exercise, answer: Any, tokens: "Tokens") -> None:
        self.exercise, self.answer, self.tokens = exercise, answer, tokens
        self.given = ""
        # What a check says of a case that it has generated, beyond what the run itself shows.
        self.setting = ""
        # How often it has been called, and the last call's arguments by position and its result.
        self.calls = 0
        self._earlier_calls = 0
        self.arguments: tuple[Any, ...] = ()
        self.returned: Any = NOTHING
        self._returns = _return_type(exercise.reference)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        self.given = _describe(arguments[0]) if arguments else ""
        value = self.unchecked(*arguments, **keywords)
        expect_type(self.exercise.name, value, self._returns)
        return value

    def unchecked(self, *arguments: Any, **keywords: Any) -> Any:
        """Call it, whatever type it returns, and leave `given` to the check."""
        self.calls, self.arguments, self.returned = self.calls + 1, arguments, NOTHING
        self.returned = value = self.answer(*arguments, **keywords)
        return value

    def begin_case(self) -> None:
        """What it has been called for so far has no part in a failure from here on."""
        self.setting, self._earlier_calls = "", self.calls

    @property
    def settled_calls(self) -> int:
        """How many of its first calls were for other cases than the present one."""
        # A check that calls it more often than this goes through cases without saying so.
        is_one_case = self.calls - self._earlier_calls <= CALLS_OF_ONE_CASE
        return self._earlier_calls if is_one_case else self.calls - 1

    @property
    def reference(self) -> Any:
        """A copy of the course's answer that no trap has reached, to compare this one with."""
        return _untrapped(self.exercise.module)[self.exercise.name]


@cache
def _untrapped(module: str) -> dict[str, Any]:
    loaded = importlib.import_module(f"solutions.{module}")
    names = {"__name__": loaded.__name__}
    exec(loaded.__loader__.get_code(loaded.__name__), names)  # type: ignore[union-attr]
    return names


@cache
def _return_type(reference: object) -> Any:
    if not inspect.isfunction(reference):
        return object
    hint = get_type_hints(reference)["return"]
    hint = hint.__bound__ if isinstance(hint, TypeVar) else hint
    return hint if isinstance(hint, UnionType) else get_origin(hint) or hint


def _describe(argument: Any) -> str:
    if callable(argument) or isinstance(argument, Repository):
        return ""
    if isinstance(argument, Plan):
        return "\n".join(
            f"step {step.id}: {show_call(step.tool, step.args) if step.tool else 'no tool'}"
            + (f", depends on {step.depends_on}" if step.depends_on else "")
            for step in argument.steps
        )
    if function := getattr(argument, "function", None):
        return f"id: {argument.id}\nname: {function.name}\narguments: {function.arguments!r}"
    return argument if isinstance(argument, str) and argument.strip() else shown(argument)


@pytest.fixture
def trace() -> Iterator[Trace]:
    """Everything that the check's models and tools do."""
    with Trace() as opened:
        yield opened


class Tokens:
    """Seeded words that no answer can know in advance. One name gives one word within a check."""

    # Set where a class is graded, which keeps its seed out of the environment.
    class_seed: ClassVar[str] = ""
    _ever: ClassVar[set[str]] = set()

    def __init__(self, seed: str) -> None:
        self._seed = seed
        self._own: set[str] = set()

    def __call__(self, name: str) -> str:
        rng = Random(f"{self._seed}/{name}")
        # Letters and digits alternate, so that no token spells a word or a number.
        word = "".join(rng.choice("bcdfghkmpqrstvwz") + rng.choice("23456789") for _ in range(3))
        self._own.add(word)
        self._ever.add(word)
        return word

    @classmethod
    def forget(cls) -> None:
        """Count no word so far as one that an answer could have kept."""
        cls._ever.clear()

    def stray(self, text: str) -> str | None:
        """A word of another check's in this text, which only kept state can have brought here."""
        words = re.findall(r"(?:[a-z]\d){3}", text)
        return next((word for word in words if word in self._ever and word not in self._own), None)


@pytest.fixture
def token(request: pytest.FixtureRequest) -> Tokens:
    """`token("draft")` is a word such as `k4t9c2`."""
    seed = Tokens.class_seed or os.environ.get("LOOPBOOK_SEED") or LEARNER_SEED
    return Tokens(f"{seed}/{request.node.name}")


@pytest.fixture
def tools(token: Tokens) -> Toolbox:
    """Tools whose result for `x` holds `token(x)`. Atlantis and missing.txt make them fail."""

    def get_weather(city: str) -> str:
        """Get the weather in a city."""
        if city == "Atlantis":
            raise RuntimeError(f"station {token(city)} is under water")
        return f"{len(city) * 3} C at station {token(city)}"

    def search(query: str) -> str:
        """Look something up."""
        return f"see page {token(query)}"

    def read_file(path: str) -> str:
        """Read a text file."""
        if path == "missing.txt":
            raise FileNotFoundError(f"disk {token(path)} has no such file")
        return token(path)

    return Toolbox([get_weather, search, read_file, calculate])


def answer_fixture(exercise: Exercise, answer_of: Callable[[Exercise], Any]) -> object:
    """The fixture that has this exercise's name."""

    @pytest.fixture(name=exercise.name)
    def answer(token: Tokens) -> Subject:
        return Subject(exercise, answer_of(exercise), token)

    return answer
