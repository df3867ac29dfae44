"""`connect()` against a server on a loopback port."""

import itertools
import json
import socket
import threading
import traceback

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


def test_streaming(provider):
    chunks = connect()(messages=HI, stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "Hello."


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


def test_a_busy_server_is_tried_again(provider):
    provider.says(failure(429, "Slow down.", {"retry-after": "0"}), failure(503, "Busy."), "Hi.")
    assert connect()(messages=HI).choices[0].message.content == "Hi."


def drip(_):
    return 200, (threading.Event().wait(0.02) or "\n" for _ in itertools.count()), {}


FAILURES = {
    "bad key": (failure(401, f"Incorrect API key provided: {KEY}"), openai.AuthenticationError, "set LLM_API_KEY"),
    "bad key, as Gemini says it": ((400, [{"error": {"message": "API key not valid."}}], {}), openai.BadRequestError, "set LLM_API_KEY"),
    "unknown model": (failure(404, "The model `tiny` does not exist."), openai.NotFoundError, "set LLM_MODEL"),
    "unknown model, as DeepSeek says it": (failure(400, "Model Not Exist"), openai.BadRequestError, "set LLM_MODEL"),
    "wrong path": ((404, "404 page not found", {}), openai.NotFoundError, "check LLM_BASE_URL"),
    "a web page": ((200, "<html>Welcome</html>", {}), openai.APIConnectionError, "check LLM_BASE_URL"),
    "no choices": ((200, {"choices": []}, {}), openai.APIConnectionError, "no chat reply"),
    "rate limit": (failure(429, "Rate limit reached."), openai.RateLimitError, "wait a minute"),
    "no credit": (failure(429, "insufficient_quota"), openai.RateLimitError, "no credit left"),
    "vLLM without flags": (failure(400, '"auto" tool choice requires --enable-auto-tool-choice'), openai.BadRequestError, "takes no tool calls"),
    "long history": (failure(400, "the request exceeds the available context size"), openai.BadRequestError, "outgrown the context"),
    "an error sent as 200": (failure(200, f"Upstream\nbroke for {KEY}"), openai.InternalServerError, "Upstream broke"),
    "silence": (lambda _: threading.Event().wait(1) or "Late.", openai.APITimeoutError, "raise LLM_TIMEOUT"),
    "a reply that never ends": (drip, openai.APITimeoutError, "raise LLM_TIMEOUT"),
}  # fmt: skip


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_is_one_sentence_without_the_key(provider, monkeypatch, name):
    reply, kind, says = FAILURES[name]
    provider.says(reply)
    if kind is openai.APITimeoutError:
        monkeypatch.setenv("LLM_TIMEOUT", "0.2")
    with pytest.raises(kind, match=says) as raised, Trace() as trace:
        run_agent(connect(), "Hi", TOOLS)
    error = raised.value
    assert error._render_traceback_() == [str(error)] == str(error).splitlines()
    assert trace.model_calls[0].error == str(error) and not hasattr(error.__context__, "request")
    shown = [*traceback.format_exception(error), dict(error.request.headers), vars(trace)]
    assert KEY not in repr(shown)


def test_an_address_where_nothing_listens(provider, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("LLM_BASE_URL", f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(openai.APIConnectionError, match=r"Nothing answers at http://127"):
            connect()(messages=HI)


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
    assert len(provider.seen) == 2 and "Blown fuse. The cap" in capsys.readouterr().out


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
