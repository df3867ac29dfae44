"""What a live call's failure says. The servers' words are shaped after public reports."""

import itertools
import json
import os
import socket
import threading
import traceback

import openai
import pytest

from course import Toolbox, Trace, connect, get_weather
from course.models.live import settings
from solutions.loop import run_agent
from tests.provider import KEY, failure

TOOLS = Toolbox([get_weather])
HI = [{"role": "user", "content": "Hi"}]


def error(status, message, **more):
    return status, {"error": {"message": message, **more}}, {}


def routed(status, said):
    metadata = {"raw": json.dumps({"error": {"message": said}}), "provider_name": "Acme"}
    return error(status, "Provider returned error", code=status, metadata=metadata)


def broken(**fields):
    return 200, {"choices": [{"message": {"content": "It is"}, **fields}]}, {}


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503, 529])
def test_a_passing_fault_is_tried_again_and_counts_once(provider, pauses, status):
    provider.says(failure(status, "Later.", {"retry-after": "30"}), failure(status, "Busy."), "Hi.")
    with Trace() as trace:
        assert connect(max_calls=1)(messages=HI).choices[0].message.content == "Hi."
    assert (pauses[0], len(pauses), len(trace.model_calls)) == (30, 2, 1)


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
    "broken off": (broken(finish_reason="error"), openai.InternalServerError, "broke off, with finish_reason error"),
    "out of capacity": (broken(finish_reason="insufficient_system_resource"), openai.InternalServerError, "insufficient_system"),
    "an error in the choice": (broken(finish_reason="stop", error={"code": 429, "message": "Rate limited"}), openai.RateLimitError, "rate limit"),
    "a limit for a day": (failure(429, "Rate limit reached on requests per day (RPD)."), openai.RateLimitError, "for a day"),
    "a provider's cause": (routed(400, "The maximum context length is 8192 tokens."), openai.BadRequestError, "outgrown the context"),
    "no provider takes tools": (failure(404, "No endpoints found that support tool use."), openai.NotFoundError, "takes no tool calls"),
    "Ollama lacks the model": (failure(404, "model 'tiny' not found"), openai.NotFoundError, "set LLM_MODEL"),
    "Gemini lacks the model": (failure(404, "models/tiny is not found for API version v1beta"), openai.NotFoundError, "set LLM_MODEL"),
    "Anthropic lacks the model": (failure(404, "model: tiny"), openai.NotFoundError, "set LLM_MODEL"),
    "a full context as 500": (failure(500, "Context size has been exceeded."), openai.InternalServerError, "outgrown the context"),
    "LM Studio without /v1": ((200, {"error": "Unexpected endpoint or method. (POST /chat/completions)"}, {}), openai.InternalServerError, "check LLM_BASE_URL"),
    "a redirect": ((301, "", {"location": "/elsewhere"}), openai.APIStatusError, "check LLM_BASE_URL"),
    "a reply without an end": (lambda _: (200, itertools.repeat(" " * 2**20), {}), openai.APIConnectionError, "more than 20 MB"),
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
    assert kind is not openai.APITimeoutError or len(provider.seen) == 1


# For each: the reply, what the error holds, and what it must not claim.
DECOYS = {
    "billing, in a limit for a minute": (failure(429, "Rate limit reached on tokens per minute (TPM). Upgrade under settings/billing."), "wait a minute", "credit"),
    "Gemini's limit for a minute": ((429, [{"error": {"message": "You exceeded your current quota, please check your plan and billing details.", "details": [{"quotaId": "RequestsPerMinute"}]}}], {}), "wait a minute", "credit"),
    "a request that no wait helps": (failure(429, "Request too large on tokens per min (TPM): Limit 6000, Requested 9000."), "a smaller one", "wait"),
    "an overload as 429": (failure(429, "The engine is overloaded."), "engine is overloaded", "you are over"),
    "the provider's own key": (routed(401, "Invalid API key"), 'Acme, behind .* "Provider returned error: Invalid API key"', "LLM_API_KEY"),
    "the provider's own credit": (routed(402, "Insufficient balance"), "Acme.*Insufficient balance", "Your account"),
    "the provider's rule": (routed(400, "object schema missing properties"), "missing properties", "LLM_EXTRA"),
    "moderation": (error(403, "Your input was flagged", metadata={"reasons": ["violence"]}), "violence", "key"),
    "a data policy as 404": (failure(404, "No endpoints found matching your data policy."), "data policy", "LLM_BASE_URL"),
    "an address that is barred": (failure(401, "Your IP is not on the allowlist."), "allowlist", "LLM_API_KEY"),
    "some credit is left": (failure(402, "This request requires more credits, or fewer max_tokens."), "fewer max_tokens", "no credit"),
    "a file that the model lacks": (failure(500, "model runner: libcuda.so not found"), "libcuda", "LLM_MODEL"),
    "memory for a context": (failure(500, "cannot allocate memory for context size 32768"), "allocate", "outgrown"),
    "one kind of tool call": (failure(400, "This model does not support parallel tool calls."), "parallel", "takes no tool"),
    "a key's rights": (failure(401, "Missing scopes for the restricted API key sk-made...6789."), "Missing scopes", "6789"),
    "a long wait": (failure(429, "Token rate limit exceeded. Retry after 86400 seconds."), "86400 seconds", "a minute"),
    "a limit of nothing": (failure(429, "Quota exceeded for requests per day, limit: 0"), "limit: 0", "later"),
    "somebody else's limit": (routed(429, "tiny is temporarily rate-limited upstream"), "rate limit.*upstream", "you are over"),
    "a model that is there": (error(404, "Your organization must be verified.", code="model_not_found"), "verified", "LLM_MODEL"),
    "a status that was never sent": (failure(200, "It broke."), "sent an error", "failed with"),
    "both ends of a key": (failure(403, "No access for sk-made****6789."), "No access", "6789"),
    "JSON that is no reply": ((200, {"base_resp": {"status_msg": "login fail"}}, {}), "login fail", "LLM_BASE_URL"),
}  # fmt: skip


@pytest.mark.parametrize("name", DECOYS)
def test_a_cause_is_named_only_if_the_reply_shows_it(provider, name):
    reply, says, never = DECOYS[name]
    provider.says(reply)
    with pytest.raises(openai.APIError, match=says) as raised:
        connect()(messages=HI)
    assert never not in str(raised.value)


def test_a_key_in_the_address_is_masked_too(provider, monkeypatch):
    monkeypatch.setenv("LLM_BASE_URL", f"{provider.url}?key=in-the-query-123")
    provider.says(failure(404, "Invalid URL (POST /v1/chat/completions?key=in-the-query-123)"))
    with pytest.raises(openai.NotFoundError, match=r"key=\[hidden key\]"):
        connect()(messages=HI)


def test_a_refusal_from_behind_a_gateway_is_learned_from(provider):
    provider.says(
        lambda request: routed(400, "Unsupported parameter: 'stop'") if "stop" in request else "a;b"
    )
    assert connect()(messages=HI, stop=[";"]).choices[0].message.content == "a"


@pytest.fixture
def far(provider, monkeypatch):
    """The provider, taken for one on another machine, and no proxy yet."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(settings.Settings, "is_local", False)
    return provider


@pytest.mark.parametrize(
    ("scheme", "says"), [("socks", "SOCKS proxy in ALL_PROXY"), ("ftp", "check ALL_PROXY")]
)
def test_a_proxy_that_cannot_be_used_is_named(far, monkeypatch, scheme, says):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:secret@127.0.0.1:{far.server_port}")
    with pytest.raises(openai.APIConnectionError, match=says) as raised:
        connect()(messages=HI)
    assert "secret" not in "".join(traceback.format_exception(raised.value))
    assert raised.value._render_traceback_() == [str(raised.value)]


def test_a_proxy_that_is_down_is_named(far, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(openai.APIConnectionError, match="the proxy in HTTP_PROXY"):
            connect()(messages=HI)


def test_a_server_on_this_machine_is_reached_without_the_proxy(provider, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks://127.0.0.1:{provider.server_port}")
    assert connect()(messages=HI).choices[0].message.content == "Hello."


def test_an_address_where_nothing_listens(provider, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("LLM_BASE_URL", f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(openai.APIConnectionError, match=r"Nothing answers at http://127"):
            connect()(messages=HI)
