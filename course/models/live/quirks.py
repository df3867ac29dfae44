"""What one provider needs, and another refuses, so that a chapter's code need not know."""

import json
import re
import secrets
from typing import Any

from course.kit.replies.text import as_text
from course.models.live.complaints import NO_STATUS, Complaint
from course.runs.keys import without_keys
from course.runs.trace import message_text
from course.support.json_data import Json

# The longest reply, unless a request or LLM_EXTRA says otherwise. A model can ramble for ever.
REPLY_TOKENS = 4096
_LIMITS = ("max_tokens", "max_completion_tokens")
_DISPENSABLE = (
    *("stop", "temperature", "top_p", "seed", "parallel_tool_calls", "stream", "stream_options"),
    *_LIMITS,
)
_THOUGHTS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
_TOO_MUCH = (
    r"context.(length|size|window)|max_model_len|max_new_tokens|request too large"
    r"|max.\w*tokens.{0,60}(too large|exceed|less than|at most|range|[<>])"
)
_WANTS_REASONING = (
    r"reasoning_content.{0,80}(passed back|is missing|required)|missing.{0,9}reasoning_c"
)


class Quirks:
    """Learns, over one chat, how its server wants to be asked."""

    def __init__(self, extra: Json) -> None:
        self._extra = extra
        # The parameters and the fields of messages that the server has refused.
        self.refused: set[str] = set()
        # What it has asked for: "no effort", "no limit" or "all reasoning".
        self._wants: set[str] = set()
        # By a call's id: the thoughts that came on its message, and those on the call itself.
        self._thoughts: dict[str, tuple[Json, Json]] = {}
        # The thoughts of each reply without calls: by its text, and then by its place in a history.
        self._behind: dict[str, dict[int, Json]] = {}

    def outgoing(self, request: Json) -> Json:
        """The request as this server wants it."""
        body = _present(self._extra | _present(request) | {"stream_options": None})
        if body.pop("stream", None) and "stream" not in self.refused:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if not self._is_limited(request) and "no limit" not in self._wants:
            body["max_tokens"] = REPLY_TOKENS
        if "max_tokens" in self.refused and "max_tokens" in body:
            body.setdefault("max_completion_tokens", body["max_tokens"])
        if "no effort" in self._wants and "tools" in body:
            body["reasoning_effort"] = "none"
        body["messages"] = [
            self._with_thoughts(message, place, "tools" in body)
            for place, message in enumerate(request["messages"])
        ]
        return {name: value for name, value in body.items() if name not in self.refused}

    def learn(self, request: Json, sent: Json, complaint: Complaint) -> bool:
        """Whether a complaint shows how the next try could go better. `sent` was the last."""
        words = set(re.findall(r"\w+", complaint.words))
        if complaint.status not in (NO_STATUS, 400, 413, 422):
            # llama.cpp has refused to stream with tools under the status 500.
            if complaint.status == 500 and "stream" in words and "stream" in sent:
                self.refused.add("stream")
        elif complaint.says(_TOO_MUCH):
            # A small context has no room for our own limit, and is itself one. The caller's stays.
            if not self._is_limited(request):
                self._wants.add("no limit")
        elif complaint.says(_WANTS_REASONING):
            self._wants.add("all reasoning")
        elif "reasoning_effort" in words and "tools" in sent and "no effort" not in self._wants:
            self._wants.add("no effort")
        else:
            in_messages = {name for message in sent["messages"] for name in message}
            self.refused |= words & ({*_DISPENSABLE} & sent.keys() | {*_THOUGHTS} & in_messages)
        return self.outgoing(request) != sent

    def _is_limited(self, request: Json) -> bool:
        return any(request.get(name) is not None or name in self._extra for name in _LIMITS)

    def incoming(self, message: Json, request: Json) -> Json:
        """The reply to a request, in the form that the protocol promises."""
        thoughts = _present({name: message.get(name) for name in _THOUGHTS})
        content = None if message.get("content") is None else message_text(message)
        reply = {"role": "assistant", "content": content or message.get("refusal") or content}
        reply |= thoughts
        if isinstance(thoughts.get("reasoning"), str):
            reply.setdefault("reasoning_content", reply.pop("reasoning"))
        if calls := [self._call(one, thoughts) for one in message.get("tool_calls") or []]:
            reply["tool_calls"] = calls
        else:
            said = without_keys(message_text(reply)).strip()
            self._behind.setdefault(said, {})[len(request["messages"])] = thoughts
        return reply

    def _call(self, call: Json, thoughts: Json) -> Json:
        name = call.get("id")
        if not isinstance(name, str) or not name or name in self._thoughts:
            # Nine letters and digits, which is the only form that Mistral takes.
            name = secrets.token_hex(5)[:9]
        own = _present({"extra_content": call.get("extra_content")})
        self._thoughts[name] = thoughts, own
        function = call["function"]
        arguments = "{}" if function.get("arguments") is None else function["arguments"]
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        function = {"name": as_text(function.get("name") or ""), "arguments": text}
        return {"id": name, "type": "function", "function": function, **own}

    def _with_thoughts(self, message: Json, place: int, has_tools: bool) -> Json:
        """DeepSeek and Gemini, with tools, refuse replies that have lost their thoughts."""
        message, calls = _present(message), []
        for call in message.get("tool_calls") or []:
            on_message, on_call = self._thoughts.get(call["id"], ({}, {}))
            message = on_message | {"content": None} | message
            calls.append(on_call | _present(call))
        message |= {"tool_calls": calls} if calls else {}
        wants_all = "all reasoning" in self._wants
        if message["role"] == "assistant" and (has_tools or wants_all):
            if not calls and (found := self._behind.get(message_text(message).strip())):
                message = found.get(place, [*found.values()][-1]) | message
            # A reply that you wrote yourself, or another model did, has none to put back.
            message = ({"reasoning_content": ""} if wants_all else {}) | message
        return {name: value for name, value in message.items() if name not in self.refused}


def _present(values: dict[str, Any]) -> Json:
    return {name: value for name, value in values.items() if value is not None}
