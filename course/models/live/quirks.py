"""What one provider needs, and another refuses, so that a chapter's code need not know."""

import json
import re
import secrets
from typing import Any

from course.kit.replies.text import as_text
from course.runs.trace import message_text
from course.support.json_data import Json

# The longest reply, unless a request or LLM_EXTRA says otherwise. A model can ramble for ever.
REPLY_TOKENS = 4096
_DISPENSABLE = ("stop", "temperature", "top_p", "parallel_tool_calls", "max_completion_tokens")
_THOUGHTS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")


class Quirks:
    """Learns, over one chat, how its server wants to be asked."""

    def __init__(self, extra: Json) -> None:
        self._extra = extra
        # The parameters and the fields of messages that the server has refused.
        self.refused: set[str] = set()
        self._needs_no_effort = False
        # By a call's id: the thoughts that came on its message, and those on the call itself.
        self._thoughts: dict[str, tuple[Json, Json]] = {}

    def outgoing(self, request: Json) -> Json:
        """The request as this server wants it. The course's own server does the streaming."""
        body = _present(self._extra | _present(request) | {"stream": None, "stream_options": None})
        if not {"max_tokens", "max_completion_tokens"} & (body.keys() | self._extra.keys()):
            body["max_tokens"] = REPLY_TOKENS
        if "max_tokens" in self.refused and "max_tokens" in body:
            body.setdefault("max_completion_tokens", body["max_tokens"])
        if self._needs_no_effort and "tools" in body:
            body["reasoning_effort"] = "none"
        body["messages"] = [self._with_thoughts(message) for message in request["messages"]]
        return {name: value for name, value in body.items() if name not in self.refused}

    def learn(self, sent: Json, said: str) -> bool:
        """Whether a refusal names something that the next try can do without."""
        words = set(re.findall(r"\w+", said))
        if "reasoning_effort" in words and "tools" in sent and not self._needs_no_effort:
            self._needs_no_effort = True
            return True
        in_messages = {name for message in sent["messages"] for name in message}
        suspects = {*_DISPENSABLE, "max_tokens"} & sent.keys() | {*_THOUGHTS} & in_messages
        named = (suspects & words) - self.refused
        self.refused |= named
        return bool(named)

    def incoming(self, message: Json) -> Json:
        """A reply in the form that the protocol promises."""
        thoughts = _present({name: message.get(name) for name in _THOUGHTS})
        content = None if message.get("content") is None else message_text(message)
        reply = {"role": "assistant", "content": content or message.get("refusal") or content}
        reply |= thoughts
        if isinstance(thoughts.get("reasoning"), str):
            reply.setdefault("reasoning_content", reply.pop("reasoning"))
        if calls := [self._call(one, thoughts) for one in message.get("tool_calls") or []]:
            reply["tool_calls"] = calls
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

    def _with_thoughts(self, message: Json) -> Json:
        """DeepSeek and Gemini refuse a history whose calls have lost what came with them."""
        message, calls = _present(message), []
        for call in message.get("tool_calls") or []:
            on_message, on_call = self._thoughts.get(call["id"], ({}, {}))
            message = on_message | {"content": None} | message
            calls.append(on_call | _present(call))
        message |= {"tool_calls": calls} if calls else {}
        return {name: value for name, value in message.items() if name not in self.refused}


def _present(values: dict[str, Any]) -> Json:
    return {name: value for name, value in values.items() if value is not None}
