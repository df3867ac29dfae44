"""The text protocol on steps that real models wrote. The logs are not part of the project."""

import json
import os
from pathlib import Path

import pytest

from course import Action, Final, Tool, Toolbox, scripted
from solutions.react import parse_step, run_text_react

BESIDE = Path(__file__).parents[3] / "shared" / "cases" / "logged"
FOLDER = Path(os.environ.get("LOOPBOOK_LOGGED_RUNS", BESIDE))
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="LOOPBOOK_LOGGED_RUNS names no folder")


def rows(name):
    with (FOLDER / name).open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def test_every_logged_step_is_read():
    steps = rows("steps.jsonl")
    wanted = [
        Final(s["input"]) if s["tool"] == "Finish" else Action(s["tool"], s["input"]) for s in steps
    ]
    assert steps
    assert [parse_step(step["text"]) for step in steps] == wanted


def replay(episode):
    steps = episode["steps"]
    replies = [
        f"Thought {n}: {s['thought']}\nAction {n}: {s['action']}" for n, s in enumerate(steps, 1)
    ]
    seen = {step["action"].strip(): step["observation"] for step in steps}
    schema = {"type": "object", "properties": {"query": {"type": "string"}}}
    tools = Toolbox(
        Tool(name, "", schema, lambda query, name=name: seen.get(f"{name}[{query}]", ""))
        for name in ("Search", "Lookup")
    )
    return run_text_react(scripted(*replies), episode["question"], tools, max_steps=len(steps))


def test_every_finished_episode_replays_to_its_answer():
    finished = [episode for episode in rows("episodes.jsonl") if episode["answer"] is not None]
    assert finished
    assert [replay(episode).answer for episode in finished] == [one["answer"] for one in finished]
