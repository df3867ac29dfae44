"""What the simulated model makes of a request. It knows nothing but this."""

import json
import re
from dataclasses import dataclass, field

from course.models.script import Call
from course.runs.trace import message_text
from course.support.json_data import Json
from course.world.questions import CITY, FILE, Question, cities_in, find_question

DEGREES = r"(-?\b\d{1,4}) ?°?C\b"
_TEMPERATURE = re.compile(rf"({CITY.pattern})(?:(?!{CITY.pattern}).){{0,80}}?{DEGREES}", re.S)
_DEGREES_FIRST = re.compile(rf"{DEGREES} in ({CITY.pattern})")
# What stands between a call and its result, in a note.
_GAVE = (
    r"\W{0,20}?(?:holds|lists|contains|result|output|observation|returned|gives|gave|is|[:=→]|->)"
)
# A list ends at a full stop, and before a city that has a number beside it.
_LISTED = rf"(?:[^\w.]|\band\b){{0,20}}{CITY.pattern}(?![^\w\n]{{0,6}}(?:is -?)?\d)"
_LISTING = re.compile(rf"{re.escape(FILE)}{_GAVE}((?:{_LISTED}){{2,}})", re.I)
ACTION = re.compile(r"^Action: (\w+)\[(.*)\]", re.M)
PARAMETERS = {"get_weather": "city", "read_file": "path", "calculate": "expression"}


@dataclass
class Reading:
    """The task, the facts and the state of the work, as far as a request shows them."""

    question: Question | None = None
    # What the system and the user said, less the task; and the last user message alone.
    prompt: str = ""
    latest: str = ""
    offered: list[str] = field(default_factory=list)
    temperatures: dict[str, int] = field(default_factory=dict)
    # The cities of the file, once they are known.
    listed: list[str] | None = None
    # The results of `calculate`, by expression.
    worked_out: dict[str, str] = field(default_factory=dict)
    # Every text that was searched for facts.
    notes: list[str] = field(default_factory=list)
    # The well-formed look-ups since the last user message, whatever came of them.
    recent: list[Call] = field(default_factory=list)
    # The arguments of the last update to the todo list.
    todos: Json | None = None

    def says(self, pattern: str) -> bool:
        """Whether the prompt holds these words, in any case."""
        return re.search(pattern, self.prompt, re.I) is not None

    def result_of(self, expression: str) -> str | None:
        """What the calculator gave for just this expression, in a tool message or in a note."""
        whole = rf"(?<![\d.-])(?<![-+] ){re.escape(expression)}(?!\d| [-+] )"
        pattern = re.compile(rf"{whole}{_GAVE}\W{{0,20}}?(-?\d+)", re.I)
        noted = [number for note in self.notes for number in pattern.findall(note)]
        return self.worked_out.get(expression, noted[-1] if noted else None)

    def take_text(self, text: str) -> None:
        """Note the facts in a text. A temperature is the last-named city's, unless "in" follows."""
        text = text.replace("\\n", "\n").replace("\\u00b0", "°")  # As JSON escapes them.
        text = _DEGREES_FIRST.sub(r"\2: \1 C", text)
        self.notes.append(text)
        self.temperatures |= {city: int(value) for city, value in _TEMPERATURE.findall(text)}
        for names in _LISTING.findall(text):
            self.listed = cities_in(names)

    def take_result(self, name: str, arguments: Json, result: str) -> None:
        """Note what came of a call."""
        value = arguments.get(PARAMETERS.get(name, ""))
        if name == "update_todos":
            self.todos = arguments
        elif not isinstance(value, str):
            self.take_text(result)
        elif name == "calculate":
            self.worked_out[value] = result
        else:
            self.recent.append(Call(name, arguments))
            if name == "read_file":
                self.listed = cities_in(result) or self.listed
            elif degrees := re.search(DEGREES, result):
                self.temperatures[value] = int(degrees[1])


def read(request: Json) -> Reading:
    """Go through a request that the server has accepted."""
    reading = Reading(offered=[tool["function"]["name"] for tool in request.get("tools") or []])
    calls: dict[str, tuple[str, Json]] = {}
    action = None
    for message in request["messages"]:
        role, text = message["role"], message_text(message)
        if role == "tool":
            reading.take_result(*calls[message["tool_call_id"]], text)
        elif role == "assistant":
            reading.take_text(text)
            calls = {one["id"]: _decoded(one) for one in message.get("tool_calls") or []}
            action = ACTION.search(text)
        elif action and text.startswith("Observation:"):
            arguments = {PARAMETERS.get(action[1], ""): action[2]}
            reading.take_result(action[1], arguments, text.removeprefix("Observation:"))
        else:
            question, rest = find_question(text)
            reading.question = question or reading.question
            reading.prompt += f"{rest}\n"
            reading.take_text(rest)
            if role == "user":
                reading.latest, reading.recent = rest, []
    return reading


def _decoded(call: Json) -> tuple[str, Json]:
    try:
        arguments = json.loads(call["function"]["arguments"])
    except (ValueError, RecursionError):
        arguments = None
    return call["function"]["name"], arguments if isinstance(arguments, dict) else {}
