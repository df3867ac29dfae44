"""A typed function's parameters, as a JSON Schema and as a validator."""

import inspect
import json
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

MAX_PROBLEMS = 20


class _NoTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def signature_of(function: Callable[..., Any]) -> "Signature":
    """What a function accepts. Text in `Annotated[...]` describes a parameter to the model."""
    hints = get_type_hints(function, include_extras=True)
    parameters: list[Any] = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(
                f"{function.__name__} cannot be a tool: a model passes arguments by name, "
                f"and cannot fill the parameter {parameter}."
            )
        default = ... if parameter.default is parameter.empty else parameter.default
        parameters.append((name, hints.get(name, Any), default, type(default)))
    try:
        hash(key := tuple(parameters))
    except TypeError:
        return Signature(key)
    return _remembered(key)


class Signature:
    """Parameters, each a name, a type hint, a default and the default's type."""

    def __init__(self, parameters: tuple[tuple[str, Any, Any, type], ...]) -> None:
        fields: dict[str, Any] = {}
        for number, (name, hint, default, _) in enumerate(parameters):
            notes = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
            text = next((note for note in notes if isinstance(note, str)), None)
            described: dict[str, Any] = {"description": text} if text else {}
            # An alias, because pydantic keeps names such as `schema` and `json` for itself.
            fields[f"field{number}"] = (hint, Field(default, alias=name, **described))
        self._model = create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)
        schema = self._model.model_json_schema(schema_generator=_NoTitles)
        del schema["title"]
        self._schema = json.dumps(schema)

    def schema(self) -> dict[str, Any]:
        """The JSON Schema of the parameters."""
        return dict(json.loads(self._schema))

    def convert(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments as the function's own types, or `TypeError` with every problem."""
        try:
            values = self._model.model_validate(arguments)
        except ValidationError as error:
            raise TypeError(_problems(error, arguments)) from None
        fields = self._model.model_fields
        given = [name for name in fields if name in values.model_fields_set]
        return {str(fields[name].alias): getattr(values, name) for name in given}


# Building one takes milliseconds, and every check makes its toolbox anew.
_remembered = lru_cache(maxsize=256)(Signature)


def _problems(error: ValidationError, arguments: dict[str, Any]) -> str:
    """What is wrong, and where. Of a union's members, only those that fit furthest are named."""
    found: dict[tuple[Any, ...], list[str]] = {}
    for one in error.errors()[:MAX_PROBLEMS]:
        found.setdefault(_place(one, arguments), []).append(_plain(one))
    outer = {place[:length] for place in found for length in range(len(place))}
    return "; ".join(
        f"{'.'.join(map(str, place))}: {', or '.join(dict.fromkeys(wrongs))}"
        for place, wrongs in found.items()
        if place not in outer
    )


def _place(error: Any, value: Any) -> tuple[Any, ...]:
    """The way to the value at fault, without pydantic's names for a union's members."""
    place = []
    for number, key in enumerate(error["loc"], 1):
        members = dict(enumerate(value)) if isinstance(value, list | tuple) else value
        if isinstance(members, dict) and key in members:
            place.append(key)
            value = members[key]
        elif error["type"] == "missing" and number == len(error["loc"]):
            place.append(key)
    return tuple(place)


def _plain(error: Any) -> str:
    known = {"missing": "missing", "extra_forbidden": "no such parameter"}
    return known.get(
        error["type"], str(error["msg"]).replace("Input should be a valid", "must be a")
    )
