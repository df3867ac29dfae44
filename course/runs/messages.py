"""Messages as other programs and other APIs write them, in the form of Chat Completions."""

from collections.abc import Iterable, Iterator
from typing import Any

from course.kit.replies.text import as_text
from course.support.json_data import Json, dig

_ROLES = {"human": "user", "ai": "assistant", "gpt": "assistant", "model": "assistant"}
_ROLES |= {"bot": "assistant", "function": "tool", "ipython": "tool"}
_ROLES |= {role: role for role in ("system", "developer", "user", "assistant", "tool")}
# The Responses API lists these beside its messages, and Anthropic's API puts them inside.
_CALLS, _RESULTS = ("function_call", "tool_use"), ("function_call_output", "tool_result")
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
    return _ROLES.get(str(said).lower(), "")


def _read(item: Json) -> Iterator[Json]:
    role = _role(item)
    if role == "tool":
        yield _result(item)
        return
    # LangChain keeps all but the role one level down.
    fields = item["data"] if isinstance(item.get("data"), dict) else item
    parts = _listed(_first(fields, "content", "parts", "value", "text")) if role else [item]
    yield from (_result(part) for part in parts if dig(part, "type") in _RESULTS)
    pieces = [_piece(part) for part in parts if dig(part, "type") not in _RESULTS]
    if role == "assistant":
        calls = _listed(fields.get("tool_calls") or fields.get("function_call"))
        thought = _text(_first(fields, "reasoning_content", "reasoning", "thinking"))
        yield joined([*pieces, {"tool_calls": [*map(_call, calls)], "reasoning_content": thought}])
    elif pieces and not role:
        yield joined(pieces)
    elif pieces or not parts:
        yield {"role": role, "content": joined(pieces)["content"] or ""}


def _piece(part: object) -> Json:
    kind = dig(part, "type")
    if kind in _CALLS:
        return {"tool_calls": [_call(part)]}
    if kind in _THOUGHTS:
        return {"reasoning_content": _text(_first(part, "thinking", "summary", "text"))}
    return {"content": _text(part)}


def _call(call: object) -> Json:
    function = dig(call, "function") or call
    arguments = _first(function, "arguments", "input", "args")
    written = {"name": as_text(dig(function, "name")), "arguments": as_text(arguments or {})}
    return {"id": as_text(_first(call, "call_id", "id")), "type": "function", "function": written}


def _result(item: Json) -> Json:
    fields = item["data"] if isinstance(item.get("data"), dict) else item
    call_id = as_text(_first(fields, "tool_call_id", "tool_use_id", "call_id"))
    message: Json = {"role": "tool", "tool_call_id": call_id}
    message["content"] = _text(_first(fields, "content", "output", "value"))
    message |= {"name": as_text(name)} if (name := _first(fields, "name", "tool_name")) else {}
    return message | ({"is_error": True} if fields.get("is_error") is True else {})


def _text(content: object) -> str:
    """The text of some parts. A picture or a file is named, and any other value is its JSON."""
    if isinstance(content, list) and all(dig(part, "type") for part in content):
        return "\n".join(map(_text, content))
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
