"""Asks the live server through the SDK, and reads its answer, whole or as a stream."""

import json
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, TypeVar

import httpx2
import openai

from course.models.live import failures
from course.models.live.client import open_client
from course.models.live.complaints import Complaint, complaint_in, complaint_in_reply
from course.models.live.quirks import Quirks
from course.models.live.settings import Settings
from course.runs.replies import event_fields, from_deltas
from course.support.json_data import Json, dig
from course.support.text import decoded

T = TypeVar("T")
DONE = "[DONE]"


class Upstream:
    """One live server. Every failure comes out as an error from `failures`."""

    def __init__(self, settings: Settings, quirks: Quirks) -> None:
        self._settings, self._quirks = settings, quirks

    def ask(self, request: Json) -> Any:
        """The server's response, or its `Chunks`. It is asked again if a refusal shows how."""
        while True:
            sent = self._quirks.outgoing(request)
            answer = _attempt(self._settings, partial(self._send, self._client, sent))
            if not isinstance(answer, Complaint):
                return answer
            if not self._quirks.learn(request, sent, answer):
                raise failures.refusal(self._settings, answer)

    @cached_property
    def _client(self) -> openai.OpenAI:
        try:
            return open_client(self._settings)
        except (ValueError, ImportError, OSError, httpx2.InvalidURL) as cause:
            error = failures.no_client(self._settings, cause)
        raise error

    def _send(self, client: openai.OpenAI, body: Json) -> Any:
        post = partial(client.post, "/chat/completions", body=body)
        if body.get("stream"):
            response = post(cast_to=object, stream=True, stream_cls=openai.Stream[object]).response
            # Some servers ignore `stream`, and some do not say what they send.
            is_marked = "event-stream" in response.headers.get("content-type", "")
            if is_marked or response.read().lstrip().startswith((b"data:", b":")):
                chunks = Chunks(self._settings, response)
                return chunks.begin() or chunks
        else:
            response = post(cast_to=httpx2.Response)
        answer = _json_or_text(response.content)
        return complaint_in_reply(answer) or answer


class Chunks:
    """A reply that is streamed. To iterate gives its texts, piece by piece."""

    def __init__(self, settings: Settings, response: httpx2.Response) -> None:
        self._settings, self._response = settings, response
        self._events = _events(response)
        self._deltas: list[Json] = []
        self._ending: object = None
        self._usage: object = None
        self._is_over = False

    def begin(self) -> Complaint | None:
        """Wait for the first piece. Some servers refuse a request only there."""
        return self._read()

    def __iter__(self) -> Iterator[Json]:
        while not self._is_over:
            yield from_deltas(self._deltas[-1:])
            if complaint := _attempt(self._settings, self._read):
                raise failures.refusal(self._settings, complaint)

    def _read(self) -> Complaint | None:
        """Read up to the next piece, or to the end."""
        for event in self._events:
            if complaint := complaint_in_reply(event):
                self._response.close()
                return complaint
            if event == DONE and self._deltas:
                self._ending = self._ending or ""
                break
            self._usage = dig(event, "usage") or self._usage
            choices = dig(event, "choices")
            for choice in choices if isinstance(choices, list) else []:
                if not dig(choice, "index"):
                    self._ending = dig(choice, "finish_reason") or self._ending
                    delta = dig(choice, "delta")
                    self._deltas.append(delta if isinstance(delta, dict) else {})
                    return None
        if self._ending is None:
            raise httpx2.ReadError("the stream ended before the reply did")
        self._is_over = True
        return None

    def end(self) -> Json:
        """Close the stream, and give what came of it as one response."""
        self._response.close()
        choice = {"message": from_deltas(self._deltas), "finish_reason": self._ending}
        return {"choices": [choice], "usage": self._usage}


def _events(response: httpx2.Response) -> Iterator[Any]:
    """What each event holds.

    The SDK's own reader hides whether a stream was ended or cut, and skips llama.cpp's errors.
    """
    for name, value in event_fields(response.iter_bytes()):
        if name == b"error":
            yield {"error": _json_or_text(value)}
        elif name == b"data":
            held = _json_or_text(value)
            if isinstance(held, str) and held != DONE:
                raise httpx2.ReadError(f"an event is no JSON: {held}")
            yield held


def _attempt(settings: Settings, action: Callable[[], T]) -> T | Complaint:
    try:
        return action()
    except openai.APIStatusError as cause:
        return complaint_in(_json_or_text(cause.response.content), cause.status_code)
    except (openai.APIConnectionError, httpx2.HTTPError, httpx2.InvalidURL, ValueError) as cause:
        error = failures.lost(settings, cause)
    # Outside the handler, so that the error does not lead back to the request with the key.
    raise error


def _json_or_text(data: bytes) -> Any:
    text = decoded(data, "replace")
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return text
