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
from course.runs.replies import from_deltas
from course.support.json_data import Json, dig
from course.support.text import decoded

T = TypeVar("T")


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
            stream = post(cast_to=object, stream=True, stream_cls=openai.Stream[object])
            response = stream.response
            # Some servers ignore `stream`, and some do not say what they send.
            is_marked = "event-stream" in response.headers.get("content-type", "")
            if is_marked or response.read().lstrip().startswith((b"data:", b":")):
                return Chunks(self._settings, stream)
        else:
            response = post(cast_to=httpx2.Response)
        answer = _json_or_text(response)
        return complaint_in_reply(answer) or answer


class Chunks:
    """A reply that is streamed. To iterate gives its texts, piece by piece."""

    def __init__(self, settings: Settings, stream: openai.Stream[object]) -> None:
        self._settings, self._stream = settings, stream
        self._deltas: list[Json] = []
        self._ending: object = None
        self._usage: object = None

    def __iter__(self) -> Iterator[Json]:
        while (delta := _attempt(self._settings, self._next)) is not None:
            if isinstance(delta, Complaint):
                raise failures.refusal(self._settings, delta)
            self._deltas.append(delta)
            yield from_deltas([delta])

    def _next(self) -> Json | Complaint | None:
        chunk = next(self._stream, None)
        if chunk is None:
            # The SDK stops reading at the mark that ends a stream, and is silent if there is none.
            if not self._ending and self._stream.response.extensions["body"].ran_out:
                raise httpx2.ReadError("the stream ended before the reply did")
            return None
        self._usage = dig(chunk, "usage") or self._usage
        choices = dig(chunk, "choices")
        listed = choices if isinstance(choices, list) else []
        choice = next((one for one in listed if not dig(one, "index")), None)
        self._ending = dig(choice, "finish_reason") or self._ending
        delta = dig(choice, "delta")
        return complaint_in_reply(chunk) or (delta if isinstance(delta, dict) else {})

    def end(self) -> Json:
        """Close the stream, and give what came of it as one response."""
        self._stream.close()
        choice = {"message": from_deltas(self._deltas), "finish_reason": self._ending}
        return {"choices": [choice], "usage": self._usage}


def _attempt(settings: Settings, action: Callable[[], T]) -> T | Complaint:
    try:
        return action()
    except openai.APIStatusError as cause:
        return complaint_in(_json_or_text(cause.response), cause.status_code)
    except (openai.APIConnectionError, httpx2.HTTPError, httpx2.InvalidURL, ValueError) as cause:
        error = failures.lost(settings, cause)
    except openai.APIError as cause:
        # An error among a stream's events.
        return complaint_in_reply({"error": cause.body}) or Complaint(502, cause.message)
    # Outside the handler, so that the error does not lead back to the request with the key.
    raise error


def _json_or_text(response: httpx2.Response) -> Any:
    text = decoded(response.content, "replace")
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return text
