"""Tasks with answers that code can check, and the tools that they need."""

import functools
import random
import re
from dataclasses import dataclass
from numbers import Real

from course.kit.toolbox import Toolbox
from course.world.calculator import calculate
from course.world.files import read_file
from course.world.places import get_weather
from course.world.questions import FILE, KINDS, draw_question

# How many cities a task names, and whether it is also about the file. Short and long ones take
# turns, so that the first few tasks are a fair sample.
_SHAPES = [
    *[(1, False), (4, False), (0, True), (2, False), (7, False)],
    *[(3, False), (2, True), (2, False), (5, False), (3, True)],
]
_NUMBER = re.compile(r"(?:(?<!\w)-)?[0-9]+(?:\.[0-9]+)?")


@dataclass(frozen=True)
class Task:
    """A question, the number that answers it, and how many look-ups it takes."""

    question: str
    answer: int
    steps: int = 1

    def accepts(self, answer: str) -> bool:
        """Whether the last number in an agent's answer is the right one."""
        if not isinstance(answer, str):
            raise TypeError(f"accepts takes the answer's text, not a {type(answer).__name__}.")
        numbers = _NUMBER.findall(answer.replace("\N{MINUS SIGN}", "-"))
        return bool(numbers) and float(numbers[-1]) == self.answer


def make_tasks(seed: int | str = 0) -> list[Task]:
    """Thirty different tasks of 1 to 9 look-ups. Another seed gives others of the same kinds."""
    rng = random.Random(f"tasks/{seed}")
    in_file = read_file(FILE).split()
    tasks: list[Task] = []
    while len(tasks) < 3 * len(_SHAPES):
        named, file = _SHAPES[len(tasks) % len(_SHAPES)]
        listed = in_file if file else []
        kind = "single" if named == 1 else KINDS[len(tasks) % len(KINDS)]
        question = draw_question(rng, kind, named, listed)
        temperatures = [int(get_weather(city).split()[0]) for city in [*listed, *question.named]]
        task = Task(str(question), question.solve(temperatures), len(temperatures) + file)
        if task not in tasks:
            tasks.append(task)
    return tasks


def task_tools(*, outage: float = 0, seed: int | str = 0) -> Toolbox:
    """The tools for the tasks. Each use of `get_weather` fails with the chance `outage`."""
    check_rate("outage", outage)
    rng = random.Random(f"outage/{seed}")

    @functools.wraps(get_weather)
    def unsteady(city: str) -> str:
        if rng.random() < outage:
            raise TimeoutError("the weather service did not answer")
        return get_weather(city)

    return Toolbox([unsteady, read_file, calculate])


def check_rate(name: str, rate: object) -> None:
    """Raise `ValueError` unless this is a chance."""
    if not isinstance(rate, Real) or not 0 <= float(rate) <= 1:
        raise ValueError(f"{name} is a chance from 0 to 1, not {rate!r}.")
