"""Writes down what an object holds, without running any of the learner's code."""

import ast
import dataclasses
import inspect
import re
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath
from types import GenericAlias, ModuleType, UnionType
from typing import Any

import openai
import pydantic

from course import Plan, Progress, Repository, Step, Tool, Toolbox

MAX_ITEMS = 40
MAX_DEPTH = 4
MAX_TEXT = 3000
_MAPPINGS = (dict, defaultdict, OrderedDict, Counter)
_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", frozenset: "{}", deque: "[]"}
_OF_A_REPLY = ("choices", "message", "content", "reasoning_content", "tool_calls")
_OF_A_CHUNK = ("delta", "name", "arguments")
# The packages whose objects have fields that mean something to a learner.
_READABLE = ("__main__", "course")
_ATOMS = (bool, float, complex, type(None), range, re.Match, slice)


@dataclass(frozen=True, eq=False)
class Value:
    """An object, and what it held at one moment."""

    object: Any
    text: str
    # A shorter way to say it, for a history, a plan and the like.
    summary: str = ""
    # For a list: how many items it had.
    length: int = 0

    @property
    def is_opaque(self) -> bool:
        """Whether its text names no more than its kind."""
        return re.fullmatch(r"<\w+>|<Toolbox .*", self.text) is not None


def value_of(thing: object) -> Value:
    """Write down what an object holds now."""
    try:
        length = len(thing) if type(thing) is list else 0
        return Value(thing, _text(thing, MAX_DEPTH), _summary(thing), length)
    except Exception:
        # It is only half made, or another thread is changing it.
        return Value(thing, f"<{type(thing).__name__}>")


def is_class(thing: object) -> bool:
    """Unlike `isinstance`, this never asks the object for its `__class__`."""
    return issubclass(type(thing), type)


def _is_machinery(thing: object) -> bool:
    """Whether it is a function, a class, a module or the like, whose value says nothing."""
    return callable(thing) or issubclass(type(thing), ModuleType)


def stored(thing: object) -> dict[str, Any]:
    """An object's own fields."""
    try:
        return dict(object.__getattribute__(thing, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def _summary(thing: Any) -> str:
    kind = type(thing)
    if kind is Step:
        call = f"{thing.tool} {_text(thing.args, 2)}" if thing.tool else "no tool"
        return f"<step {thing.id}: {call}>"
    if kind is Progress:
        return f"<Progress {_text(thing.states, 2)}>"
    items = thing.steps if kind is Plan else thing
    if type(items) is not list or not items:
        return ""
    if all(type(item) is Step for item in items):
        return f"<{'plan of ' * (kind is Plan)}steps {', '.join(str(item.id) for item in items)}>"
    roles = [_role(item) for item in items[:MAX_ITEMS]]
    return f"<messages: {', '.join(roles)}>" if all(roles) else ""


def _role(message: object) -> str:
    role = (message if type(message) is dict else stored(message)).get("role")
    return role if type(role) is str else ""


def _text(thing: Any, depth: int) -> str:
    kind = type(thing)
    if kind in (str, bytes):
        return repr(thing[:MAX_TEXT])
    if kind is int:
        return repr(thing) if thing.bit_length() < 300 else "<a huge int>"
    if kind in _ATOMS:
        return repr(thing)
    if issubclass(kind, PurePath):
        return f"Path({PurePath.__str__(thing)!r})"
    if (
        kind is inspect.Parameter
        or kind in (GenericAlias, UnionType)
        or kind.__module__ == "typing"
    ):
        return f"<{thing}>"
    if kind is pydantic.ValidationError:
        return f"<ValidationError at {[one['loc'] for one in thing.errors()]}>"
    if issubclass(kind, BaseException):
        return f"{kind.__name__}({', '.join(_text(one, depth - 1) for one in thing.args)})"
    if kind.__module__ == "ast" and isinstance(thing, ast.expr):
        return f"<{kind.__name__} {ast.unparse(thing)}>"
    if kind is Tool:
        return f"<tool {thing.name}>"
    if kind is Toolbox:
        return f"<Toolbox of {', '.join(thing)}>"
    if issubclass(kind, Repository):
        return "<Repository>"
    if is_class(thing):
        return f"<class {thing.__name__}>"
    if _is_machinery(thing) or depth <= 0:
        return f"<{kind.__name__}>"
    if kind in _MAPPINGS:
        pairs = list(islice(thing.items(), MAX_ITEMS))
        return _joined("{}", [f"{_text(k, 2)}: {_text(v, depth - 1)}" for k, v in pairs], thing)
    if kind in _BRACKETS:
        items = [_text(one, depth - 1) for one in list(islice(thing, MAX_ITEMS))]
        if kind in (set, frozenset):
            return _joined("{}", sorted(items), thing) if items else "set()"
        is_single = kind is tuple and len(items) == 1
        return f"({items[0]},)" if is_single else _joined(_BRACKETS[kind], items, thing)
    return _record(thing, depth)


def _joined(brackets: str, items: list[str], whole: Any) -> str:
    more = [f"... {len(whole)} in all"] if len(whole) > len(items) else []
    return brackets[0] + ", ".join([*items, *more]) + brackets[1]


def _record(thing: Any, depth: int) -> str:
    """An object as its fields, less those that are unset."""
    kind, fields = type(thing), stored(thing)
    name = kind.__name__
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        fields = dict(zip(kind._fields, tuple.__iter__(thing), strict=False))
    elif issubclass(kind, openai.BaseModel):
        if function := stored(fields.get("function")):
            return f"<call {function.get('name')} {function.get('arguments')}>"
        fields |= thing.__pydantic_extra__ or {}
        fields = {key: fields[key] for key in _OF_A_REPLY + _OF_A_CHUNK if key in fields}
        name, depth = name.removeprefix("ChatCompletion") or "Response", depth + 1
    elif not dataclasses.is_dataclass(kind) and kind.__module__.partition(".")[0] not in _READABLE:
        return f"<{name}>"
    texts = {key: _text(value, depth - 1) for key, value in fields.items() if key[0] != "_"}
    # A reply's empty list of calls is worth seeing, since servers refuse it.
    empty = [] if issubclass(kind, openai.BaseModel) else ["[]", "{}"]
    unset = ["None", *empty] if issubclass(kind, pydantic.BaseModel) else []
    shown = [f"{key}={text}" for key, text in texts.items() if text not in unset]
    return f"{name}({', '.join(shown)})"
