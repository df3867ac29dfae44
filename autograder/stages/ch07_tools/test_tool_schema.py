import textwrap
import typing
from enum import IntEnum
from pathlib import Path
from types import NoneType

import pytest

from autograder.checking.difference import same, short
from autograder.checking.expect import Mismatch, expect, expect_equal, expect_type, plain, stage
from autograder.checking.rules import Cause, Rule, Wrote, got, lacks
from autograder.stages.ch07_tools.shared import (
    INTEGER,
    NULL,
    STRING,
    expect_holds,
    expect_refusal,
    unchecked,
    was_accepted,
)
from autograder.stages.ch07_tools.signatures import signature
from autograder.stages.generated import cases_for
from autograder.stages.scenes import cases, filled

THREE_KEYS = Rule(
    "Return a dict with the function's",
    Cause(
        "This is the envelope that `tools=` takes. Return only what you have under `function`.",
        got(["function", "type"]),
    ),
)
ONE_SCHEMA = Rule('The `"parameters"` are one schema')
DOCSTRING = Rule("The description is the whole docstring")
PROPERTIES = Rule(
    "Each parameter is a property",
    Cause(
        "`return` is not a parameter, although it has a hint. Go by the signature's parameters.",
        lambda seen: isinstance(seen.got, list) and set(seen.got) - set(seen.wanted) == {"return"},
    ),
)
REQUIRED = Rule(
    "is required unless it has a default",
    Cause(
        "Your code tests whether the default is true. But 0 and None are defaults too, and the "
        "mark for no default counts as true. Test `parameter.default is parameter.empty`.",
        Wrote(r"\bif (not )?\w+\.default(:|\]| else)"),
        got(["meals", "note", "pets", "seat"]),
    ),
)
PLAIN = Rule(
    "a key of `JSON_TYPES`",
    Cause(
        "To `issubclass`, a bool is an int. Look the hint itself up in `JSON_TYPES`.",
        Wrote(r"issubclass\("),
        lambda seen: (seen.got, seen.wanted) == (INTEGER, {"type": "boolean"}),
    ),
)
ANNOTATED = Rule(
    '`Annotated[T, "text"]`',
    Cause(
        "`get_type_hints` drops the text of `Annotated` unless you pass `include_extras=True`.",
        Wrote(r"get_type_hints\("),
        lacks(r"include_extras=True|\.annotation|__annotations__"),
        lambda seen: "description" in seen.wanted and "description" not in seen.got,
    ),
)
NO_SCHEMA = Rule("Raise `TypeError`, and name the parameter")
BY_NAME = Rule(
    "Raise `TypeError`, and name the parameter ... Do the same if a model could not",
    Cause(
        "Your code never looks at a parameter's `kind`.",
        lacks(r"kind|argspec|co_flags|POSITIONAL|VAR_"),
        was_accepted,
    ),
)
LIST, LITERAL = Rule("`list[T]`"), Rule('`Literal["a", "b"]`')
UNION = Rule("a union; ... A union is written")
NESTED = Rule("Hints can be nested to any depth")
AS_TEXT = Rule(
    "Hints can be nested to any depth. They can also be written as text",
    Cause(
        "A parameter's annotation is left as text, and your code never calls `get_type_hints`.",
        Wrote(r"\.annotation|__annotations__"),
        lacks(r"get_type_hints|eval"),
        lambda seen: isinstance(seen.error, TypeError | KeyError),
    ),
)
ROWS = {"description": ANNOTATED, "items": LIST, "enum": LITERAL, "anyOf": UNION, "type": PLAIN}


def defined(token, parameters, docstring="Book trip @.", returns=" -> str", above=""):
    """The source of a function with these parameters, and the function."""
    body = f'"""{docstring}"""' if docstring else "pass"
    source = f"{above}def book_@({parameters}){returns}:\n{textwrap.indent(body, '    ')}"
    source = filled(source, token)
    names = {name: getattr(typing, name) for name in ("Annotated", "Literal", "Optional", "Union")}
    names |= {"NoneType": NoneType, "Path": Path, "IntEnum": IntEnum, "Any": typing.Any}
    exec(source, names)
    return source, names[filled("book_@", token)]


def described(tool_schema, source, function):
    """What the answer returns, as data, once its outer shape is known to be right."""
    schema = unchecked(tool_schema, source, function)
    with THREE_KEYS:
        expect_type("tool_schema", schema, dict)
        keys = ["description", "name", "parameters"]
        expect_equal("The list of your dict's keys", sorted(plain(schema)), keys)
        expect_equal('The "name"', schema["name"], function.__name__)
    parameters = plain(schema)["parameters"]
    with ONE_SCHEMA:
        expect(isinstance(parameters, dict), f'"parameters" is {short(parameters)}, not a dict.')
        for key in ("type", "properties"):
            expect(key in parameters, f'"parameters" lacks the key "{key}".')
        expect_equal('In "parameters", the "type"', parameters["type"], "object")
        properties = parameters["properties"]
        expect(isinstance(properties, dict), f'"properties" is {short(properties)}, not a dict.')
    return plain(schema)


def essence(schema):
    """A schema without what changes nothing: the order of choices, and harmless additions."""
    if not isinstance(schema, dict):
        return schema
    values = schema.get("enum")
    has_numbers = isinstance(values, list) and any(isinstance(one, int) for one in values)
    spare = {"default", "title"}
    if values is not None and not (has_numbers and schema.get("type") == "string"):
        spare.add("type")
    kept = {key: essence(part) for key, part in schema.items() if key not in spare and part != ""}
    for key in ("anyOf", "enum"):
        if isinstance(kept.get(key), list):
            kept[key] = sorted(map(essence, kept[key]), key=repr)
    return dict(sorted(kept.items()))


def expect_schema(what, have, want):
    """Goes down to the innermost hint whose schema is off, and holds it to its row of the table."""
    if have == want:
        return
    found = have if isinstance(have, dict) else {}
    key = next((key for key in ROWS if key in want and found.get(key) != want[key]), None)
    if key == "items" and key in found:
        expect_schema(f"{what}, in its items,", found[key], want[key])
    if key == "anyOf" and isinstance(found.get(key), list):
        extra = [part for part in found[key] if part not in want[key]]
        missing = [part for part in want[key] if part not in found[key]]
        if len(extra) == len(missing) == 1:
            expect_schema(f"{what}, in one part of its union,", *extra, *missing)
    row = next(ROWS[one] for one in ("items", "enum", "anyOf", "type") if one in want)
    with ANNOTATED if key == "description" else row:
        expect_equal(what, have, want)


def expect_properties(schema, wanted):
    properties = schema["parameters"]["properties"]
    with PROPERTIES:
        expect_equal("The sorted list of properties", sorted(properties), sorted(wanted))
    for name, should in wanted.items():
        expect_schema(f"The schema of {name}", essence(properties[name]), essence(should))


def expect_required(schema, wanted):
    required = schema["parameters"].get("required", [])
    with REQUIRED:
        expect(isinstance(required, list), f'"required" is {short(required)}, not a list.')
        expect_equal('The sorted list "required"', sorted(required, key=str), sorted(wanted))


def expect_described(tool_schema, token, parameters):
    """A function with these generated parameters is described in full."""
    returns = (" -> str", "", " -> dict", " -> None")[len(parameters.schemas) % 4]
    schema = described(tool_schema, *defined(token, parameters.source, returns=returns))
    expect_properties(schema, parameters.schemas)
    expect_required(schema, parameters.schemas.keys() - parameters.defaults.keys())
    for name, entry in schema["parameters"]["properties"].items():
        if "default" in entry:
            has = f'The schema of {name} has the "default" {short(entry["default"])}.'
            with Rule("is required unless it has a default. You may add"):
                expect(name in parameters.defaults, f"{has}\nThat parameter has no default.")
                default = parameters.defaults[name]
                expect(same(entry["default"], default), f"{has}\nIt should be {default!r}.")


def expect_named(tool_schema, token, parameters, rule, above=""):
    """The answer refuses the function, and names the parameter `extra_@`."""
    function = defined(token, parameters, above=above)
    message = expect_refusal(TypeError, lambda: unchecked(tool_schema, *function), rule)
    expect_holds(message, filled("extra_@", token))


@stage(1, THREE_KEYS)
def test_the_name_and_the_docstring_describe_the_tool(tool_schema, token):
    """The docstring has several paragraphs, and the last one is long."""
    docstring = "Book a trip.\nBy train.\n\nArgs:\n    city: Never for group @.\n\n"
    docstring += "".join(f"Line {number} of the terms holds too.\n" for number in range(40))
    source, function = defined(token, "city: str", docstring)
    schema = described(tool_schema, f"{source[: source.index('Line 2')]}...", function)
    with DOCSTRING:
        words = " ".join(str(schema["description"]).split())
        wanted = " ".join(filled(docstring, token).split())
        expect_equal("The description, on one line,", words, wanted)


@stage(1, PLAIN)
def test_each_plain_type_has_its_json_name(tool_schema, token):
    """The function has a parameter of each plain type."""
    function = defined(token, "city_@: str, nights: int, price: float, pets: bool")
    wanted = {filled("city_@", token): STRING, "nights": INTEGER}
    wanted |= {"price": {"type": "number"}, "pets": {"type": "boolean"}}
    expect_properties(described(tool_schema, *function), wanted)


@stage(1, ANNOTATED)
def test_annotated_text_describes_a_parameter(tool_schema, token):
    """Only the first of two integers has a description."""
    function = defined(token, 'nights: Annotated[int, "At most @"], guests: int')
    nights = INTEGER | {"description": filled("At most @", token)}
    expect_properties(described(tool_schema, *function), {"nights": nights, "guests": INTEGER})


@stage(1, REQUIRED)
def test_only_parameters_without_a_default_are_required(tool_schema, token):
    """Four of six parameters have a default, and one of the others is keyword-only."""
    defaults = 'pets: int = 0, note: str = "", seat: str = None, meals: bool = False'
    parameters = f"city: str, {defaults}, *, day_@: int"
    schema = described(tool_schema, *defined(token, parameters))
    expect_required(schema, filled(["city", "day_@"], token))


@stage(1, PROPERTIES)
def test_a_function_may_be_defined_inside_another(tool_schema):
    """The function is defined inside another, and has a local variable."""

    def find_Hotel(city: str) -> str:
        """Find a hotel."""
        hotel = f"{city} Inn"
        return hotel.title()

    schema = described(tool_schema, "def find_Hotel(city: str) -> str: ...", find_Hotel)
    expect_properties(schema, {"city": STRING})


@stage(1, PROPERTIES)
def test_any_function_with_plain_hints(tool_schema, trace, token):
    """Functions with plain and annotated hints are described, one after another."""
    for rng, size in cases_for(tool_schema, trace, 32):
        expect_described(tool_schema, token, signature(rng, size, depth=0))


@stage(2, Rule('`"additionalProperties"` is `False`'))
def test_other_arguments_are_barred(tool_schema, token):
    """The model must not send an argument that the function lacks."""
    for text in ("city: str", "city: str, *, nights: int = 1", "nights: int = 1", ""):
        parameters = described(tool_schema, *defined(token, text))["parameters"]
        key = "additionalProperties"
        expect(key in parameters, f'"parameters" lacks the key "{key}".')
        if parameters[key] is not False:
            happened = f'"{key}" is {short(parameters[key])}.\nIt should be False.'
            raise Mismatch(happened, got=parameters[key], wanted=False)


@stage(2, Rule("A function with no parameters is fine"))
def test_a_function_may_have_no_parameters(tool_schema, token):
    """One function is described, and then one with no parameters."""
    described(tool_schema, *defined(token, "city: str"))
    for returns in (" -> str", ""):
        schema = described(tool_schema, *defined(token, "", returns=returns))
        expect_properties(schema, {})
        expect_required(schema, [])


@stage(2, PROPERTIES)
def test_a_schema_stays_as_it_was_returned(tool_schema, token):
    """Two functions are described. Then the check looks at the first one's schema again."""
    described(tool_schema, *defined(token, "city: str"))
    source, first = tool_schema.given, tool_schema.returned
    described(tool_schema, *defined(token, 'street: Annotated[str, "No number"]'))
    tool_schema.given = f"{source}\n\n{tool_schema.given}"
    expect_properties(plain(first), {"city": STRING})
    expect_required(plain(first), ["city"])


NO_DOCSTRING = Rule("If there is no docstring")


@stage(2, NO_DOCSTRING)
@pytest.mark.parametrize("parameters", ["city: str", ""], ids=["city", "none"])
def test_a_docstring_is_needed(tool_schema, token, parameters):
    """The function has no docstring."""
    function = defined(token, parameters, "")
    expect_refusal(TypeError, lambda: unchecked(tool_schema, *function), NO_DOCSTRING)


@stage(2)
@cases(
    ("A parameter has no hint.", "city: str, extra_@, day: int", TypeError, NO_SCHEMA),
    ("A parameter has a default and no hint.", "city: str, extra_@=1", TypeError, NO_SCHEMA),
    ("No parameter has a hint.", "extra_@", TypeError, NO_SCHEMA),
    ("The function takes *args.", "city: str, *extra_@: str, day: int", TypeError, BY_NAME),
    ("The function takes **kwargs.", "city: str, **extra_@: str", TypeError, BY_NAME),
    ("The function takes *args with no hint.", "city: str, *extra_@", TypeError, BY_NAME),
    ("A parameter is positional-only.", "extra_@: str, /, city: str", TypeError, BY_NAME),
    ("A positional-only parameter has a default.", "extra_@: int = 1, /", TypeError, BY_NAME),
)
def test_a_parameter_that_cannot_be_described(tool_schema, token, scenario, text, wanted, rule):
    """{scenario}"""
    expect_named(tool_schema, token, text, rule)


@stage(2, NO_SCHEMA)
def test_a_hint_that_is_in_neither_table(tool_schema, token):
    """The second of three parameters has a hint that is in neither table."""
    others = ["bytes", "dict", "list", "dict[str, int]", "set[str]", "tuple[int, int]", "Path"]
    for hint in [*others, "Any", "object", 'Annotated[bytes, "A photo"]', "bytes = None"]:
        expect_named(tool_schema, token, f"city: str, extra_@: {hint}, day: int = 1", NO_SCHEMA)
    above = "class Floor(IntEnum):\n    TOP = 9\n\n"
    expect_named(tool_schema, token, "city: str, extra_@: Floor, day: int", NO_SCHEMA, above)


@stage(3)
@cases(
    ("A parameter is a list.", "list[int]", {"type": "array", "items": INTEGER}, LIST),
    ("A parameter has two values.", 'Literal["train", "bus"]', {"enum": ["train", "bus"]}, LITERAL),
    ("A parameter is one of three numbers.", "Literal[0, 1, 2]", {"enum": [0, 1, 2]}, LITERAL),
    ("A parameter may be None.", "int | None = None", {"anyOf": [INTEGER, NULL]}, UNION),
    (
        "A parameter may be None, in the older spelling.",
        "Optional[str] = None",
        {"anyOf": [STRING, NULL]},
        UNION,
    ),
    ("A union has three parts.", "str | None | int", {"anyOf": [STRING, NULL, INTEGER]}, UNION),
    (
        "Hints are nested in each other.",
        'Annotated[list[list[str]] | None, "Stops"]',
        {
            "anyOf": [{"type": "array", "items": {"type": "array", "items": STRING}}, NULL],
            "description": "Stops",
        },
        NESTED,
    ),
)
def test_hints_of_real_functions(tool_schema, token, scenario, text, wanted, rule):
    """{scenario}"""
    schema = described(tool_schema, *defined(token, f"value: {text}"))
    expect_properties(schema, {"value": wanted})


@stage(3, AS_TEXT)
def test_a_hint_may_be_written_as_text(tool_schema, token):
    """The hints are written as text."""
    expect_properties(described(tool_schema, *defined(token, 'value: "int"')), {"value": INTEGER})
    parameters = """stops: "Stops", day: "Annotated[int | None, 'From 1']" = None"""
    function = defined(token, parameters, above="Stops = list[str]\n\n")
    day = {"anyOf": [INTEGER, NULL], "description": "From 1"}
    wanted = {"stops": {"type": "array", "items": STRING}, "day": day}
    expect_properties(described(tool_schema, *function), wanted)


@stage(3, NO_SCHEMA)
def test_an_unknown_type_deep_in_a_hint_names_its_parameter(tool_schema, token):
    """A part of a hint is in neither table."""
    hints = ["list[dict]", "int | bytes | None", "Optional[set[str]]", '"bytes"']
    for hint in [*hints, "Annotated[list[bytes | None], 'Parts']"]:
        expect_named(tool_schema, token, f"city: str, extra_@: {hint}, day: int", NO_SCHEMA)


@stage(3, NESTED)
def test_any_function_with_nested_hints(tool_schema, trace, token):
    """Functions with hints from both tables are described, one after another."""
    for rng, size in cases_for(tool_schema, trace, 48):
        expect_described(tool_schema, token, signature(rng, 1 + size // 4, depth=(size + 1) // 2))
    hint, wanted = "int", INTEGER
    for _ in range(12):
        hint, wanted = f"list[{hint}]", {"type": "array", "items": wanted}
    expect_properties(described(tool_schema, *defined(token, f"grid: {hint}")), {"grid": wanted})
