"""`connect()` against a server on a loopback port."""

import json
import re

import openai
import pytest

from course import (
    CapReached,
    Toolbox,
    Trace,
    connect,
    get_weather,
    open_run,
    run_code,
    save_run,
    watch,
)
from solutions.loop import run_agent
from solutions.react import run_text_react
from solutions.todo import run_todo_agent
from tests.notebooks import answer, edited
from tests.provider import KEY, completion, failure, wants
from tests.solutions.test_reply_rows import ROWS

TOOLS = Toolbox([get_weather])
HI = [{"role": "user", "content": "Hi"}]
OSLO = '{"city": "Oslo"}'
QUIRKS = {
    row["id"][-2:]: row["input"]["message"]
    for row in ROWS.values()
    if row["area"] == "provider_quirk"
}


def test_a_plain_call(provider, monkeypatch, capsys):
    monkeypatch.setenv("LLM_EXTRA", '{"top_k": 5, "temperature": 1}')
    provider.says((200, completion("Hi.", usage={"prompt_tokens": 7, "completion_tokens": 2}), {}))
    with watch("Run"):
        response = connect()(messages=HI, temperature=0, tools=None)
    sent = {"model": "tiny", "messages": HI, "temperature": 0, "top_k": 5, "max_tokens": 4096}
    assert provider.seen == [("/v1/chat/completions", f"Bearer {KEY}", sent)]
    assert (response.choices[0].message.content, response.usage.total_tokens) == ("Hi.", 9)
    assert "Run (live: tiny): 1 model call, 0 tool runs, 9 tokens" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("row", "cities"), [("01", ["Oslo"]), ("02", ["Oslo", "Lima"]), ("03", ["Oslo", "Lima"])]
)
def test_odd_calls_are_run_and_answered_under_ids_of_their_own(provider, row, cities):
    provider.says(QUIRKS[row], "Done.")
    assert run_agent(connect(), "Weather?", TOOLS).answer == "Done."
    _, asked, *results = provider.requests[1]["messages"]
    ids = [one["id"] for one in asked["tool_calls"]]
    assert all(ids) and len(set(ids)) == len(cities)
    assert [(one["tool_call_id"], one["content"]) for one in results] == [
        (name, get_weather(city)) for name, city in zip(ids, cities, strict=True)
    ]
    assert json.loads(asked["tool_calls"][0]["function"]["arguments"]) == {"city": "Oslo"}


@pytest.mark.parametrize("row", ["04", "05"])
def test_a_call_that_the_server_did_not_parse_is_named_and_not_run(provider, row, capsys, loopbook):
    provider.says(QUIRKS[row])
    with watch() as trace:
        run_agent(connect(), "Weather?", TOOLS)
    assert "Unparsed call" in capsys.readouterr().out
    assert (trace.tool_runs, len(provider.seen)) == ([], 1)
    assert "the server did not parse it" in loopbook("doctor").stdout


def reasoning_model(request):
    for name in ("stop", "max_tokens", "temperature"):
        if name in request:
            return failure(
                400, f"Unsupported parameter: '{name}' is not supported with this model."
            )
    if "tools" in request and request.get("reasoning_effort") != "none":
        return failure(400, "Function tools with reasoning_effort are not supported here.")
    return "Action: Finish[ok]\nObservation: invented"


def test_refused_parameters_are_left_out_and_stop_still_works(provider):
    provider.says(reasoning_model)
    chat = connect(max_calls=3)
    reply = chat(messages=HI, stop=["\nObservation:"], temperature=0).choices[0].message
    assert reply.content == "Action: Finish[ok]"
    assert provider.requests[-1]["max_completion_tokens"] == 4096
    learned = len(provider.seen)
    assert run_text_react(chat, "Well?", TOOLS).answer == "ok"
    assert len(provider.seen) == learned + 1
    assert run_agent(chat, "Well?", TOOLS).status == "answered"


def test_thoughts_go_back_even_if_the_loop_drops_them(provider):
    signature = {"google": {"thought_signature": "abc"}}
    called = [wants("get_weather", OSLO, extra_content=signature)]
    provider.says({"content": None, "reasoning_content": "Hm.", "tool_calls": called}, "Cold.")
    bare = '{"role": "assistant", "tool_calls": [c.model_dump(include={"id", "type", "function"}) for c in reply.tool_calls]}'
    forgetful = answer("run_agent", edited("run_agent", "append(reply)", f"append({bare})"))
    forgetful(connect(), "Oslo?", TOOLS)
    kept = provider.requests[1]["messages"][1]
    assert (kept["reasoning_content"], kept["tool_calls"][0]["extra_content"]) == ("Hm.", signature)


def test_reasoning_has_one_name_and_is_left_out_where_it_is_refused(provider):
    def picky(request):
        refused = "reasoning_content" in request["messages"][1]
        return failure(400, "property 'reasoning_content' is unsupported") if refused else "Cold."

    provider.says({"reasoning": "Hm.", "tool_calls": [wants("get_weather", OSLO)]}, picky)
    with Trace() as trace:
        assert run_agent(connect(), "Oslo?", TOOLS).answer == "Cold."
    assert trace.model_calls[0].reply["reasoning_content"] == "Hm."


def thinking_mode(request):
    """DeepSeek's rule: with tools, every assistant message comes back with its reasoning."""
    said = [one for one in request["messages"] if one["role"] == "assistant"]
    if not all("reasoning_content" in one for one in said):
        return failure(
            400, "The `reasoning_content` in the thinking mode must be passed back to the API."
        )
    listing = [wants("update_todos", '{"todos": ["[ ] Pack"]}')]
    reply = {"content": "Done."} if said else {"tool_calls": listing}
    return reply | {"reasoning_content": f"Thought {len(said)}"}


def test_a_reply_that_is_kept_as_text_goes_back_with_its_own_reasoning(provider):
    provider.says(thinking_mode)
    assert run_todo_agent(connect(), "Pack.", TOOLS).status == "unfinished"
    kept = [
        one["reasoning_content"]
        for one in provider.requests[-1]["messages"]
        if one["role"] == "assistant"
    ]
    assert (kept, len(provider.seen)) == (["Thought 0", "Thought 1", "Thought 2"], 4)


def test_a_reply_that_the_model_never_wrote_gets_empty_reasoning_once_that_is_asked_for(provider):
    provider.says(thinking_mode)
    history = [*HI, {"role": "assistant", "content": "An example."}, *HI]
    assert connect()(messages=history, tools=TOOLS.schemas).choices[0].message.content == "Done."
    assert [one["messages"][1].get("reasoning_content") for one in provider.requests] == [None, ""]


TOO_MUCH = [
    "This model's maximum context length is 4096 tokens. However, you requested 4105 tokens (9 in the messages, 4096 in the completion).",
    "'max_tokens' or 'max_completion_tokens' is too large: 4096. This model's maximum context length is 4096 tokens.",
    "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096.",
    "max_tokens must be less than or equal to 2048",
]


@pytest.mark.parametrize("said", TOO_MUCH)
def test_our_own_limit_gives_way_to_a_small_context_and_the_callers_does_not(provider, said):
    provider.says(lambda request: failure(400, said) if "max_" in str(request) else "Hi.")
    chat = connect()
    assert [chat(messages=HI).choices[0].message.content for _ in range(2)] == ["Hi.", "Hi."]
    assert len(provider.seen) == 3
    with pytest.raises(openai.BadRequestError, match=re.escape(said[:40])):
        chat(messages=HI, max_tokens=9000)
    assert len(provider.seen) == 4


def test_a_live_server_is_not_held_to_openais_own_rules(provider):
    connect()(messages=HI, parallel_tool_calls=False, temperature=3)
    assert provider.requests[0]["temperature"] == 3


def test_nothing_that_is_meant_for_openai_goes_to_another_server(provider, monkeypatch):
    monkeypatch.delenv("LLM_API_KEY")
    monkeypatch.setenv("LLM_BASE_URL", f"{provider.url}?api-version=1")
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private-value")
    monkeypatch.setenv(
        "OPENAI_CUSTOM_HEADERS", "Authorization: private-value\nX-Team: private-value"
    )
    connect()(messages=HI)
    assert provider.seen[0][:2] == ("/v1/chat/completions?api-version=1", None)
    assert "private" not in str(provider.headers)


@pytest.mark.parametrize("ending", ["length", "content_filter"])
def test_a_reply_that_is_cut_off_is_marked(provider, capsys, ending):
    provider.says(
        (200, {"choices": [{"message": {"content": "It is"}, "finish_reason": ending}]}, {})
    )
    with watch():
        assert run_agent(connect(), "Oslo?", TOOLS).status == "answered"
    assert "Cut off" in capsys.readouterr().out


@pytest.mark.parametrize("wrote", [1, 52])
def test_an_empty_reply_that_took_many_tokens_is_marked(provider, capsys, wrote):
    provider.says((200, completion("", usage={"prompt_tokens": 9, "completion_tokens": wrote}), {}))
    with watch():
        run_agent(connect(), "Oslo?", TOOLS)
    assert ("The server counted" in capsys.readouterr().out) == (wrote == 52)


def test_a_limit_that_falls_after_a_stop_sequence_cuts_nothing_off(provider):
    provider.says(
        (200, {"choices": [{"message": {"content": "a;b"}, "finish_reason": "length"}]}, {})
    )
    [choice] = connect()(messages=HI, stop=";").choices
    assert (choice.message.content, choice.finish_reason) == ("a", "stop")


def test_the_cap_stops_a_loop_that_swallows_errors(provider):
    provider.says(failure(400, "No."))
    chat = connect()
    with pytest.raises(CapReached, match="50 calls"):
        while True:
            try:
                chat(messages=HI)
            except Exception:
                continue
    assert len(provider.seen) == 50


def test_the_cap_on_tokens(provider, capsys):
    usage = {"prompt_tokens": 400, "completion_tokens": 100}
    provider.says((200, completion({"tool_calls": [wants("get_weather", OSLO)]}, usage=usage), {}))
    with pytest.raises(CapReached, match="1,000 tokens"), watch():
        run_agent(connect(max_tokens=1000), "Oslo?", TOOLS)
    assert len(provider.seen) == 2 and "Limit reached. The cap" in capsys.readouterr().out


def test_the_key_reaches_no_trace_view_or_saved_run(provider, tmp_path, capsys):
    def read_settings(name: str) -> str:
        """Read the settings."""
        return f"LLM_API_KEY={KEY}"

    provider.says(
        {"tool_calls": [wants("read_settings", json.dumps({"name": KEY}))]}, f"It is {KEY}."
    )
    with pytest.raises(RuntimeError), watch() as trace:
        result = run_agent(connect(), "Read them.", Toolbox([read_settings]))
        raise RuntimeError(KEY)
    open_run(file := save_run(trace, tmp_path / "run.json"))
    assert result.answer == "It is [hidden key]."
    assert KEY not in repr(vars(trace)) + file.read_text(encoding="utf-8") + capsys.readouterr().out


def test_scripted_code_runs_in_a_child_without_the_key(provider):
    code = "Here:\n```python\nimport os\nprint('noise')\nseen = {'a': {1}}\n```\nEnjoy!"
    values = run_code(code, ["seen", "'LLM_API_KEY' in os.environ", "os.getpid()", "os"])
    assert values[:2] == [{"a": {1}}, False] and values[2] != __import__("os").getpid()
    assert values[3].startswith("<module")


@pytest.mark.parametrize(
    ("code", "says"),
    [
        ("1 / 0", "raised ZeroDivision"),
        ("def", "SyntaxError"),
        ("import os; os._exit(0)", "ended its process"),
        ("input()", "EOFError"),
    ],
)
def test_code_that_fails_says_how(code, says):
    with pytest.raises(RuntimeError, match=says):
        run_code(code, [])


def test_endless_code_is_stopped():
    with pytest.raises(RuntimeError, match="still running"):
        run_code("while True: pass", [], seconds=0.2)


@pytest.mark.parametrize(("typed", "runs"), [("y", True), ("", False), (None, False)])
def test_a_live_models_code_is_shown_and_waits_for_a_yes(
    provider, monkeypatch, capsys, tmp_path, typed, runs
):
    connect()(messages=HI)
    if typed is not None:
        monkeypatch.setattr("course.support.approval._somebody_is_there", lambda: True)
        monkeypatch.setattr("builtins.input", lambda question: typed)
    code = f"open({str(tmp_path / 'ran')!r}, 'w')  # \x1b[2K"
    try:
        run_code(code, [])
    except RuntimeError as error:
        assert "nobody agreed" in str(error)
    shown = capsys.readouterr().out
    assert (tmp_path / "ran").exists() == runs and "open(" in shown and "\x1b" not in shown
