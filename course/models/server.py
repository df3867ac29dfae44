"""A strict chat-completions server that lives inside the process and opens no port."""

import functools
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import httpx2
from openai import APIError, OpenAI

from course.kit.types import Chat
from course.models.rules import Refusal, enforce, stop_sequences
from course.runs.sdk import OWN_HOST
from course.runs.tokens import estimate_tokens
from course.runs.trace import Histories, ModelCall, record
from course.support.json_data import Json

OnStop: TypeAlias = Literal["honour", "ignore", "refuse"]


@dataclass(frozen=True)
class HttpFailure:
    """An HTTP error that the server gives in place of a reply."""

    status: int
    message: str


class ScriptEnded(BaseException):
    """The model was called once too often. Not an `Exception`, so no retry loop can hide it."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a dozen frames of the SDK.
        advice = "Make the scripted model anew, give it more replies, or see why the loop went on."
        return [f"ScriptEnded: {self}.", advice]


class CapReached(BaseException):
    """A live chat has used its calls or tokens. Not an `Exception`, so no retry loop hides it."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


_ENDINGS: dict[type, str] = {ScriptEnded: "script_ended", CapReached: "cap"}
Model: TypeAlias = Callable[[Json], Json | HttpFailure]


class Server:
    """Checks each request, asks `model` for an assistant message, and records both.

    The message may also hold a `finish_reason`, and under `usage` the tokens read and written.
    """

    def __init__(self, model: Model, on_stop: OnStop, scripted: bool = True) -> None:
        self._scripted = scripted
        self._model = model
        self._on_stop = on_stop
        self._histories = Histories()

    def chat(self, name: str) -> Chat:
        """The SDK's `create`, bound to this server."""
        client = OpenAI(
            api_key="no key is needed",
            base_url=f"http://{OWN_HOST}/v1",
            http_client=httpx2.Client(transport=httpx2.MockTransport(self._handle)),
            # The SDK's retries would use up a script and sleep between tries.
            max_retries=0,
        )
        return functools.partial(client.chat.completions.create, model=name)

    def _handle(self, http: httpx2.Request) -> httpx2.Response:
        request: Json = json.loads(http.content)
        try:
            enforce(request)
            if self._on_stop == "refuse" and stop_sequences(request):
                raise Refusal("stop_refused", "this model does not support the parameter stop")
            self._histories.share(request)
            reply = self._model(request)
        except Refusal as refusal:
            return self._fail(request, HttpFailure(400, str(refusal)), refusal.code)
        except (ScriptEnded, CapReached, APIError) as error:
            code = _ENDINGS.get(type(error), "http")
            record(ModelCall(request, error=str(error), code=code, scripted=self._scripted))
            raise
        if isinstance(reply, HttpFailure):
            return self._fail(request, reply, "http")
        return self._complete(request, dict(reply))

    def _complete(self, request: Json, message: Json) -> httpx2.Response:
        usual = "tool_calls" if message.get("tool_calls") else "stop"
        finish_reason = message.pop("finish_reason", None) or usual
        if self._on_stop == "honour" and isinstance(text := message.get("content"), str):
            cuts = [text.index(stop) for stop in stop_sequences(request) if stop and stop in text]
            message["content"] = text[: min(cuts, default=len(text))]
        sent = [request["messages"], request.get("tools")]
        read, wrote = message.pop("usage", None) or map(estimate_tokens, (sent, message))
        record(ModelCall(request, message, None, None, finish_reason, read, wrote, self._scripted))

        head = {"id": "chatcmpl-scripted", "created": 0, "model": request.get("model")}
        usage = {"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote}
        if not request.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": finish_reason}
            body = {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
            return _json_response(200, body)
        chunks: list[Json] = [{"choices": [{"index": 0, "delta": d}]} for d in _deltas(message)]
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]})
        if (request.get("stream_options") or {}).get("include_usage"):
            chunks.append({"choices": [], "usage": usage})
        lines = [json.dumps({**head, "object": "chat.completion.chunk", **c}) for c in chunks]
        stream = "".join(f"data: {line}\n\n" for line in [*lines, "[DONE]"])
        return httpx2.Response(200, text=stream, headers={"content-type": "text/event-stream"})

    def _fail(self, request: Json, failure: HttpFailure, code: str) -> httpx2.Response:
        error = f"{failure.status}: {failure.message}"
        record(ModelCall(request, error=error, code=code, scripted=self._scripted))
        return _json_response(failure.status, {"error": {"message": failure.message, "code": code}})


def _json_response(status: int, body: Json) -> httpx2.Response:
    # Escaped to ASCII, so that half a surrogate pair crosses the wire as it does from real servers.
    headers = {"content-type": "application/json"}
    return httpx2.Response(status, text=json.dumps(body), headers=headers)


def _deltas(message: Json) -> Iterator[Json]:
    yield {"role": "assistant"}
    for key in ("reasoning_content", "content"):
        yield from ({key: word} for word in re.findall(r"\S+\s*|\s+", message.get(key) or ""))
    for index, call in enumerate(message.get("tool_calls") or []):
        function = call["function"]
        yield {"tool_calls": [{**call, "index": index, "function": {**function, "arguments": ""}}]}
        yield {"tool_calls": [{"index": index, "function": {"arguments": function["arguments"]}}]}
