"""Each way in which a live call fails, as the SDK's own error with one sentence on what to do."""

import re
from typing import TypeVar

import httpx2
import openai

from course.models.live.settings import Settings
from course.runs.keys import MASK, without_keys

E = TypeVar("E", bound=BaseException)
MAX_QUOTE = 200

_KINDS: dict[int, type[openai.APIStatusError]] = {
    400: openai.BadRequestError,
    401: openai.AuthenticationError,
    403: openai.PermissionDeniedError,
    404: openai.NotFoundError,
    422: openai.UnprocessableEntityError,
    429: openai.RateLimitError,
}
# What a server's words mean, whatever status it sends them with.
_BAD_KEY = re.compile(r"api.?key.{0,20}(invalid|not valid)|(invalid|incorrect).{0,10}api.?key")
_NO_MODEL = re.compile(r"model.{0,120}(not.found|not.exist)|(unknown|invalid|no such).model")
_NO_CREDIT = re.compile(r"insufficient.(quota|balance)|billing")
_TOO_LONG = re.compile(r"context.(length|size|window)|too many tokens")
NO_TOOLS = re.compile(r"tool.choice.{0,40}requires|not support.{0,20}(tool|function)|--jinja")


def refusal(settings: Settings, status: int, said: str) -> openai.APIStatusError:
    """The error for an answer with this status, and these words of the server's."""
    response = httpx2.Response(status, request=_request(settings))
    kind = _KINDS.get(
        status, openai.InternalServerError if status >= 500 else openai.APIStatusError
    )
    sentence = _advice(settings, status, said)
    return _brief(kind(sentence, response=response, body={"message": sentence}))


def no_answer(settings: Settings, cause: Exception | None) -> openai.APIConnectionError:
    """The error for a request that got no usable answer. Without a cause, it was not a reply."""
    where, request = settings.address, _request(settings)
    error: openai.APIConnectionError
    if isinstance(cause, httpx2.TimeoutException) and not isinstance(cause, httpx2.ConnectTimeout):
        error = openai.APITimeoutError(request)
        error.message = (
            f"The model gave no reply within {settings.seconds:g} seconds: try again, raise "
            "LLM_TIMEOUT, or use a faster model."
        )
        error.args = (error.message,)
        return _brief(error)
    if cause is None:
        sentence = (
            f"What {where} sent is no chat reply: check LLM_BASE_URL, which often ends in /v1."
        )
    elif re.search("SSL|TLS|certificate", str(cause)):
        sentence = (
            f"No secure connection to {where} could be made: check http or https in LLM_BASE_URL."
        )
    else:
        sentence = (
            f"Nothing answers at {where}: check LLM_BASE_URL, and that the server is running."
        )
    return _brief(openai.APIConnectionError(message=without_keys(sentence), request=request))


def _advice(settings: Settings, status: int, said: str) -> str:
    words, where, model = said.lower(), settings.address, settings.model
    if status == 401 or _BAD_KEY.search(words):
        # The server's own words are left out, because they often hold a part of the key.
        fault = "refused the key" if settings.key else "wants a key"
        advice = f"{where} {fault}: set LLM_API_KEY to a key from that provider."
    elif status == 402 or _NO_CREDIT.search(words):
        advice = f"Your account at {where} has no credit left: add some, or use another provider."
    elif status == 429:
        advice = f"{where} says that you are over its rate limit: wait a minute, and try again."
    elif NO_TOOLS.search(words):
        advice = (
            f"{model} takes no tool calls on this server: start the server with them switched on, "
            "or choose another model."
        )
    elif _NO_MODEL.search(words):
        advice = f"{where} has no model called {model}: set LLM_MODEL to one that it lists."
    elif _TOO_LONG.search(words):
        advice = (
            f"The history has outgrown the context of {model}: allow fewer steps, or give the "
            "server a larger context."
        )
    elif status in (404, 405) or status < 400:
        advice = f"There is no chat API at {where}: check LLM_BASE_URL, which often ends in /v1."
    else:
        said = said.replace(settings.key, MASK) if settings.key else said
        quote = "".join(filter(str.isprintable, " ".join(without_keys(said).split())))[:MAX_QUOTE]
        todo = "try again later" if status >= 500 else "check your key's rights, and LLM_EXTRA"
        advice = f'{where} failed with {status}, "{quote}": {todo}.'
    return without_keys(advice)


def _request(settings: Settings) -> httpx2.Request:
    """A stand-in for the real request, whose headers hold the key."""
    return httpx2.Request("POST", f"{settings.address}/chat/completions")


def _brief(error: E) -> E:
    """IPython shows the sentence alone, in place of a dozen frames of the SDK."""
    vars(error)["_render_traceback_"] = lambda: [str(error)]
    return error
