import re
import threading

import pytest

from autograder.catalogue import chapters
from autograder.learner.doctor import NEEDS
from tests.provider import KEY, failure, wants


def able(request):
    said = str(request["messages"])
    if "tools" in request:
        return (
            "It is -17 C."
            if "-17" in said
            else {"tool_calls": [wants("get_weather", {"city": "Oslo"})]}
        )
    if "Make a plan" in said:
        return '[{"id": 1, "description": "Look", "tool": "get_weather"}]'
    if "Thought:" in said:
        return "Action: get_weather[Oslo]"
    return (
        '{"passed": false}' if "JSON" in said else "1, 2, " if "stop" in request else "1, 2, 3, 4"
    )


def findings(loopbook, code=0):
    result = loopbook("doctor")
    assert result.exit_code == code and KEY not in result.output
    return {line[2:14].strip(): line[14:] for line in result.stdout.splitlines()}


def test_without_a_model_it_checks_the_install_and_sends_nothing(loopbook, monkeypatch, provider):
    for name in ("BASE_URL", "MODEL", "API_KEY"):
        monkeypatch.delenv(f"LLM_{name}")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    found = findings(loopbook)
    assert found["Checks"] == "they pass a right answer" and "none is set" in found["Live model"]
    assert provider.seen == []


def test_an_able_model_suits_every_chapter(loopbook, provider):
    provider.says(able)
    found = findings(loopbook)
    assert found["Suits"] == ", ".join(chapters()) and found["stop"] == "yes"
    assert NEEDS.keys() == chapters().keys()


@pytest.mark.parametrize(
    ("field", "reply", "topic", "says"),
    [
        (
            "tools",
            failure(400, "tiny does not support tools"),
            "Tool calls",
            "no: tiny takes no tool",
        ),
        ("tools", "It is mild.", "Tool calls", "no: .* did not call it"),
        ("tools", {"tool_calls": [wants("get_weather", {"city": "Oslo"})]}, "Tool calls", "partly"),
        ("stop", failure(400, "Unsupported parameter: 'stop'"), "stop", "refused"),
        ("stop", "1, 2, 3, 4", "stop", "ignored"),
    ],
)
def test_what_a_model_lacks_is_named(loopbook, provider, field, reply, topic, says):
    provider.says(lambda request: reply if field in request else able(request))
    found = findings(loopbook)
    assert re.match(says, found[topic])
    assert ("01_loop" in found["Suits"], "04_reflection" in found["Suits"]) == (
        field != "tools",
        True,
    )


@pytest.mark.parametrize(("tool", "says"), [("update_todos", "yes"), ("get_weather", "no")])
def test_it_says_whether_the_model_begins_a_todo_list(loopbook, provider, tool, says):
    reply = {"tool_calls": [wants(tool, "{}")]}
    provider.says(lambda request: reply if "update_todos" in str(request) else able(request))
    assert findings(loopbook)["Todo list"].startswith(says)


def test_a_plan_gets_the_second_try_that_a_chapter_gives_it(loopbook, provider):
    def hasty(request):
        is_first = "Make a plan" in str(request) and len(request["messages"]) == 2
        return '[{"id": 1, "description": "Fly", "tool": "fly"}]' if is_first else able(request)

    provider.says(hasty)
    found = findings(loopbook)
    assert found["Plans"].endswith("on try 2") and "03_planning" in found["Suits"]


def test_a_probe_that_times_out_rules_no_chapter_out(loopbook, provider, monkeypatch):
    def slow_planner(request):
        if "Make a plan" in str(request):
            threading.Event().wait(3)
        return able(request)

    monkeypatch.setenv("LLM_TIMEOUT", "2")
    provider.says(slow_planner)
    found = findings(loopbook)
    assert found["Plans"].startswith("unknown") and "Not for" not in found
    assert found["Unsure of"] == "10_evaluation, which needs: Plans"


def test_a_bad_key_is_a_fault(loopbook, provider):
    provider.says(failure(401, KEY))
    assert "refused the key" in findings(loopbook, code=1)["Live model"]
