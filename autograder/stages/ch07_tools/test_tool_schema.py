import textwrap
import typing

from autograder.checking.expect import (
    expect,
    expect_equal,
    expect_type,
    plain,
    shown,
    stage,
)
from autograder.stages.ch07_tools.shared import INTEGER, NULL, STRING, expect_refusal, unchecked
from autograder.stages.scenes import cases, filled


def defined(token, parameters, docstring="Book trip @."):
    """The source of a function with these parameters, and the function."""
    body = f'"""{docstring}"""' if docstring else "pass"
    source = filled(f"def book_@({parameters}) -> str:\n{textwrap.indent(body, '    ')}", token)
    names = {name: getattr(typing, name) for name in ("Annotated", "Literal", "Optional")}
    exec(source, names)
    return source, names[filled("book_@", token)]


def described(tool_schema, token, *definition):
    schema = unchecked(tool_schema, *defined(token, *definition))
    expect_type("tool_schema", schema, dict)
    expect_equal(
        "The list of your dict's keys",
        sorted(plain(schema)),
        ["description", "name", "parameters"],
        "Return a dict with the three keys of the example.",
    )
    parameters = schema["parameters"]
    expect(
        isinstance(parameters, dict)
        and plain(parameters.get("type")) == "object"
        and isinstance(parameters.get("properties"), dict),
        f'"parameters" is {shown(parameters)}.',
        'It is one schema for all the arguments: `{"type": "object", "properties": {...}, ...}`.',
    )
    return plain(schema)


def essence(schema):
    """A schema without what changes nothing: the order of choices, and harmless additions."""
    if not isinstance(schema, dict):
        return schema
    spare = {"default", "title", *["type"] * ("enum" in schema)}
    kept = {key: essence(part) for key, part in schema.items() if key not in spare and part != ""}
    for key in ("anyOf", "enum"):
        if isinstance(kept.get(key), list):
            kept[key] = sorted(map(essence, kept[key]), key=repr)
    return dict(sorted(kept.items()))


def expect_properties(schema, token, wanted):
    properties = schema["parameters"]["properties"]
    expect_equal(
        "The list of properties",
        sorted(properties),
        sorted(filled(list(wanted), token)),
        "Make one for each parameter in the signature. `return` is not a parameter.",
    )
    for name, should in wanted.items():
        name = filled(name, token)
        should = {key: filled(part, token) for key, part in should.items()}
        expect(
            essence(properties[name]) == essence(should),
            f"The schema of {name} is {shown(properties[name])}.\nIt should be {should}.",
        )


@stage(1, cause="The name is `function.__name__`, and the description is the whole docstring.")
def test_the_name_and_the_docstring_describe_the_tool(tool_schema, token):
    """The docstring has two paragraphs."""
    schema = described(tool_schema, token, "city: str", "Book a trip.\n\nNever for group @.\n")
    expect_equal("The name", schema["name"], filled("book_@", token))
    wanted = filled("Book a trip.\n\nNever for group @.", token)
    expect(
        str(schema["description"]).split() == wanted.split(),
        f"The description is {shown(schema['description'])}.\nIt should be {wanted!r}.",
    )


@stage(1, cause="Look each hint up in `JSON_TYPES`. Beware of `issubclass`: a bool is an int.")
def test_each_plain_type_has_its_json_name(tool_schema, token):
    """The function has a parameter of each plain type."""
    schema = described(tool_schema, token, "city_@: str, nights: int, price: float, pets: bool")
    others = {"price": {"type": "number"}, "pets": {"type": "boolean"}}
    expect_properties(schema, token, {"city_@": STRING, "nights": INTEGER, **others})


@stage(
    1,
    cause="The text in `Annotated` is the description, and its first part is the type. "
    "`get_type_hints` drops the text unless you pass `include_extras=True`.",
)
def test_annotated_text_describes_a_parameter(tool_schema, token):
    """Only the first of two integers has a description."""
    schema = described(tool_schema, token, 'nights: Annotated[int, "At most @"], guests: int')
    wanted = {"nights": INTEGER | {"description": "At most @"}, "guests": INTEGER}
    expect_properties(schema, token, wanted)


@stage(
    1,
    cause="A parameter is required when `parameter.default is parameter.empty`. "
    '0, "" and None are defaults like any other.',
)
def test_only_parameters_without_a_default_are_required(tool_schema, token):
    """Three of five parameters have a default, and one of the others is keyword-only."""
    parameters = 'city: str, pets: int = 0, note: str = "", seat: str = None, *, day_@: int'
    required = described(tool_schema, token, parameters)["parameters"].get("required")
    wanted = filled(["city", "day_@"], token)
    expect(
        isinstance(required, list) and sorted(required, key=repr) == wanted,
        f'"required" is {shown(required)}.\nIt should be {wanted}.',
    )


@stage(2, cause="Without it, a schema lets through any argument that the model makes up.")
def test_other_arguments_are_barred(tool_schema, token):
    """The function has one parameter, and the model must not send another."""
    parameters = described(tool_schema, token, "city: str")["parameters"]
    expect_equal('"additionalProperties"', parameters.get("additionalProperties"), False)


@stage(2, cause="Start each schema from nothing. Is a list or a dict of yours shared?")
def test_a_function_may_have_no_parameters(tool_schema, token):
    """One function is described, and then one with no parameters."""
    described(tool_schema, token, "city: str")
    parameters = described(tool_schema, token, "")["parameters"]
    expect_equal('"properties"', parameters["properties"], {})
    expect_equal('"required"', parameters.get("required", []), [])


@stage(2, cause="With no description, the model can only guess what a tool does. Raise instead.")
def test_a_docstring_is_needed(tool_schema, token):
    """The function has no docstring."""
    expect_refusal(TypeError, lambda: unchecked(tool_schema, *defined(token, "city: str", "")))


GUESS = "Do not guess a type or skip the parameter: raise TypeError, and name it."
BY_NAME = "A model passes each argument by its name. Look at `parameter.kind`."


@stage(2)
@cases(
    ("A parameter has no hint.", "city: str, extra_@", TypeError, GUESS),
    ("A parameter's type is not in the tables.", "city: str, extra_@: bytes", TypeError, GUESS),
    ("The function takes *args.", "city: str, *extra_@: str", TypeError, BY_NAME),
    ("The function takes **kwargs.", "city: str, **extra_@: str", TypeError, BY_NAME),
    ("A parameter is positional-only.", "extra_@: str, /, city: str", TypeError, BY_NAME),
)
def test_a_parameter_that_cannot_be_described(tool_schema, token, scenario, text, wanted, rule):
    """{scenario}"""
    message = expect_refusal(wanted, lambda: unchecked(tool_schema, *defined(token, text)))
    name = filled("extra_@", token)
    expect(
        name in message,
        f"Your message is {shown(message)}.\nIt should name {name}.",
        "The programmer who reads it needs to know which parameter to mend.",
    )


@stage(3)
@cases(
    (
        "A parameter is a list.",
        "value: list[int]",
        {"type": "array", "items": INTEGER},
        "For `list[T]`, `get_origin` gives `list`, and `items` is the schema of T.",
    ),
    (
        "A parameter has two allowed values.",
        'value: Literal["train", "bus @"]',
        {"enum": ["train", "bus @"]},
        "For a `Literal`, `get_args` gives the values, which go in a list under `enum`.",
    ),
    (
        "A parameter may be None.",
        "value: int | None = None",
        {"anyOf": [INTEGER, NULL]},
        "The origin of `int | None` is `UnionType`, and `anyOf` holds the schema of each part.",
    ),
    (
        "A parameter may be None, in the older spelling.",
        "value: Optional[str] = None",
        {"anyOf": [STRING, NULL]},
        "A union has two spellings. Accept the origin `Union` as well as `UnionType`.",
    ),
    (
        "Hints are nested in each other.",
        'value: Annotated[list[list[str]] | None, "Stops of @"]',
        {
            "anyOf": [{"type": "array", "items": {"type": "array", "items": STRING}}, NULL],
            "description": "Stops of @",
        },
        "The part inside a hint can be any hint. Let your helper call itself.",
    ),
    (
        "A hint is written as text.",
        'value: "int"',
        INTEGER,
        "`parameter.annotation` leaves such a hint as text. `get_type_hints` looks it up.",
    ),
)
def test_hints_of_real_functions(tool_schema, token, scenario, text, wanted, rule):
    """{scenario}"""
    expect_properties(described(tool_schema, token, text), token, {"value": wanted})


@stage(3, cause="Hand the parameter's name down to each inner hint, or add it on the way out.")
def test_an_unknown_type_deep_in_a_hint_names_its_parameter(tool_schema, token):
    """A parameter is an annotated list of a union, and one part of that is in neither table."""
    function = defined(token, "extra_@: Annotated[list[bytes | None], 'Parts']")
    message = expect_refusal(TypeError, lambda: unchecked(tool_schema, *function))
    name = filled("extra_@", token)
    expect(name in message, f"Your message is {shown(message)}.\nIt should hold {name!r}.")
