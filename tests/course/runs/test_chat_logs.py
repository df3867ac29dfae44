"""`open_run` on what other programs write."""

import json

import pytest

from course import open_run, save_run, step_through
from tests.course.viewer.runs import cards, kinds, page, troubles
from tests.provider import wants

ASK, ANSWER = {"role": "user", "content": "苏州?"}, {"role": "assistant", "content": "Sunny."}
ARGUMENTS = {"city": "苏州"}
CALL = {"role": "assistant", "content": None, "tool_calls": [wants("look", json.dumps(ARGUMENTS))]}
LOG = [ASK, CALL, {"role": "tool", "tool_call_id": "c1", "content": "22 C"}, ANSWER]


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\r\n\r\n" for value in values)


def around(call, result):
    return lines([ASK, call, result, ANSWER])


FORMS = {
    "a list": json.dumps(LOG, indent=2),
    "an object": json.dumps({"model": "m", "messages": LOG}),
    "a message a line": lines(*LOG),
    "a wrapped message a line": lines(*({"at": 1, "message": one} for one in LOG)),
    "a request a line": lines(*({"messages": LOG[:n]} for n in (1, 3, 4))),
    "with nulls": json.dumps([{"tool_calls": None, "function_call": None} | one for one in LOG]),
    "in parts": json.dumps([{"role": "user", "content": [{"type": "text", "text": "苏州?"}]}, *LOG[1:]]),
    "function_call": around(
        {"role": "assistant", "function_call": CALL["tool_calls"][0]["function"]},
        {"role": "function", "name": "look", "content": "22 C"},
    ),
    "Ollama": around(
        {"role": "assistant", "tool_calls": [{"function": {"name": "look", "arguments": ARGUMENTS}}]},
        {"role": "tool", "content": "22 C"},
    ),
    "Anthropic": around(
        {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "look", "input": ARGUMENTS}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": "22 C"}]},
    ),
    "Responses": around(
        {"type": "function_call", "call_id": "t", "name": "look", "arguments": json.dumps(ARGUMENTS)},
        {"type": "function_call_output", "call_id": "t", "output": "22 C"},
    ),
    "Gemini": around(
        {"role": "model", "parts": [{"functionCall": {"name": "look", "args": ARGUMENTS}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "look", "response": "22 C"}}]},
    ),
    "Bedrock": around(
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "t", "name": "look", "input": ARGUMENTS}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "t", "content": [{"text": "22 C"}]}}]},
    ),
    "requests and responses": lines(
        *({"request": {"messages": LOG[:n]}, "response": {"choices": [{"message": LOG[n]}]}} for n in (1, 3))
    ),
    "LangChain": around(
        {"type": "ai", "data": {"content": "", "tool_calls": [{"name": "look", "args": ARGUMENTS, "id": "t"}]}},
        {"type": "tool", "data": {"content": "22 C", "tool_call_id": "t"}},
    ),
}  # fmt: skip


@pytest.fixture
def opened(tmp_path):
    def opened(text, encoding="utf-8"):
        (tmp_path / "log.json").write_bytes(text.encode(encoding))
        return open_run(tmp_path / "log.json")

    return opened


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_form_reads_alike(opened, form, encoding):
    trace = opened(FORMS[form], encoding)
    assert kinds(trace) == ["user", "call", "observation", "answer"]
    assert [(run.name, run.arguments, run.result) for run in trace.tool_runs] == [
        ("look", ARGUMENTS, "22 C")
    ]
    assert (
        "(chat log: " in page(trace).text and "2 model calls, 1 tool run, about" in page(trace).text
    )


def test_each_line_may_be_a_conversation_with_its_own_answer(opened):
    trace = opened(lines({"messages": LOG}, [ASK, ANSWER], [ASK, ANSWER]))
    assert len(cards(trace, "answer")) == len(cards(trace, "user")) == 3
    assert "[conversation 3]" in page(trace).text and troubles(trace) == []


@pytest.mark.parametrize(
    ("log", "calls", "last"),
    [
        ([ASK], 0, "苏州?"),
        ([*LOG, ASK | {"content": "And?"}], 2, "And?"),
        (LOG[:2], 1, "look"),
        (LOG[:3], 1, "22 C"),
    ],
)
def test_a_log_that_breaks_off_is_shown_whole_and_blamed_for_nothing(
    opened, log, calls, last, tmp_path
):
    trace = opened(json.dumps(log))
    assert (len(trace.model_calls), troubles(trace)) == (calls, [])
    assert last in page(trace).text.splitlines()[-2]
    assert open_run(save_run(trace, tmp_path / "run.json")).events == trace.events
    if calls:
        step_through(trace)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "holds no message"),
        ('{"messages": []}', "holds no message"),
        ('{"name": "x"}', "entry 1 is no message"),
        (lines({"messages": [ASK, 7]}), "message 2 of entry 1"),
        (lines(*LOG).replace("22 C", '"'), "cut off.*line 5"),
        (json.dumps([ASK, ANSWER] * 3001), "6,000 in one conversation"),
        (lines(*[[ASK, ANSWER]] * 10_001), "more than 20,000"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_no_log_names_its_fault(opened, text, says):
    with pytest.raises(ValueError, match=says):
        opened(text)


def test_half_a_last_line_costs_only_that_line(opened):
    shown = page(opened(lines(*LOG, ASK)[:-12])).text
    assert "Sunny." in shown and shown.endswith("Line 9 of the log is cut off.")


def test_prose_is_not_taken_for_a_tool_call(opened):
    minutes = "We met.\nAction: Bob sends the report.\nObservation: morale is good."
    assert kinds(opened(lines(ASK, ANSWER | {"content": minutes}))) == ["user", "answer"]


def test_saving_never_replaces_a_log(opened, tmp_path):
    with pytest.raises(FileExistsError):
        save_run(opened(FORMS["a list"]), tmp_path / "log.json")
