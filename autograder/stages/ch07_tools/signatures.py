"""Generated parameters for `tool_schema`, each made together with the schema that it should get."""

from random import Random
from typing import Any, NamedTuple

Schema = dict[str, Any]

_PLAIN = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
_DEFAULTS: dict[str, list[object]] = {
    "str": ["", "Oslo"],
    "int": [0, 3],
    "float": [0.0, 2],
    "bool": [False, True],
}
# Some are also keys of a schema, or names that a slip takes for special.
_NAMES = ("city", "city_id", "Day", "_seat", "type", "name", "required", "args", "kwargs", "x")
_TEXTS = ("In English", "A", "At most 3. Ask first.", "Such as {city}", "Two\nlines", "int")
_CHOICES = (["bus"], ["train", "Bus", "on foot"], ["", "a", "A"], [0, 1], [10, 2, -1], ["1", "2"])


class Parameters(NamedTuple):
    """The text between a function's brackets, and what it says of each parameter."""

    source: str
    schemas: dict[str, Schema]
    defaults: dict[str, object]


def signature(rng: Random, size: int, depth: int) -> Parameters:
    """So many parameters. With a `depth` of 0, their hints are those of stage 1."""
    star = rng.randrange(size + 2)
    parts: list[str] = []
    schemas: dict[str, Schema] = {}
    defaults: dict[str, object] = {}
    for place, name in enumerate(rng.sample(_NAMES, size)):
        hint, schemas[name] = _annotated(rng, *_hint(rng, depth))
        parts += ["*"] * (place == star) + [f"{name}: {hint}"]
        if rng.random() < 0.35 or (defaults and place < star):
            defaults[name] = rng.choice([None, *_DEFAULTS.get(hint, [])])
            parts[-1] += f" = {defaults[name]!r}"
    return Parameters(", ".join(parts), schemas, defaults)


def _annotated(rng: Random, hint: str, schema: Schema) -> tuple[str, Schema]:
    if rng.random() < 0.65:
        return hint, schema
    text = rng.choice(_TEXTS)
    return f"Annotated[{hint}, {text!r}]", schema | {"description": text}


def _hint(rng: Random, depth: int, may_be_union: bool = True) -> tuple[str, Schema]:
    kinds = ["plain", "literal", "list", "list", *["union"] * 3 * may_be_union]
    kind = rng.choice(kinds) if depth else "plain"
    if kind == "literal":
        values: Any = rng.choice(_CHOICES)
        return f"Literal{values}", {"enum": values}
    if kind == "list":
        hint, schema = _annotated(rng, *_hint(rng, depth - 1))
        return f"list[{hint}]", {"type": "array", "items": schema}
    if kind == "union":
        return _union(rng, depth)
    hint, name = rng.choice([*_PLAIN.items()] * 3 + [("NoneType", "null")] * may_be_union)
    return hint, {"type": name}


def _union(rng: Random, depth: int) -> tuple[str, Schema]:
    """Python merges equal parts, and a union within a union, so there are none."""
    parts: dict[str, tuple[str, Schema]] = {}
    for _ in range(rng.randint(1, 3)):
        hint, schema = _annotated(rng, *_hint(rng, depth - 1, may_be_union=False))
        # Two spellings of one hint have the same characters in their schemas.
        parts["".join(sorted(repr(schema)))] = hint, schema
    chosen = list(parts.values())
    if len(chosen) == 1 or rng.random() < 0.3:
        chosen.insert(rng.randint(0, len(chosen)), ("None", {"type": "null"}))
    hints = [hint for hint, _ in chosen]
    written = " | ".join(hints) if rng.random() < 0.7 else f"Union[{', '.join(hints)}]"
    return written, {"anyOf": [schema for _, schema in chosen]}
