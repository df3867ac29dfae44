"""Reads the values on a line without running any of the learner's code, and writes them down."""

import ast
import dataclasses
import re
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath
from types import FrameType, ModuleType
from typing import Any, TypeAlias

import openai

from course import Toolbox

Path: TypeAlias = ast.Name | ast.Attribute | ast.Subscript
MAX_ITEMS = 40
MAX_DEPTH = 4
MAX_TEXT = 3000
_MISSING: Any = object()
_MAPPINGS = (dict, defaultdict, OrderedDict, Counter)
_BRACKETS = {list: "[]", tuple: "()", set: "{}", frozenset: "{}", deque: "[]"}
_ATOMS = (bool, float, complex, type(None), range, re.Pattern, re.Match, slice)


@dataclass(frozen=True, eq=False)
class Value:
    """An object, and what it held at one moment."""

    object: Any
    text: str
    # A shorter way to say it, for a history of messages.
    summary: str = ""


def value_of(thing: object) -> Value:
    """Write down what an object holds now."""
    roles = [_role(one) for one in thing[:MAX_ITEMS]] if type(thing) is list else []
    summary = f"[{', '.join(roles)}], by role" if roles and all(roles) else ""
    return Value(thing, _text(thing, MAX_DEPTH), summary)


def paths_in(node: ast.AST) -> Iterator[Path]:
    """Each longest expression of names, attributes and simple subscripts, such as `a.b[0]`."""
    if isinstance(node, Path) and _is_path(node):
        yield node
        for part in prefixes(node):
            if isinstance(part, ast.Subscript):
                yield from paths_in(part.slice)
    else:
        for child in ast.iter_child_nodes(node):
            yield from paths_in(child)


def prefixes(path: Path) -> list[Path]:
    """For `a.b[0]`: `a`, `a.b` and `a.b[0]`."""
    return [path] if isinstance(path, ast.Name) else [*prefixes(path.value), path]  # type: ignore[arg-type]


def look_up(path: Path, frame: FrameType, local: dict[str, Any]) -> list[Any]:
    """The objects that a path's prefixes stand for, as far as they are plain stored data."""
    found: list[Any] = []
    for part in prefixes(path):
        if isinstance(part, ast.Name):
            is_local = part.id in frame.f_code.co_varnames + frame.f_code.co_cellvars
            held = local.get(
                part.id, _MISSING if is_local else frame.f_globals.get(part.id, _MISSING)
            )
        elif isinstance(part, ast.Attribute):
            held = _attribute(found[-1], part.attr)
        else:
            held = _item(found[-1], part.slice, local)
        if held is _MISSING:
            break
        found.append(held)
    return found


def is_machinery(thing: object) -> bool:
    """Whether it is a function, a class, a module or the like, whose value tells a reader nothing."""
    return callable(thing) or issubclass(type(thing), ModuleType | re.Pattern)


def _is_path(node: ast.AST) -> bool:
    if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice):
        return _is_path(node.value)
    return isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and _is_path(node.value))


def _attribute(owner: object, name: str) -> Any:
    for names in (_stored(owner), *map(vars, type(owner).__mro__)):
        if name in names:
            # A method or a property is not data.
            return _MISSING if hasattr(type(names[name]), "__get__") else names[name]
    return _MISSING


def _item(owner: Any, index: ast.expr, local: dict[str, Any]) -> Any:
    try:
        key = local[index.id] if isinstance(index, ast.Name) else ast.literal_eval(index)
        is_plain = type(owner) in (dict, list, tuple) and type(key) in (int, str)
        return owner[key] if is_plain else _MISSING
    except (LookupError, TypeError, ValueError):
        return _MISSING


def _stored(thing: object) -> dict[str, Any]:
    try:
        return dict(object.__getattribute__(thing, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def _role(message: object) -> str:
    role = (message if type(message) is dict else _stored(message)).get("role")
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
    if issubclass(kind, BaseException):
        return f"{kind.__name__}({', '.join(_text(one, depth - 1) for one in thing.args)})"
    if kind is Toolbox:
        return f"<Toolbox of {', '.join(thing)}>"
    if issubclass(kind, type):
        return f"<class {thing.__name__}>"
    if is_machinery(thing) or depth <= 0:
        return f"<{kind.__name__}>"
    if kind in _MAPPINGS:
        pairs = list(islice(thing.items(), MAX_ITEMS))
        return _joined("{}", [f"{_text(k, 2)}: {_text(v, depth - 1)}" for k, v in pairs], thing)
    if kind in _BRACKETS:
        items = [_text(one, depth - 1) for one in list(islice(thing, MAX_ITEMS))]
        is_set = kind in (set, frozenset)
        return (
            _joined(_BRACKETS[kind], sorted(items) if is_set else items, thing)
            if items or not is_set
            else "set()"
        )
    return _record(thing, depth)


def _joined(brackets: str, items: list[str], whole: Any) -> str:
    more = [f"... {len(whole)} in all"] if len(whole) > len(items) else []
    return brackets[0] + ", ".join([*items, *more]) + brackets[1]


def _record(thing: Any, depth: int) -> str:
    kind = type(thing)
    fields = _stored(thing)
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        fields = dict(zip(kind._fields, tuple.__iter__(thing), strict=False))
    elif issubclass(kind, openai.BaseModel):
        fields |= thing.__pydantic_extra__ or {}
        fields = {k: v for k, v in fields.items() if v is not None or k == "content"}
        depth += 1
    elif not dataclasses.is_dataclass(kind) and kind.__module__.partition(".")[0] not in (
        "course",
        "__main__",
        "ast",
    ):
        return f"<{kind.__name__}>"
    shown = [f"{k}={_text(v, depth - 1)}" for k, v in fields.items() if not k.startswith("_")]
    return f"{kind.__name__.removeprefix('ChatCompletion') or 'Response'}({', '.join(shown)})"
