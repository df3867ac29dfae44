"""An answer's ties to the references: which it may borrow, and those that it may not call."""

import functools
import inspect
import pkgutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from types import CodeType, FunctionType, MethodType
from typing import Any

from autograder.catalogue import Exercise, all_chapters
from autograder.checking.guard import Namespace
from autograder.checking.watchdog import Stopped

# What holds one function, and under which name.
_WRAPPERS: dict[type, str] = {
    functools.partial: "func",
    functools.cached_property: "func",
    type(functools.cache(print)): "__wrapped__",
    property: "fget",
    **dict.fromkeys([MethodType, staticmethod, classmethod], "__func__"),
}

_sprung: list[str] = []


def spring() -> None:
    """What a trapped reference does in place of its work."""
    _sprung.append(sys._getframe(1).f_code.co_name)
    raise Stopped("Your code called the reference solution.", "")


def _trap(*arguments: object, **keywords: object) -> None:
    # This code runs with the reference's globals, so it has to import what it needs.
    from autograder.checking.references import spring

    spring()


@contextmanager
def trapped(exercise: Exercise) -> Iterator[list[str]]:
    """Make the reference, its twins and its warm-ups' unusable. The list names those called."""
    own = [
        one
        for one in functions_of(exercise.reference)
        if one.__qualname__.partition(".")[0] == exercise.name
    ]
    names = dict.fromkeys(own, exercise.name)
    for twin in exercise.twins:
        names[pkgutil.resolve_name(twin)] = twin.partition(":")[2].removesuffix(".__init__")
    for warmup in [] if exercise.form else all_chapters()[exercise.chapter].practice:
        if warmup.form == "warmup":
            names[warmup.reference] = warmup.name
    originals = {function: function.__code__ for function in names}
    _sprung.clear()
    try:
        for function, name in names.items():
            function.__code__ = _trap.__code__.replace(co_name=name)
        yield _sprung
    finally:
        for function, code in originals.items():
            function.__code__ = code


def namespace_of(answer: object) -> Namespace:
    """The globals in which an answer looks up the names that it uses."""
    return next((function.__globals__ for function in functions_of(answer)), {})


def reachable(answer: object, avoiding: Collection[str] = ()) -> dict[str, object]:
    """Each global name that an answer uses, itself or through its helpers, and its value."""
    namespace = namespace_of(answer)
    found: dict[str, object] = {}
    waiting = [answer]
    while waiting:
        own = [one for one in functions_of(waiting.pop()) if one.__globals__ is namespace]
        used = {name for one in own for name in _names(one.__code__)}
        for name in sorted(used - found.keys() - set(avoiding)):
            found[name] = namespace.get(name)
            waiting.append(found[name])
    return found


def called_exercises(exercise: Exercise, answer: object) -> list[Exercise]:
    """The chapter's other exercises that an answer uses, by their names or by any other way."""
    namespace, names = namespace_of(answer), reachable(answer)
    used = {one for part in (answer, *names.values()) for one in functions_of(part)}
    return [
        other
        for other in all_chapters()[exercise.chapter].exercises
        if other.name != exercise.name
        and (other.name in names or used & set(functions_of(namespace.get(other.name))[:1]))
    ]


def functions_of(thing: Any, depth: int = 3) -> list[FunctionType]:
    """The functions that run when a thing is used: its own first, then those that it holds."""
    kind = type(thing)
    if depth < 0:
        return []
    if kind is FunctionType:
        own = inspect.unwrap(thing)
        held = [*(thing.__defaults__ or ()), *(thing.__kwdefaults__ or {}).values()]
        for cell in thing.__closure__ or ():
            with suppress(ValueError):
                held.append(cell.cell_contents)
        # A wrapper may be around something built in, as a kernel's `open` is.
        own = own if type(own) is FunctionType else thing
        # Not the methods that `dataclass` and its like write.
        is_written = own.__code__.co_filename != "<string>"
        inner = [one for part in held if callable(part) for one in functions_of(part, depth - 1)]
        return [own, *inner] if is_written or depth == 3 else []
    if issubclass(kind, type):
        held = [member for base in thing.__mro__[:-1] for member in vars(base).values()]
    elif kind in (dict, list, tuple):
        held = list(islice(thing.values() if kind is dict else thing, 50))
    elif kind in _WRAPPERS:
        held = [getattr(thing, _WRAPPERS[kind])]
    else:
        held = [kind] if kind.__module__ == "__main__" else []
    return [one for part in held for one in functions_of(part, depth - 1)]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
