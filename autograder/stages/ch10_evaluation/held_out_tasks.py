"""An unseen task for the capstone, in a world of its own, with faults that need no luck.

Every rate here is 0 or 1. The seed chooses the cities and the weather, and never how hard it is.
"""

import random
from collections.abc import Callable

from autograder.checking.expect import expect, expect_result, shown
from course import Result, Task, Toolbox, Trace, calculate, scripted
from course.models.simulated import NAME, Simulator
from course.world.places import CITIES
from course.world.questions import FILE, draw_question, joined

BUDGET = 20
IN_FILE = 5
_OVER_BUDGET = (
    "Every model call counts against `max_calls`, a planner's and a judge's too. Make "
    "`limited(chat, max_calls)` once in each run, use it for all of them, and catch `OutOfCalls`."
)


class Unseen:
    """One task and its tools. `faults` names the model's, and `outage` for the weather service."""

    def __init__(self, seed: str, kind: str, named: int, file: bool, faults: str = "") -> None:
        rng = random.Random(seed)
        self._faults = faults.split()
        # From 5 up, so that no slip can make up for a city that is missing from a sum.
        self._weather = dict(zip(CITIES, rng.sample(range(5, 45), len(CITIES)), strict=True))
        self._listed = rng.sample(CITIES, IN_FILE)
        question = draw_question(rng, kind, named, self._listed if file else ())
        self._cities = [*self._listed * file, *question.named]
        self.task = Task(str(question), question.solve([self._weather[c] for c in self._cities]))
        self._down = {self._cities[1]} if "outage" in self._faults else set()
        self._failed = sorted(self._down)
        self._served: set[str] = set()

    def _tools(self) -> Toolbox:
        def get_weather(city: str) -> str:
            """Get this weekend's weather in a city."""
            if city not in self._weather:
                raise ValueError(f"there is no data for {city!r}")
            if city in self._down:
                self._down.discard(city)
                raise TimeoutError("the weather service did not answer")
            self._served.add(city)
            return f"{self._weather[city]} C, cloudy"

        def read_file(path: str) -> str:
            """Read a text file in the workspace."""
            if path != FILE:
                raise FileNotFoundError(f"there is no file {path}")
            return "\n".join(self._listed)

        return Toolbox([get_weather, read_file, calculate])

    def run(self, agent: Callable[..., Result], trace: Trace, **options: int) -> Result:
        """Run the agent, and hold it to its budget."""
        budget, before = options.get("max_calls", BUDGET), len(trace.model_calls)
        model = Simulator(dict.fromkeys(self._faults, 1))
        # A little slack, so that a near miss gets a count in its report.
        chat = scripted(model, repeat=True, max_calls=budget + 3, model=NAME)
        result = agent(chat, self.task.question, self._tools(), **options)
        made = len(trace.model_calls) - before
        happened = f"Your agent made {made} model calls. `max_calls` is {budget}."
        expect(made <= budget, happened.replace("`", ""), _OVER_BUDGET, at=before + budget + 1)
        return result

    def expect_solved(self, result: Result, trace: Trace) -> None:
        """The answer is right, and is one that the model gave."""
        expect(
            self.task.accepts(result.answer),
            f"The task was: {self.task.question}\nYour result has the answer "
            f"{shown(result.answer)} and the status {shown(result.status)}.\n"
            f"The answer should end with the number {self.task.answer}.",
            self._cause(result, trace),
        )
        replies = [(call.reply or {}).get("content") or "" for call in trace.model_calls]
        expect(
            any(map(self.task.accepts, replies)),
            "Your answer is right, but no reply of the model's gave that number.",
            "An agent is for tasks that your code has never heard of. Let the model read the "
            "task, and return its answer.",
        )
        expect_result(result, result.answer, "answered", "A finished task has this status.")

    def _cause(self, result: Result, trace: Trace) -> str:
        missing = [city for city in self._cities if city not in self._served]
        if not trace.model_calls:
            return "Your agent never asked the model. The tasks and the weather here are new ones."
        if not any(self.task.question in call.text for call in trace.model_calls):
            return "No request holds the task. Pass it on word for word."
        if len(trace.model_calls) >= BUDGET:
            return "The budget ran out. Which of your model calls could code do without?"
        if result.status == "limit":
            return "The run stopped with calls to spare. Is a `max_steps` or `max_rounds` too low?"
        if missing and missing == self._failed:
            return (
                f"The look-up of {missing[0]} failed once, and was never tried again. Your code "
                "can retry a tool with no model call, or send the answer back."
            )
        if missing and "drift" in self._faults:
            return (
                f"The run never got the weather in {joined(missing)}. The model drifts after three "
                "look-ups, failed ones too, and only a new user message gives it three more. What "
                "in your agent notices that work is left, and how often can it say so?"
            )
        if missing:
            return (
                f"The run never got the weather in {joined(missing)}. A plan that is made before "
                f"{FILE} is read cannot name its cities. And does each request offer the tools?"
            )
        if "slip" in self._faults:
            return (
                "Every city was looked up, so suspect the arithmetic: in its head, this model "
                "always slips. Tell it to use `calculate` in a request that offers it, or let a "
                "judge correct it."
            )
        return "Every city was looked up. Does the last request hold the task and every result?"
