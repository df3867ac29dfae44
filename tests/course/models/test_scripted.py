import functools
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from autograder import grade
from course import ScriptEnded, Trace, call, http_error, say, scripted
from tests.notebooks import answer, edited

USER = {"role": "user", "content": "Hello"}
CALL = {"id": "c1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
ASKS = {"role": "assistant", "content": None, "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "done"}


def reply(chat, **options):
    return chat(**{"messages": [USER], **options}).choices[0].message


def test_chat_is_the_sdks_own_create():
    chat = scripted("Hi")
    assert isinstance(chat, functools.partial)
    assert isinstance(chat.func.__self__, openai.resources.chat.Completions)


def test_each_kind_of_item_gives_its_reply():
    chat = scripted(
        "text",
        call("f", name="苏州"),
        [call("f"), call("f")],
        say("beside", call("g"), reasoning="why"),
        lambda request: request["messages"][-1]["content"].upper(),
        http_error(429),
    )
    assert reply(chat).content == "text"
    assert reply(chat).tool_calls[0].function.arguments == '{"name": "苏州"}'
    assert len({one.id for one in reply(chat).tool_calls}) == 2
    assert (message := reply(chat)).reasoning_content == "why" and message.content == "beside"
    assert reply(chat).content == "HELLO"
    with pytest.raises(openai.RateLimitError):
        reply(chat)


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        ({"messages": []}, "no_messages"),
        ({"messages": ["Hello"]}, "not_a_message"),
        ({"messages": [USER, RESULT]}, "orphan_result"),
        ({"messages": [USER, ASKS, RESULT, RESULT]}, "orphan_result"),
        ({"messages": [USER, ASKS]}, "unanswered_call"),
        ({"messages": [USER, ASKS, USER, RESULT]}, "unanswered_call"),
        ({"messages": [USER, ASKS, RESULT | {"tool_call_id": "c2"}]}, "wrong_call_id"),
        ({"messages": [USER, ASKS, RESULT | {"content": {"a": 1}}]}, "content_not_text"),
        ({"messages": [USER, ASKS, RESULT | {"content": ["a"]}]}, "content_not_text"),
        ({"messages": [USER, ASKS | {"tool_calls": []}]}, "empty_tool_calls"),
        ({"messages": [USER, ASKS | {"tool_calls": [{"id": "c1"}]}]}, "bad_tool_call"),
        ({"messages": [USER, ASKS | {"tool_calls": None}]}, "no_content"),
        ({"tools": []}, "bad_tools"),
        ({"tools": [{"type": "function", "function": {"name": "a.b"}}]}, "bad_tool_name"),
        ({"stop": list("abcde")}, "bad_stop"),
        ({"response_format": {"type": "json_object"}}, "json_word"),
    ],
)
def test_a_malformed_request_is_refused_and_uses_no_reply(request_, code):
    chat = scripted("Hi")
    with pytest.raises(openai.BadRequestError) as refused:
        reply(chat, **request_)
    assert refused.value.code == code
    assert reply(chat).content == "Hi"


def test_nulls_count_as_absent():
    chat = scripted(call("f"), "Hi")
    asked = reply(chat).model_dump()
    result = RESULT | {"tool_call_id": asked["tool_calls"][0]["id"]}
    assert reply(chat, messages=[USER, asked, result], tools=None, stop=None).content == "Hi"


def test_stop_is_honoured_ignored_or_refused():
    assert reply(scripted("a;b,c"), stop=[",", ";"]).content == "a"
    assert reply(scripted("a;b", on_stop="ignore"), stop=";").content == "a;b"
    with pytest.raises(openai.BadRequestError, match="stop"):
        reply(scripted("a;b", on_stop="refuse"), stop=";")


def test_a_stream_adds_up_to_the_reply():
    chat = scripted(say("Two  words", call("f", x=1)))
    *chunks, last = chat(messages=[USER], stream=True, stream_options={"include_usage": True})
    deltas = [chunk.choices[0].delta for chunk in chunks]
    assert "".join(delta.content or "" for delta in deltas) == "Two  words"
    assert "".join(c.function.arguments for d in deltas for c in d.tool_calls or []) == '{"x": 1}'
    assert last.usage.total_tokens > 0


@pytest.mark.parametrize(
    ("chat", "replies"),
    [(scripted("a"), 1), (scripted("a", repeat=True), 100), (scripted("a", "b", max_calls=1), 1)],
)
def test_the_end_of_a_script_is_no_exception(chat, replies):
    for _ in range(replies):
        reply(chat)
    with pytest.raises(ScriptEnded) as ended:
        reply(chat)
    assert not isinstance(ended.value, Exception)


def test_a_bad_script_is_refused_at_once():
    with pytest.raises(TypeError, match="cannot reply with 42"):
        scripted(42)
    with pytest.raises(ValueError, match="on_stop"):
        scripted("a", on_stop="obey")


def test_every_open_trace_hears_every_thread():
    chat = scripted(*map(str, range(20)))
    with Trace() as outer, Trace() as inner, ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(lambda _: chat(messages=[USER]), range(20)))
    reply(scripted("after"))
    assert sorted(int(made.reply["content"]) for made in inner.model_calls) == list(range(20))
    assert outer.tokens == sum(response.usage.total_tokens for response in responses)


def offering(parameters, times=1):
    return [{"type": "function", "function": {"name": "f", "parameters": parameters}}] * times


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"parallel_tool_calls": False}, "only together with tools"),
        ({"stream_options": {"include_usage": True}}, "only together with stream"),
        ({"temperature": 2.5}, "from 0 to 2"),
        ({"max_tokens": 0}, "from 1 up"),
        ({"tools": offering({"type": "object"})}, "need the type object, and properties"),
        (
            {"tools": offering({"type": "object", "properties": {"a": {"type": "array"}}})},
            "no items",
        ),
        ({"tools": offering(None, 129)}, "at most 128"),
        ({"tools": offering(None), "tool_choice": {"function": {"name": "g"}}}, "not among"),
    ],
)
def test_openais_own_rules_hold_everywhere_but_in_a_check(options, says):
    with pytest.raises(openai.BadRequestError, match=says):
        reply(scripted("Hi"), **options)
    source = edited("ask", "chat(messages", f"chat(**{options!r}, messages")
    assert grade("ask", answer("ask", source)).status == "passed"


def test_what_openai_allows_is_not_refused():
    options = {"parallel_tool_calls": False, "temperature": 2, "top_p": 0, "stream_options": None}
    for parameters in (None, {}, {"type": "object", "properties": {}}):
        assert reply(scripted("Hi"), tools=offering(parameters), **options).content == "Hi"
