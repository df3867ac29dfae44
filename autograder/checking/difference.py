"""Says where a value first differs from the one that was wanted."""

import dataclasses
import json
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from pydantic import BaseModel

from course.support.text import count

# Values of up to so many characters are shown whole, side by side.
SHORT = 70
# The characters of a long text that are shown on each side of a difference.
CONTEXT = 24


def as_data(value: object) -> Any:
    """A value as JSON data, so that comparing it runs none of the learner's `__eq__`."""

    def convert(item: Any) -> object:
        fields = _fields(item)
        return {"object": repr(item)} if fields is None else [type(item).__name__, fields]

    return json.loads(json.dumps(value, default=convert, skipkeys=True))


def same(got: object, wanted: object) -> bool:
    """Whether two values are equal as data."""
    return bool(as_data(got) == as_data(wanted))


def short(value: object, width: int = 2 * SHORT) -> str:
    """A value's `repr`, cut to a width."""
    text = repr(value)
    return text if len(text) <= width else f"{text[: width - 3]}..."


def difference(what: str, got: object, wanted: object) -> str:
    """Sentences on how `got`, which `what` names, falls short of `wanted`."""
    path, fault = _first(got, wanted, "")
    if max(len(repr(got)), len(repr(wanted))) <= SHORT:
        both = f"{what} is {got!r}.\nIt should be {wanted!r}."
        is_said = not path and fault.startswith("is ")
        fault = fault.replace(".\nIt should be", ", and should be")
        return both if is_said else f"{both}\nThe first difference: {path or 'it'} {fault}"
    if not path:
        return f"{what} {fault}"
    if _is_list(got) and _is_list(wanted) and len(lists := _lengths(got, wanted)) == 2:
        head = f"{what} has {count(lists[0], 'item')}, and should have {lists[1]}."
        return f"{head}\nThe first difference: {path} {fault}"
    return f"{what} differs first at {path}, which {fault}"


def misplaced(
    got: Sequence[Any],
    wanted: Sequence[Any],
    noun: str,
    show: Callable[[Any], str],
    *,
    as_index: bool = False,
) -> tuple[int, str]:
    """Where two sequences part, and what is missing, extra or out of order there.

    The phrase is empty if another item merely stands in that place.
    """
    have, want = ([json.dumps(as_data(i), sort_keys=True) for i in s] for s in (got, wanted))
    pairs = enumerate(zip(got, wanted, strict=False))
    at = next((n for n, pair in pairs if not same(*pair)), min(len(have), len(want)))
    extra, missing = Counter(have) - Counter(want), Counter(want) - Counter(have)
    place = f"{noun} [{at}]" if as_index else f"{noun} {at + 1}"
    sizes = f"{count(len(have), noun)}, and should have {len(want)}"
    if at == len(have) or (at < len(want) and want[at] in missing and have[at] not in extra):
        return at, f"has {sizes}. It lacks {place}: {show(wanted[at])}."
    if at == len(want) or (have[at] in extra and want[at] not in missing):
        again = ", as a repeat" if have[at] in have[:at] else ""
        return at, f"has {sizes}. Its {place} is one too many{again}: {show(got[at])}."
    if want[at] in have[at:] and have[at] in want[at:]:
        early, late = show(got[at]), show(wanted[at])
        return at, f"is out of order: {early} comes before {late}, and should come after it."
    return at, ""


def _first(got: Any, wanted: Any, path: str) -> tuple[str, str]:
    """The path to the first difference, and a predicate that says what it is."""
    if isinstance(got, str) and isinstance(wanted, str):
        return path, _in_text(str.__str__(got), wanted)
    if _is_list(got) and _is_list(wanted):
        # A path counts from 0, and one sentence must not count in two ways.
        at, fault = misplaced(got, wanted, "item", short, as_index="[" in path)
        return (path, fault) if fault else _first(got[at], wanted[at], f"{path}[{at}]")
    if isinstance(got, dict) and isinstance(wanted, dict):
        return _in_mapping(got, wanted, path, "[{!r}]")
    have, want = _fields(got), _fields(wanted)
    if have is not None and want is not None and type(got).__name__ == type(wanted).__name__:
        return _in_mapping(have, want, path, ".{}")
    return path, f"is {short(got)}.\nIt should be {short(wanted)}."


def _in_mapping(
    got: dict[Any, Any], wanted: dict[Any, Any], path: str, form: str
) -> tuple[str, str]:
    missing, extra = [k for k in wanted if k not in got], [k for k in got if k not in wanted]
    if missing and extra:
        return path, f"lacks the key {short(missing[0])}, and has the key {short(extra[0])}."
    if missing:
        return path, f"lacks the key {short(missing[0])}, for {short(wanted[missing[0]])}."
    if extra:
        return path, f"has a key too many: {short(extra[0])}, for {short(got[extra[0]])}."
    key, *others = [key for key in wanted if not same(got[key], wanted[key])]
    for other in others:
        if same(got[key], wanted[other]) and same(got[other], wanted[key]):
            return path, f"has the values of {key!r} and {other!r} the wrong way round."
    return _first(got[key], wanted[key], path + form.format(key))


def _in_text(got: str, wanted: str) -> str:
    if got and wanted and wanted.startswith(got):
        return f"stops early. After {_before(got)} it lacks {short(wanted[len(got) :])}."
    if got and wanted and got.startswith(wanted):
        return f"goes on too far. After {_before(wanted)} it has {short(got[len(wanted) :])}."
    if got and wanted and wanted.endswith(got):
        return f"lacks {short(wanted.removesuffix(got))} at its start."
    if got and wanted and got.endswith(wanted):
        return f"has {short(got.removesuffix(wanted))} too much at its start."
    at = next((n for n, (a, b) in enumerate(zip(got, wanted, strict=False)) if a != b), 0)
    if max(len(got), len(wanted)) <= SHORT or at == 0:
        return f"is {short(got)}.\nIt should be {short(wanted)}."
    have, want = (text[at : at + CONTEXT] for text in (got, wanted))
    return f"has {have!r} after {_before(got[:at])}, where it should have {want!r}."


def _before(text: str) -> str:
    return repr(text) if len(text) <= CONTEXT else f"...{text[-CONTEXT:]!r}"


def _lengths(*lists: Any) -> list[int]:
    return list(dict.fromkeys(map(len, lists)))


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple)


def _fields(value: object) -> dict[str, Any] | None:
    if isinstance(value, BaseModel):
        return dict(value)
    return vars(value) if dataclasses.is_dataclass(value) else None
