"""An unseen task for the capstone, in a world of its own, with faults that need no luck.

Every rate here is 0 or 1. The seed chooses the cities and the weather, and never how hard it is.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass

from autograder.checking.budget import OverBudget, chat_for, expect_within
from autograder.checking.difference import short
from autograder.checking.expect import Mismatch, expect, expect_result
from autograder.checking.fixtures import Subject
from autograder.checking.rules import Rule
from autograder.stages.ch10_evaluation.capstone_model import CapstoneModel, Manner, Served
from course import Result, ScriptEnded, Task, Toolbox, Trace, calculate
from course.models.reading import read
from course.models.simulated import ATTENTION
from course.support.text import count
from course.world.places import CITIES
from course.world.questions import FILE, draw_question, find_question, joined

BUDGET = 20
IN_FILE = 5
# From 5 up, so that a city that is missing from a sum always shows.
MILD = range(5, 45)

FROM_THE_MODEL = Rule("The number in the answer comes from ... does not solve the task itself")


def in_some_manner(answer: Subject, trace: Trace, scenario: Callable[[Manner], None]) -> None:
    """A scenario must hold for one of the model's manners. A report is about the last one tried."""
    for manner in Manner:
        trace.events.clear()
        answer.begin_case()
        try:
            scenario(manner)
            return
        except (Exception, ScriptEnded) as error:
            if isinstance(error, OverBudget) or manner is Manner.LITERAL:
                raise


@dataclass(frozen=True)
class Shape:
    """A kind of task. `down` is the place, among its cities, of one that times out once."""

    kind: str
    named: int
    file: bool = False
    fault: str = ""
    down: int | None = None
    weather: range = MILD


class Unseen:
    """One run of one task. The seed decides the cities, and so the same seed the same question."""

    def __init__(self, seed: str, shape: Shape, manner: Manner) -> None:
        rng = random.Random(seed)
        self._listed = rng.sample(CITIES, IN_FILE)
        question = draw_question(rng, shape.kind, shape.named, self._listed * shape.file)
        self._weather = dict(zip(CITIES, rng.sample(shape.weather, len(CITIES)), strict=True))
        self._cities = [*self._listed * shape.file, *question.named]
        self.temperatures = [self._weather[city] for city in self._cities]
        self.task = Task(str(question), question.solve(self.temperatures))
        self._shape, self._served = shape, Served()
        self._down = None if shape.down is None else self._cities[shape.down]
        self._has_timed_out = False
        rates = {shape.fault: 1} if shape.fault else {}
        self.model = CapstoneModel(question, self._served, rates, manner)

    def tools(self) -> Toolbox:
        """The tools of this world."""

        def get_weather(city: str) -> str:
            """Get this weekend's weather in a city."""
            if city not in self._weather:
                raise ValueError(f"there is no data for {city!r}")
            if city == self._down and not self._has_timed_out:
                self._has_timed_out = True
                raise TimeoutError("the weather service did not answer")
            self._served.temperatures[city] = self._weather[city]
            return f"{self._weather[city]} C, cloudy"

        def read_file(path: str) -> str:
            """Read a text file in the workspace."""
            if path != FILE:
                raise FileNotFoundError(f"there is no file {path}")
            self._served.listed = self._listed
            return "\n".join(self._listed)

        return Toolbox([get_weather, read_file, calculate])

    def run(self, agent: Callable[..., Result], trace: Trace, **options: int) -> Result:
        """Run the agent, and hold it to its budget. The trace then holds this run alone."""
        budget = options.get("max_calls", BUDGET)
        trace.events.clear()
        chat = chat_for(self.model, budget)
        try:
            return agent(chat, self.task.question, self.tools(), **options)
        finally:
            expect_within(budget, len(trace.model_calls))

    def solve(self, agent: Callable[..., Result], trace: Trace) -> None:
        """Run the agent. Its answer is right, and is one that the model gave."""
        result = self.run(agent, trace)
        if not self.task.accepts(result.answer):
            facts, at = self._facts(result, trace)
            happened = (
                f"The task was: {self.task.question}\n"
                f"Your result has the answer {short(result.answer)} and the status "
                f"{result.status!r}.\nThe answer should end with the number {self.task.answer}."
            )
            happened = "\n".join([happened, *facts])
            raise Mismatch(happened, at=at, got=result.answer, wanted=self.task.answer)
        with FROM_THE_MODEL:
            happened = "Your answer is right, but no reply of the model's gave that number."
            expect(any(map(self.task.accepts, replies(trace))), happened)
        with Rule("with the status `answered`"):
            expect_result(result, result.answer, "answered")

    def _facts(self, result: Result, trace: Trace) -> tuple[list[str], int | None]:
        """What the run shows of why it went wrong, and the request at which it does."""
        calls = trace.model_calls
        if not calls:
            return ["Your agent never asked the model."], None
        if not any(find_question(call.text)[0] for call in calls):
            return ["No request holds the task word for word."], 1
        for number, text in enumerate(replies(trace), 1):
            if self._is_complete() and "answer is" in text and self.task.accepts(text):
                return [f"Reply {number} of the model's ends with that number."], number
        facts, at = self._lookups(), None
        if result.status == "limit":
            facts.append(f"The run made {count(len(calls), 'model call')} of its {BUDGET}.")
        elif self._shape.fault == "drift" and not self._is_complete():
            quiet = [n for n, call in enumerate(calls, 1) if not call.tool_calls]
            late = [n for n in quiet if len(read(calls[n - 1].request).recent) >= ATTENTION]
            if at := max(late, default=None):
                facts.append(
                    f"The model drifts in reply {at}: three look-ups, counting failed ones, had "
                    "come back since the last user message."
                )
        return facts, at

    def _is_complete(self) -> bool:
        return all(city in self._served.temperatures for city in self._cities)

    def _lookups(self) -> list[str]:
        missing = [city for city in self._cities if city not in self._served.temperatures]
        if not missing:
            return ["Every city was looked up."]
        facts = []
        if self._has_timed_out and self._down in missing:
            facts.append(f"The look-up of {self._down} timed out, and was never tried again.")
            missing.remove(self._down)
        if self._shape.file and not self._served.listed:
            facts.append(f"The run never read {FILE}.")
        elif missing:
            facts.append(f"The run never looked up {joined(missing)}.")
        return facts


def replies(trace: Trace) -> list[str]:
    """The text of each of the model's replies."""
    return [(call.reply or {}).get("content") or "" for call in trace.model_calls]
