import json

import pytest

from course import (
    Todo,
    Tool,
    Toolbox,
    Trace,
    Verdict,
    call,
    compare,
    open_run,
    save_run,
    say,
    step_through,
    watch,
    watch_judge,
)
from course.viewer.html.pages import run_page
from course.viewer.narration.narration import Narration
from course.viewer.widgets.roleplay import replay
from solutions.loop import run_agent
from solutions.planning import parse_plan, run_plan_and_execute, run_plan_and_solve
from solutions.react import run_text_react
from solutions.reflection import run_reflection
from solutions.todo import parse_todos, run_todo_agent
from tests.course.viewer.runs import OSLO, TOOLS, kinds, states, traced, troubles
from tests.notebooks import answer, edited


def test_native_and_text_react_look_alike():
    native = traced(run_agent, say("Hm.", OSLO), "Cold.")
    text = traced(
        run_text_react, "Thought: Hm.\nAction: get_weather[Oslo]", "Action: Finish[Cold.]"
    )
    assert kinds(native) == kinds(text) == ["user", "thought", "call", "observation", "answer"]


def test_each_error_is_shown_once_whoever_made_it():
    trace = traced(
        run_agent, [call("get_weather", city="Gotham"), call("nothing"), call("calculate")], "No."
    )
    assert kinds(trace) == ["user", *["call"] * 3, *["error"] * 3, "answer"]


def broken(*change):
    return answer("run_agent", edited("run_agent", *change))


def test_trouble_is_named_where_it_happens():
    assert troubles(traced(run_agent, OSLO, OSLO, "Cold.")) == [(2, "Repeated call")]
    assert troubles(traced(run_agent, OSLO, max_steps=1)) == []
    assert troubles(traced(run_agent, OSLO)) == [(2, "Limit reached")]
    invented = "Action: get_weather[Oslo]\nObservation: hot"
    assert troubles(traced(run_text_react, invented, "Final Answer: 4")) == [
        (1, "Invented Observation")
    ]
    listing = call("update_todos", todos=["a"])
    assert troubles(traced(run_todo_agent, listing, "Done.", max_steps=2)) == [(2, "Todos open")]
    forgetful = broken("messages += [", "[", "messages.append(reply)", "pass")
    assert troubles(traced(forgetful, OSLO, "Hot.")) == [(2, "Lost result")]
    refused = traced(broken("messages.append(reply)", "pass"), OSLO, "Cold.")
    assert troubles(refused) == [(2, "Refused request"), (2, "The run raised")]


def test_a_result_in_another_format_is_not_lost():
    def look() -> dict:
        return {"city": "苏州", "open": True, "floors": 7}

    loop = answer(
        "run_agent", edited("run_agent"), run_tool_call=edited("run_tool_call", "=False", "=True")
    )
    assert troubles(traced(loop, call("look"), "Seen.", tools=Toolbox([look]))) == []


@pytest.mark.parametrize(
    ("error", "name"), [(KeyboardInterrupt, "Interrupted"), (KeyError, "The run raised")]
)
def test_a_run_that_ends_badly_keeps_its_steps(error, name, capsys):
    with pytest.raises(error), watch():
        TOOLS["get_weather"]("Oslo")
        raise error
    shown = capsys.readouterr().out
    assert "4 C, rain" in shown and name in shown


def test_a_plan_is_a_reply_and_the_last_text_is_the_answer():
    plan = '[{"id": 1, "description": "", "tool": "get_weather", "args": {"city": "Oslo"}}]'
    trace = traced(run_plan_and_execute, plan, "Cold.")
    assert kinds(trace) == ["user", "reply", "observation", "user", "answer"]


def test_the_todo_panel_ticks_and_a_broken_parser_harms_nothing():
    replies = [call("update_todos", todos=items) for items in (["a"], [], ["[x] a"])]
    assert states(traced(run_todo_agent, *replies, "Done.", panels={"todos": parse_todos})) == [
        ["open"],
        ["done"],
    ]
    trace = traced(run_todo_agent, *replies, "Done.", panels={"todos": lambda _: 1 / 0})
    assert (states(trace), kinds(trace)[-1]) == ([], "answer")


def reflected():
    judge = watch_judge(lambda draft: Verdict("cold" in draft, len(draft) % 10, "Colder."))
    return traced(run_reflection, "It is warm.", "It is cold.", tools=judge)


def test_a_draft_is_shown_as_a_change_with_its_score():
    html = run_page("", Narration.of(reflected())).html
    assert all(part in html for part in (">warm</del>", ">cold</ins>", "✓ passed, 1 of 10"))


def test_text_stays_text_in_every_view(capsys):
    hostile = "<script>alert(1)</script>\x1b[2J\ud800"
    trace = traced(
        run_agent, say(hostile[:-1], call(hostile[:-1])), hostile, panels={"title": hostile}
    )
    page = run_page(hostile, Narration.of(trace))
    html = page.html + replay(lambda chat: run_agent(chat, hostile[:-1], TOOLS), [hostile])[0].html
    assert b"<script>" not in html.encode() and "&lt;script&gt;" in html
    assert "\x1b" not in capsys.readouterr().out


def test_being_the_model_replays_the_loop():
    def run(chat):
        return run_agent(chat, "Go.", TOOLS, max_steps=2)

    page, waiting = replay(run, [OSLO])
    assert (page.text, waiting.messages[-1]["content"]) == (
        "Your turn: reply to request 2.",
        "4 C, rain",
    )
    page, waiting = replay(run, [OSLO, OSLO])
    assert waiting is None and "limit" in page.html
    assert "ZeroDivisionError" in replay(lambda chat: 1 / 0, [])[0].html


def test_the_views_refuse_what_is_no_run():
    with pytest.raises(TypeError, match="with watch"):
        step_through("trace")
    with pytest.raises(ValueError, match="no model call"):
        step_through(Trace())
    with pytest.raises(ValueError, match="two traces"):
        compare(Trace())


@pytest.mark.parametrize(
    "make",
    [
        reflected,
        lambda: traced(
            run_plan_and_solve,
            '["a", "苏州"]',
            OSLO,
            "Cold.",
            "B.",
            "Done.",
            panels={"plan": parse_plan},
        ),
        lambda: traced(broken("append(reply)", "append([reply])"), OSLO, "Cold."),
    ],
)
def test_a_saved_run_opens_as_it_was(make, tmp_path):
    trace = make()
    opened = open_run(save_run(trace, tmp_path / "a.run.json"))
    assert (opened.title, opened.error, opened.events) == (trace.title, trace.error, trace.events)


@pytest.mark.parametrize(
    ("damage", "says"),
    [
        (lambda text: text[:-40], "cut off"),
        (lambda text: "[]", "not a run"),
        (lambda text: text.replace('"version": 1', '"version": 4'), "Upgrade Loopbook"),
        (lambda text: text.replace('"kind": "tool"', '"kind": 1'), "damaged at events.1"),
        (lambda text: text.replace('"shared": 0', '"shared": 9'), "messages that are missing"),
        (lambda text: text.replace('"messages": [', '"messages": [1,'), "damaged"),
    ],
)
def test_a_damaged_run_names_its_fault(damage, says, tmp_path):
    path = save_run(traced(run_agent, OSLO, "Cold."), tmp_path / "a.json")
    path.write_text(damage(path.read_text(encoding="utf-8")), encoding="utf-8")
    with pytest.raises(ValueError, match=says):
        open_run(path)


def test_saving_replaces_only_a_saved_run(tmp_path):
    path = save_run(Trace("old"), tmp_path / "a.json")
    assert open_run(save_run(Trace("new"), path)).title == "new"
    path.write_text("my notes", encoding="utf-8")
    with pytest.raises(FileExistsError):
        save_run(Trace(), path)
    assert path.read_text(encoding="utf-8") == "my notes"


@pytest.mark.parametrize(("feedback", "shown"), [(None, ""), (["Too long"], '["Too long"]')])
def test_feedback_and_todos_that_are_no_text_are_shown_and_saved(feedback, shown, tmp_path):
    tools = Toolbox([Tool("update_todos", "", {}, lambda todos: "Noted.")])
    with watch("Odd values", todos=lambda todos: [Todo(feedback)]) as trace:
        watch_judge(lambda draft: Verdict(True, 10, feedback))("A draft")
        tools["update_todos"](todos=[])
    judged, _, checklist = open_run(save_run(trace, tmp_path / "run.json")).events
    assert judged.verdict.feedback == shown
    assert checklist.items == [("open", json.dumps(feedback))]


def test_a_run_that_could_not_be_opened_is_not_saved(tmp_path, monkeypatch):
    monkeypatch.setattr("course.runs.saved.MAX_BYTES", 100)
    with pytest.raises(ValueError, match="needs more than"):
        save_run(reflected(), tmp_path / "run.json")
    assert not (tmp_path / "run.json").exists()


def test_a_draft_that_only_drops_its_end_is_shown():
    judge = watch_judge(lambda draft: Verdict(False))
    with Trace() as trace:
        judge("Go early. Take a hat.")
        judge("Go early.")
    assert "> Take a hat.</del>" in run_page("Run", Narration.of(trace)).html
