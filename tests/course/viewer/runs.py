"""Scripted runs under the view, and what the view makes of them."""

from contextlib import suppress

import openai

from course import ScriptEnded, Toolbox, calculate, call, get_weather, scripted, watch
from course.runs.trace import Checklist
from course.viewer.html.pages import run_page
from course.viewer.narration.narration import Narration

TOOLS = Toolbox([get_weather, calculate])
OSLO = call("get_weather", city="Oslo")


def traced(agent, *replies, tools=TOOLS, panels=None, **options):
    with suppress(openai.APIError, ScriptEnded), watch(**(panels or {})) as trace:
        agent(scripted(*replies, on_stop="ignore"), "Go.", tools, **options)
    return trace


def cards(trace, *kinds):
    return [card for card in Narration.of(trace).cards if card.kind in kinds]


def kinds(trace):
    return [card.kind for card in Narration.of(trace).cards if card.kind != "system"]


def troubles(trace):
    return [(card.number, card.source) for card in cards(trace, "trouble")]


def states(trace):
    return [[s for s, _ in event.items] for event in trace.events if isinstance(event, Checklist)]


def page(trace):
    return run_page("", Narration.of(trace))
