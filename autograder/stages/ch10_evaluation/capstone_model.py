"""The capstone's model: the simulated one, which is never shown the words of an answer's prompts.

Each request is written anew before the model reads it. What stays is the design: the order of the
messages, the tools on offer, the task, the results of the tools, and the form of reply asked for.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from course import Toolbox, calculate
from course.models.reading import ACTION, DEGREES, PARAMETERS
from course.models.script import Reply
from course.models.simulated import Simulator
from course.runs.trace import message_text
from course.support.json_data import Json
from course.world.questions import FILE, Question, cities_in, find_question, joined
from solutions.planning import PLANNER
from solutions.react import react_prompt
from solutions.reflection import judge_prompt

PLAN, VERDICT, TEXT_PROTOCOL = "JSON plan", "JSON passed", "Action:"
_GIVEN_PROMPTS = {
    PLANNER.splitlines()[0]: PLAN,
    judge_prompt("", "", "").splitlines()[0]: VERDICT,
    react_prompt(Toolbox([calculate])).splitlines()[-1]: TEXT_PROTOCOL,
}
# The line with which `run_plan_and_solve` ends a step's prompt, and any line like it.
_GIVEN_STEP = re.compile(r"\n\nDo only this step: (.+)\Z")
_NAMED_STEP = re.compile(r"\bstep:\s*(.+)", re.I)


@dataclass
class Served:
    """What the tools have given out so far in a run."""

    temperatures: dict[str, int] = field(default_factory=dict)
    listed: list[str] = field(default_factory=list)


class Manner(Enum):
    """How the model takes an answer's own prompts. In every manner it knows the given ones.

    One request can come from two designs that need different replies, and words must not decide
    between them. So each kind of reply gets its turn.
    """

    # It works on the task, and does nothing unasked.
    PLAIN = auto()
    # With no tools on offer, it replies with one object that is a plan, a verdict and an answer.
    JSON = auto()
    # It also thinks aloud and uses any calculator. Given some of the cities, it does only those.
    EAGER = auto()
    # It thinks and calculates, and gives just the form or the step that a prompt names.
    LITERAL = auto()


class CapstoneModel:
    """From a request to a reply."""

    def __init__(
        self, question: Question, served: Served, rates: Mapping[str, float], manner: Manner
    ) -> None:
        self._question, self._served, self._manner = question, served, manner
        self._simulator = Simulator(rates)
        self._has_planned = False

    def __call__(self, request: Json) -> Reply:
        messages, prompts, latest, whole = _without_words(request["messages"])
        question, prompt = self._task(prompts), "\n".join(prompts)
        habits = "Think, and calculate." * (self._manner in (Manner.EAGER, Manner.LITERAL))
        lines = [str(question or ""), *self._facts(whole), habits]

        def reply(asked: str) -> Reply:
            if asked == VERDICT:
                asked += f" {self._claim(whole)}"
            elif asked == TEXT_PROTOCOL:
                asked += "".join(f" {name}" for name in PARAMETERS if name in prompt)
            self._has_planned |= asked == PLAN
            brief = {"role": "system", "content": "\n".join([*lines, asked])}
            return self._simulator({**request, "messages": [brief, *messages]})

        if request.get("tools"):
            return reply(
                self._as_step(self._step(prompt, latest, whole) or latest * (not question))
            )
        if given := [form for line, form in _GIVEN_PROMPTS.items() if line in prompt]:
            return reply(given[0])
        if self._manner in (Manner.JSON, Manner.EAGER) and question:
            plan, verdict = (json.loads(str(reply(form))) for form in (PLAN, VERDICT))
            return json.dumps({**plan, **verdict, "answer": reply("")})
        return reply(_named_form(prompt) if self._manner is Manner.LITERAL else "")

    def _task(self, prompts: list[str]) -> Question | None:
        """A design may put a task of its own making, such as a part of the real one."""
        is_ours = any(str(self._question) in text for text in prompts)
        if is_ours and self._manner is not Manner.LITERAL:
            return self._question
        return next(filter(None, (find_question(text)[0] for text in reversed(prompts))), None)

    def _known(self, text: str) -> dict[str, int]:
        """The temperatures that a text passes on, in any words. What no tool gave is no fact."""
        degrees = set(map(int, re.findall(DEGREES, text)))
        return {c: t for c, t in dict(self._served.temperatures).items() if t in degrees}

    def _facts(self, text: str) -> list[str]:
        facts, listed = [f"{c}: {t} C." for c, t in self._known(text).items()], self._served.listed
        if listed and all(city.lower() in text.lower() for city in listed):
            facts.append(f"{FILE} holds {joined(listed)}.")
        return facts

    def _cities(self) -> set[str]:
        return {*self._question.named, *self._served.listed}

    def _step(self, prompt: str, latest: str, whole: str) -> str:
        """The line that asks for a part of the work, if there is one."""
        steps = _GIVEN_STEP.findall(latest) if self._has_planned else []
        if self._manner is Manner.LITERAL:
            steps = steps or _NAMED_STEP.findall(find_question(prompt)[1])
        elif self._manner is Manner.EAGER and not steps:
            left = self._cities() - self._known(whole).keys()
            named = [left & {*cities_in(line)} for line in find_question(latest)[1].splitlines()]
            steps = [joined(sorted(some)) for some in named if some and some != left]
        return steps[-1] if steps else ""

    def _as_step(self, text: str) -> str:
        parts = [city for city in cities_in(text) if city in self._cities()]
        if FILE in text and self._question.file:
            parts += ["weather"] * ("weather" in text) + [f"{FILE} alone"]
        return f"step: {', '.join(parts)}" if parts else ""

    def _claim(self, text: str) -> str:
        """The right number, if the draft under judgement gives it."""
        known = list(self._served.temperatures.values())
        stated = re.findall(r"answer is\W*?(-?\d+)", text, re.I) or re.findall(r"-?\d+", text)
        right = str(self._question.solve(known)) if known else ""
        return f"The answer is {right if right in stated else ''.join(stated[-1:])}."


def _without_words(sent: list[Json]) -> tuple[list[Json], list[str], str, str]:
    """The messages with only their calls and results, the prompts, the user's last, all text."""
    messages: list[Json] = []
    prompts, replies = list[str](), list[str]()
    latest, action = "", None
    for message in sent:
        role, text = message["role"], message_text(message)
        if role == "assistant":
            replies.append(text)
            action = ACTION.search(text)
            messages.append({**message, "content": action[0] if action else ""})
        elif role == "tool" or (action and text.startswith("Observation:")):
            messages.append(message)
        else:
            prompts.append(text)
            latest = text if role == "user" else latest
            messages.append({"role": role, "content": ""})
    # A result may have been put inside JSON, which escapes these.
    whole = "\n".join([*prompts, *replies]).replace("\\n", "\n").replace("\\u00b0", "°")
    return messages, prompts, latest, whole


def _named_form(prompt: str) -> str:
    def says(pattern: str) -> bool:
        return re.search(pattern, prompt, re.I) is not None

    if says(r"\bJSON\b") and says(r"\bpassed\b"):
        return VERDICT
    if says(r"\bJSON\b") and says(r"\bplan|\bsteps\b"):
        return PLAN
    return TEXT_PROTOCOL if says(r"\bAction:") else ""
