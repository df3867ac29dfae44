"""A reply as a stream of events, as the course's server sends it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import httpx2

from course.runs.keys import known_keys, without_keys
from course.runs.trace import ModelCall
from course.support.json_data import Json

TEXTS = ("reasoning_content", "content")


@dataclass(frozen=True)
class Arriving:
    """A reply that is still being written.

    Each of its `pieces` has more of the `TEXTS`. `end` stops it, and gives the message so far.
    """

    pieces: Iterator[Json]
    end: Callable[[], Json]


def head(request: Json, kind: str) -> Json:
    """What a response and each of its chunks begin with."""
    return {"id": "chatcmpl-scripted", "created": 0, "model": request.get("model"), "object": kind}


def usage(call: ModelCall) -> Json:
    """A call's tokens, as a response gives them."""
    read, wrote = call.prompt_tokens, call.completion_tokens
    return {"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote}


def before(text: str, stops: list[str]) -> str:
    """The text up to the first of the stop sequences."""
    return text[: min((text.index(stop) for stop in stops if stop in text), default=len(text))]


def words(message: Json) -> Iterator[Json]:
    """A whole message's texts, as pieces."""
    for key in TEXTS:
        yield from ({key: word} for word in re.findall(r"\S+\s*|\s+", message.get(key) or ""))


def screened(pieces: Iterable[Json], stops: list[str]) -> Iterator[Json]:
    """The pieces, without any key, and without the content from a stop sequence on.

    Either can be split over two pieces, so what may be the start of one waits for the next.
    """
    held, ends = dict.fromkeys(TEXTS, ""), {"reasoning_content": [], "content": stops}
    starts = {
        key: [mark[:n] for mark in [*marks, *known_keys()] for n in range(len(mark))]
        for key, marks in ends.items()
    }
    for piece in pieces:
        for key in [key for key in held if piece.get(key)]:
            text = without_keys(held[key] + piece[key])
            if (ready := before(text, ends[key])) != text:
                del held[key]
            else:
                held[key] = max(filter(text.endswith, starts[key]), key=len, default="")
                ready = text.removesuffix(held[key])
            if ready:
                yield {key: ready}
    yield from ({key: text} for key, text in held.items() if text)


def response(
    request: Json, pieces: Iterable[Json], settle: Callable[[], ModelCall]
) -> httpx2.Response:
    """The pieces as they come, and then the rest of the call that `settle` gives."""
    stream = _Events(request, pieces, settle)
    return httpx2.Response(200, stream=stream, headers={"content-type": "text/event-stream"})


@dataclass
class _Events(httpx2.SyncByteStream):
    request: Json
    pieces: Iterable[Json]
    settle: Callable[[], ModelCall]

    def __iter__(self) -> Iterator[bytes]:
        first = head(self.request, "chat.completion.chunk")
        for chunk in self._chunks():
            yield f"data: {json.dumps(first | chunk)}\n\n".encode()
        yield b"data: [DONE]\n\n"

    def close(self) -> None:
        self.settle()

    def _chunks(self) -> Iterator[Json]:
        def chunk(delta: Json, **more: object) -> Json:
            return {"choices": [{"index": 0, "delta": delta, **more}]}

        yield chunk({"role": "assistant"})
        yield from map(chunk, self.pieces)
        call = self.settle()
        for index, asked in enumerate(call.tool_calls):
            function = asked["function"]
            first = {**asked, "index": index, "function": {**function, "arguments": ""}}
            rest = {"index": index, "function": {"arguments": function["arguments"]}}
            yield from (chunk({"tool_calls": [part]}) for part in (first, rest))
        yield chunk({}, finish_reason=call.finish_reason)
        if (self.request.get("stream_options") or {}).get("include_usage"):
            yield {"choices": [], "usage": usage(call)}
