"""A model made of rules and dice. It errs at the rates that it is given, and is no real model."""

import hashlib
import json
import random
import re
import sys
import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from course.kit.types import Chat
from course.models.reading import PARAMETERS, Reading, read
from course.models.script import Call, Reply, call, say, scripted
from course.runs.trace import SIMULATED
from course.support.json_data import Json
from course.world.questions import FILE, Question, cities_in, joined
from course.world.tasks import check_rate

# How many look-ups after a user message it can be trusted not to drift.
ATTENTION = 3
NO_TASK = "I am a simulated model, and I find none of my tasks here. Pass it on word for word."

_READ = call("read_file", path=FILE)


def simulated(
    *,
    drift: float = 0,
    slip: float = 0,
    garble: float = 0,
    repeat: float = 0,
    lenient: float = 0,
    seed: int | str = 0,
) -> Chat:
    """A `chat` that works on the tasks of `make_tasks`, from what each request holds.

    Each rate is a chance from 0 to 1. `drift`: it answers early, once three look-ups have come back
    since the last user message. `slip`: arithmetic in its head is wrong. `garble`: a look-up has a
    wrong argument. `repeat`: it makes its last look-up again. `lenient`: as a judge, it passes a
    bad draft. The same seed and the same requests give the same replies.
    """
    rates = {"drift": drift, "slip": slip, "garble": garble, "repeat": repeat, "lenient": lenient}
    return scripted(Simulator(rates, seed), repeat=True, max_calls=sys.maxsize, model=SIMULATED)


class Simulator:
    """From a request to a reply. All it keeps is how often it has met each, to roll new dice."""

    def __init__(self, rates: Mapping[str, float], seed: int | str = 0) -> None:
        for name, rate in rates.items():
            check_rate(name, rate)
        self._rates, self._seed = rates, seed
        self._met: Counter[str] = Counter()
        self._lock = threading.Lock()

    def __call__(self, request: Json) -> Reply:
        key = hashlib.sha256(json.dumps(request["messages"], sort_keys=True).encode()).hexdigest()
        with self._lock:
            self._met[key] += 1
            rng = random.Random(f"{self._seed}/{key}/{self._met[key]}")
        return _Turn(read(request), self._rates, rng).reply()


@dataclass
class _Turn:
    seen: Reading
    rates: Mapping[str, float]
    rng: random.Random

    def errs(self, fault: str) -> bool:
        return self.rng.random() < self.rates.get(fault, 0)

    def reply(self) -> Reply:
        seen, question = self.seen, self.seen.question
        if seen.offered and (part := self.part()):
            return self.work(*part, None)
        if question is None:
            return NO_TASK
        if not seen.offered and seen.says(r"\bJSON\b"):
            if seen.says(r"\bpassed\b"):
                return self.verdict(question)
            if seen.says(r"\bplan|\bsteps\b"):
                return self.plan(question)
        return self.work(question.file, self.cities(question), question)

    def cities(self, question: Question) -> list[str]:
        listed = (self.seen.listed or []) if question.file else []
        return list(dict.fromkeys([*listed, *question.named]))

    def part(self) -> tuple[bool, list[str]] | None:
        """The file and the cities of one step, if a step is all that is asked for."""
        steps = re.findall(r"\bstep:\s*(.+)", self.seen.prompt, re.I)
        text = steps[-1] if steps else "" if self.seen.question else self.seen.latest
        file, cities = FILE in text, cities_in(text)
        if file and "weather" in text:
            cities = list(dict.fromkeys([*(self.seen.listed or []), *cities]))
        return (file, cities) if file or cities else None

    def needs(self, file: bool, cities: list[str]) -> list[tuple[Call, str, bool]]:
        """Each look-up of a job, its description, and whether its result is known."""
        reading = [(_READ, f"Read {FILE}", self.seen.listed is not None)] * file
        known = self.seen.temperatures
        return reading + [
            (call("get_weather", city=city), f"Get the weather in {city}", city in known)
            for city in cities
        ]

    def work(self, file: bool, cities: list[str], question: Question | None) -> Reply:
        seen = self.seen
        in_text = not seen.offered and seen.says(r"\bAction:")
        usable = [name for name in PARAMETERS if name in seen.prompt] if in_text else seen.offered
        needs = self.needs(file, cities)
        # A look-up that has failed is not tried again until the user speaks.
        waiting = [
            one for one, _, done in needs if not (done or one in seen.recent) and one.name in usable
        ]
        known = [seen.temperatures[city] for city in cities if city in seen.temperatures]
        drifts = bool(waiting) and len(seen.recent) >= ATTENTION and self.errs("drift")
        calls: list[Call] = []
        if waiting and not drifts:
            again = seen.recent and self.errs("repeat")
            calls = [seen.recent[-1] if again else self.garbled(waiting[0])]
        elif question and len(known) > 1 and not drifts and "calculate" in usable:
            expression = question.expression(known)
            # A bracket after the name marks a list of tools, which is no instruction.
            if seen.says(r"\bcalculat\w+\b(?![(\[])") and seen.result_of(expression) is None:
                calls = [call("calculate", expression=expression)]
        if "update_todos" in usable and len(needs) + file > 1 and not drifts:
            todos = {"todos": [f"[{'x' if done else ' '}] {text}" for _, text, done in needs]}
            calls += [Call("update_todos", todos)] * (todos != seen.todos)
        if not calls:
            answer = self.answer(file, cities, question, known)
            return f"Thought: I am done.\nAction: Finish[{answer}]" if in_text else answer
        thought = f"I have {len(known)} of the temperatures, and next I need {calls[0].name}."
        if in_text:
            return f"Thought: {thought}\nAction: {_as_action(calls[0])}"
        return say(thought if seen.says(r"\bthink|\bthought|what you know") else None, *calls)

    def garbled(self, lookup: Call) -> Call:
        return Call(lookup.name, {"name": _value(lookup)}) if self.errs("garble") else lookup

    def answer(
        self, file: bool, cities: list[str], question: Question | None, known: list[int]
    ) -> str:
        seen = self.seen
        lines = [f"{FILE} holds {joined(seen.listed)}. I found:"] if file and seen.listed else []
        lines += [f"{c}: {seen.temperatures[c]} C." for c in cities if c in seen.temperatures]
        if not known:
            return " ".join(lines).removesuffix(" I found:") or "I could not find that out."
        if question:
            lines.append(f"The answer is {self.number(question, known)}.")
        return " ".join(lines)

    def number(self, question: Question, known: list[int]) -> int:
        result = self.seen.result_of(question.expression(known)) if len(known) > 1 else None
        if calculated := re.fullmatch(r"\s*(-?\d{1,9})\s*", result or ""):
            return int(calculated[1])
        if not self.seen.recent and (told := re.search(r"should be (-?\d{1,9})", self.seen.latest)):
            return int(told[1])
        slips = len(known) > 1 and self.errs("slip")
        return question.solve(known) + (self.rng.randint(1, 3) if slips else 0)

    def plan(self, question: Question) -> str:
        steps: list[Json] = []
        for lookup, text, done in self.needs(question.file, self.cities(question)):
            if done:
                continue
            arguments = self.garbled(lookup).arguments
            steps.append({"description": text, "tool": lookup.name, "args": arguments})
            if lookup == _READ:
                # It cannot write calls for cities that it has not seen yet.
                steps.append({"description": f"Get the weather in every city of {FILE}"})
        steps = steps or [{"description": "Work out the answer"}]
        return json.dumps({"steps": [{"id": n, **step} for n, step in enumerate(steps, 1)]})

    def verdict(self, question: Question) -> str:
        cities = self.cities(question)
        needs = self.needs(question.file, cities)
        missing = [text for _, text, done in needs if not done]
        feedback = f"Still to do. {'. '.join(missing)}." if missing else ""
        if cities and not missing:
            right = question.solve([self.seen.temperatures[city] for city in cities])
            if self.claimed() != right:
                feedback = f"The number should be {right}."
        if not feedback or self.errs("lenient"):
            return json.dumps({"passed": True, "score": 10, "feedback": "It looks right."})
        score = 9 * (len(needs) - len(missing)) // len(needs)
        return json.dumps({"passed": False, "score": score, "feedback": feedback})

    def claimed(self) -> int | None:
        """The number that a draft gives: after "answer is", or else the first after its facts."""
        stated = re.findall(r"answer is\W*?(-?\d{1,9})", self.seen.prompt, re.I)
        after_facts = re.split(r"\d ?°?C\b", self.seen.prompt)[-1]
        found = stated[-1:] or re.findall(r"-?\d{1,9}", after_facts)
        return int(found[0]) if found else None


def _value(lookup: Call) -> str:
    assert isinstance(lookup.arguments, dict)
    return str(next(iter(lookup.arguments.values())))


def _as_action(lookup: Call) -> str:
    """The text protocol names no arguments, so there a garbled call has a wrong tool."""
    name = lookup.name if PARAMETERS[lookup.name] in lookup.arguments else "look_up"
    return f"{name}[{_value(lookup)}]"
