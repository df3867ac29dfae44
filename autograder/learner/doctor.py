"""`loopbook doctor`: does the install work, and what can the live model do?"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path

import openai
from packaging.requirements import Requirement

from autograder.catalogue import all_chapters, chapters
from autograder.diagnosis.grading import grade
from autograder.learner.shadows import shadows
from autograder.notebooks.program import typed_references
from course import CapReached, Toolbox, Trace, find_json, get_weather, strip_think
from course.kit.replies.text import holds_unparsed_call
from course.models.live.model import LiveModel
from course.models.live.settings import (
    SettingError,
    Settings,
    find_env_file,
    is_configured,
    is_switched_on,
    read_settings,
)
from course.runs.trace import message_text
from course.support.environment import SWITCH
from course.support.json_data import Json
from solutions.planning import make_plan
from solutions.react import parse_step, react_prompt
from solutions.todo import KEEP_A_LIST, TodoList

MAX_CALLS = 12
WEATHER = Toolbox([get_weather])
QUESTION = "What is the weather in Oslo this weekend?"
LONG_QUESTION = "Which is the warmest this weekend: Oslo, Lima, Rome or Cairo?"

TOOLS, TEXT, STOP, JSON, PLANS = "Tool calls", "Text ReAct", "stop", "JSON", "Plans"
# What each chapter's demos ask of a model.
NEEDS = {
    "00_welcome": (),
    "01_loop": (TOOLS,),
    "02_react": (TOOLS, TEXT),
    "03_planning": (TOOLS, PLANS),
    "04_reflection": (JSON,),
    "05_todo": (TOOLS,),
    "06_replanning": (PLANS, JSON),
    "07_tools": (TOOLS,),
    "08_mcp": (TOOLS,),
    "09_hybrids": (TOOLS, PLANS, JSON),
    "10_evaluation": (TOOLS, PLANS, JSON),
    "11_context": (TOOLS,),
    "12_resilience": (TOOLS, JSON),
    "13_memory": (TOOLS,),
    "14_project": (TOOLS,),
    "15_frameworks": (),
}


@dataclass(frozen=True)
class Finding:
    """One line. A fault is something to mend, and a weak model is none."""

    topic: str
    text: str
    is_fault: bool = False

    def __str__(self) -> str:
        return f"{'!' if self.is_fault else ' '} {self.topic:<12}{self.text}"


def examine(folder: Path) -> Iterator[Finding]:
    """Each finding, as soon as it is made. `folder` has the learner's notebooks."""
    yield from _install()
    yield from (Finding("Your files", warning, is_fault=True) for warning in shadows(folder))
    try:
        switch = "the live model" if is_switched_on() else f"their scripts; {SWITCH}=1 changes that"
        if not (is_configured() or is_switched_on()):
            yield Finding("Live model", "none is set, and the course needs none")
            return
        settings = read_settings()
        source = f"the environment and {file}" if (file := find_env_file()) else "the environment"
        yield Finding("Settings", f"from {source}")
        yield Finding("Live model", f"{settings.model} at {settings.address}")
        yield Finding("Demos", f"run on {switch}")
        yield from _Probes(settings).run()
    except (SettingError, openai.APIError, CapReached) as error:
        yield Finding("Live model", str(error), is_fault=True)


def _install() -> Iterator[Finding]:
    yield Finding("Loopbook", f"{metadata.version('loopbook')}, on Python {sys.version.split()[0]}")
    needed = [Requirement(text) for text in metadata.requires("loopbook") or []]
    unmet = [str(one) for one in needed if one.marker is None and not _is_met(one)]
    advice = f"install Loopbook again, since it lacks {', '.join(unmet)}"
    yield Finding("Packages", advice if unmet else "all there", bool(unmet))
    absent = [name for name, one in all_chapters().items() if not one.starter_file.is_file()]
    advice = f"install Loopbook again, since it lacks {', '.join(absent)}"
    yield Finding("Notebooks", advice if absent else f"{len(chapters())} starters", bool(absent))
    if not absent:
        report = grade("run_agent", typed_references(chapters()["01_loop"])["run_agent"])
        works = report.status == "passed"
        yield Finding("Checks", "they pass a right answer" if works else str(report), not works)


def _is_met(requirement: Requirement) -> bool:
    try:
        return requirement.specifier.contains(metadata.version(requirement.name), prereleases=True)
    except metadata.PackageNotFoundError:
        return False


class _Probes:
    """A few small requests for each ability. Each gives whether it works, and what happened."""

    def __init__(self, settings: Settings) -> None:
        self._name = settings.model
        self._model = LiveModel(settings, MAX_CALLS, settings.max_tokens)

    def run(self) -> Iterator[Finding]:
        replied = bool(self._text("Say hello in one word."))
        yield Finding("Replies", "yes" if replied else "yes, but with no text")
        probes: dict[str, Callable[[], tuple[bool, str]]] = {
            TOOLS: self._tools,
            STOP: self._stop,
            JSON: self._json,
            PLANS: self._plan,
            TEXT: self._text_react,
            "Todo list": self._todo_list,
        }
        able, unknown = set(), set()
        for topic, probe in probes.items():
            try:
                works, text = probe()
            except (openai.BadRequestError, openai.InternalServerError) as error:
                works, text = False, f"no: {error}"
            except openai.APITimeoutError as error:
                works, text = False, f"unknown: {error}"
                unknown.add(topic)
            able |= {topic} if works else set()
            yield Finding(topic, text)
        if refused := sorted(self._model.quirks.refused):
            yield Finding("Refuses", f"{', '.join(refused)}, which Loopbook then leaves out")
        lacking = {name: [one for one in NEEDS[name] if one not in able] for name in chapters()}
        yield Finding("Suits", ", ".join(name for name in lacking if not lacking[name]))
        for name, lacks in lacking.items():
            if lacks:
                verdict = "Unsure of" if unknown.issuperset(lacks) else "Not for"
                yield Finding(verdict, f"{name}, which needs: {', '.join(lacks)}")
        yield Finding("Note", "Each was one easy try. A yes does not say that it solves the tasks.")

    def _reply(self, *messages: Json, **options: object) -> Json:
        request = {"model": self._name, "messages": list(messages), "temperature": 0, **options}
        reply = self._model(request)
        assert isinstance(reply, dict)
        return reply

    def _text(self, prompt: str, system: str = "", **options: object) -> str:
        first = [{"role": "system", "content": system}] if system else []
        return message_text(self._reply(*first, {"role": "user", "content": prompt}, **options))

    def _tools(self) -> tuple[bool, str]:
        asked = {"role": "user", "content": f"{QUESTION} Use the tool."}
        reply = self._reply(asked, tools=WEATHER.schemas)
        if not (calls := reply.get("tool_calls")):
            if holds_unparsed_call(message_text(reply)):
                return False, (
                    "no: the model wrote a call as text, and the server did not parse it. Start "
                    "the server with a tool-call parser for this model."
                )
            return False, "no: it was offered a tool, and did not call it"
        function = calls[0]["function"]
        if function["name"] != "get_weather" or "oslo" not in function["arguments"].lower():
            return False, "no: it made a call, but not the one that it was asked for"
        kept = {"role": "assistant", "content": reply["content"], "tool_calls": calls}
        results = [{"role": "tool", "tool_call_id": c["id"], "content": "-17 C"} for c in calls]
        if "17" not in message_text(self._reply(asked, kept, *results, tools=WEATHER.schemas)):
            return False, "partly: it called the tool, but did not answer from the result"
        return True, "yes: it called the tool, and answered from the result"

    def _todo_list(self) -> tuple[bool, str]:
        asked = [
            {"role": "system", "content": KEEP_A_LIST},
            {"role": "user", "content": LONG_QUESTION},
        ]
        reply = self._reply(*asked, tools=(WEATHER | [TodoList().update_todos]).schemas)
        if any(one["function"]["name"] == "update_todos" for one in reply.get("tool_calls", [])):
            return True, "yes: it began a list"
        return False, "no: it began no list, and without one the todo agent is the plain loop"

    def _stop(self) -> tuple[bool, str]:
        prompt, absorbed = (
            "Count from 1 to 9, with commas between.",
            "Loopbook cuts the reply itself",
        )
        words = self._text(prompt).split()
        if len(words) < 3:
            return True, f"unknown, since its reply was too short to cut. {absorbed}."
        cut = self._text(prompt, stop=[words[2]])
        if "stop" in self._model.quirks.refused:
            return True, f"refused. {absorbed}."
        return True, f"ignored. {absorbed}." if words[2] in cut else "yes"

    def _json(self) -> tuple[bool, str]:
        text = self._text(
            'Is 7 less than 5? Reply with JSON: {"passed": true} or {"passed": false}'
        )
        try:
            found = [one for one in find_json(strip_think(text)) if isinstance(one, dict)]
        except ValueError:
            found = []
        if [type(one.get("passed")) for one in found] == [bool]:
            return True, "yes: it sent the one object that was asked for"
        return False, "no: it did not send the one object that was asked for"

    def _plan(self) -> tuple[bool, str]:
        """As in the chapters, a bad plan goes back with what is wrong."""
        try:
            with Trace() as trace:
                plan = make_plan(partial(self._model.chat(), temperature=0), QUESTION, WEATHER)
        except ValueError:
            return False, "no: it gave no usable plan in three tries"
        if not any(step.tool for step in plan.steps):
            return False, "no: its plan misses the tool"
        tries = len(trace.model_calls)
        return True, "yes: it planned with the tool" + f", on try {tries}" * (tries > 1)

    def _text_react(self) -> tuple[bool, str]:
        text = self._text(f"Question: {QUESTION}", react_prompt(WEATHER), stop=["\nObservation:"])
        try:
            works = getattr(parse_step(text), "tool", "") == "get_weather"
        except ValueError:
            works = False
        return works, "yes: it wrote the action" if works else "no: it did not write the action"
