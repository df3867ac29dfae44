"""JSON from outside, whose shape nobody has promised."""

from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]


def dig(value: object, *keys: str) -> Any:
    """`value[key][key]...`, or None where the JSON has another shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
