"""Messages as other programs and other APIs write them, in the form of Chat Completions."""

from collections.abc import Iterable, Iterator
from typing import Any

from course.kit.replies.text import as_text
from course.support.json_data import Json, dig

_ROLES = {"human": "user", "ai": "assistant", "gpt": "assistant", "model": "assistant"}
_ROLES |= {"bot": "assistant", "function": "tool", "ipython": "tool"}
_ROLES |= {role: role for role in ("system", "developer", "user", "assistant", "tool")}
# The Responses API lists these beside its messages, and other APIs put them inside.
_CALLS = ("function_call", "tool_use", "tool-call", "functionCall", "toolUse")
_RESULTS = ("function_call_output", "tool_result", "tool-result", "functionResponse", "toolResult")
_IDS = ("tool_call_id", "tool_use_id", "call_id", "toolUseId", "toolCallId")
_THOUGHTS = ("reasoning", "thinking")


def is_message(item: object) -> bool:
    """Whether `plain_messages` can read this."""
    return bool(_role(item)) or dig(item, "type") in (*_CALLS, *_RESULTS, *_THOUGHTS)


def plain_messages(items: Iterable[Json]) -> list[Json]:
    """The messages. A result that was marked as an error has `is_error`."""
    messages: list[Json] = []
    for item in items:
        for message in _read(item):
            last = messages[-1] if messages else {}
            is_piece = not _role(item) or not (last.get("content") or last.get("tool_calls"))
            if is_piece and last.get("role") == message["role"] == "assistant":
                messages[-1] = joined([last, message])
            else:
                messages.append(message)
    return messages


def joined(pieces: list[Json]) -> Json:
    """One assistant message with the text, the reasoning and the calls of all these."""
    texts = {
        key: "\n".join(piece[key] for piece in pieces if piece.get(key))
        for key in ("content", "reasoning_content")
    }
    calls = [call for piece in pieces for call in piece.get("tool_calls", [])]
    held = {key: value for key, value in (texts | {"tool_calls": calls}).items() if value}
    return {"role": "assistant", "content": None} | held


def _role(item: object) -> str:
    said = dig(item, "role") or dig(item, "from") or dig(item, "type")
    return _ROLES.get(str(said).strip().lower(), "")


def _read(item: Json) -> Iterator[Json]:
    role = _role(item)
    # LangChain keeps all but the role one level down.
    fields = item["data"] if isinstance(item.get("data"), dict) else item
    content = _first(fields, "content", "parts", "value", "text") or dig(fields, "refusal")
    parts = [*map(_typed, _listed(content))] if role else [item]
    results = [_result(part) for part in parts if dig(part, "type") in _RESULTS]
    yield from results or ([_result(fields)] if role == "tool" else [])
    pieces = [_piece(part) for part in parts if dig(part, "type") not in _RESULTS]
    if role == "assistant":
        calls = _listed(fields.get("tool_calls") or fields.get("function_call"))
        calls = [*calls, *_listed(fields.get("invalid_tool_calls"))]
        thought = text_of(_first(fields, "reasoning_content", "reasoning", "thinking"))
        yield joined([*pieces, {"tool_calls": [*map(_call, calls)], "reasoning_content": thought}])
    elif pieces and not role:
        yield joined(pieces)
    elif role not in ("", "tool") and (pieces or not parts):
        yield {"role": role, "content": joined(pieces)["content"] or ""}


def _typed(part: object) -> object:
    """Gemini's and Bedrock's parts have their type as a key."""
    kind = next((key for key in (*_CALLS, *_RESULTS) if isinstance(dig(part, key), dict)), None)
    return dig(part, kind) | {"type": kind} if kind else part


def _piece(part: object) -> Json:
    kind = dig(part, "type")
    if kind in _CALLS:
        return {"tool_calls": [_call(part)]}
    if kind in _THOUGHTS:
        return {"reasoning_content": text_of(_first(part, "thinking", "summary", "text"))}
    return {"content": text_of(part)}


def _call(call: object) -> Json:
    function = dig(call, "function") or dig(call, "custom") or call
    arguments = _first(function, "arguments", "input", "args")
    written = {
        "name": as_text(_first(function, "name", "toolName")),
        "arguments": as_text(arguments or {}),
    }
    return {"id": as_text(_first(call, *_IDS, "id")), "type": "function", "function": written}


def _result(fields: Any) -> Json:
    # Only in Gemini's form is a result's plain `id` that of its call.
    ids = (*_IDS, "id") if "response" in fields else _IDS
    call_id = as_text(_first(fields, *ids))
    message: Json = {"role": "tool", "tool_call_id": call_id}
    message["content"] = text_of(_first(fields, "content", "output", "result", "response", "value"))
    message |= {"name": as_text(name)} if (name := _first(fields, "name", "tool_name")) else {}
    is_error = fields.get("is_error") is True or fields.get("status") == "error"
    return message | ({"is_error": True} if is_error else {})


def text_of(content: object) -> str:
    """The text of some parts. A picture or a file is named, and any other value is its JSON."""
    if isinstance(content, list) and all(_first(part, "type", "text") for part in content):
        return "\n".join(map(text_of, content))
    for key in ("text", "refusal"):
        if isinstance(text := dig(content, key), str):
            return text
    kind = str(dig(content, "type"))
    is_media = any(word in kind for word in ("image", "audio", "file", "document"))
    return f"[{kind}]" if is_media and dig(content, "name") is None else as_text(content)


def _first(fields: object, *keys: str) -> Any:
    return next((value for key in keys if (value := dig(fields, key)) is not None), "")


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
