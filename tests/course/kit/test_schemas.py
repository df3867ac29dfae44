"""Tools whose schemas others wrote, and what a model is told of a bad call."""

import socket
from typing import Literal

import pytest
from pydantic import BaseModel

from course import Tool, Toolbox, describe_tools, scripted


def tool(**schema):
    return Tool("t", "A tool.", {"type": "object", **schema}, lambda **arguments: arguments)


@pytest.mark.parametrize("schema", [{}, {"type": "object"}, {"type": "object", "properties": None}])
def test_a_tool_without_parameters_is_offered_as_openai_wants_it(schema):
    tools = Toolbox([Tool("now", "The time.", dict(schema), lambda: "noon")])
    assert tools.schemas[0]["function"]["parameters"] == {"type": "object", "properties": {}}
    scripted("Fine.")(messages=[{"role": "user", "content": "Hi"}], tools=tools.schemas)
    assert (tools["now"](), tools["now"](""), tools["now"].parameters) == ("noon", "noon", schema)
    assert describe_tools(tools, as_actions=True) == "- now[]: The time."


def test_every_array_is_offered_with_items_and_no_value_is_changed():
    bare = {"type": "array"}
    given = {"a": {"anyOf": [{"type": ["array", "null"]}]}, "items": bare, "c": {"default": bare}}
    [offer] = Toolbox([tool(properties=given)]).schemas
    assert offer["function"]["parameters"]["properties"] == {
        "a": {"anyOf": [{"type": ["array", "null"], "items": {}}]},
        "items": {"type": "array", "items": {}},
        "c": {"default": {"type": "array"}},
    }


UNREADABLE = [
    {"type": "string", "pattern": r"^\p{L}+$"},
    {"pattern": r"^(?<name>\w+)$"},
    {"$ref": "#/$defs/missing"},
    {"$ref": "#/properties/name"},
    {"type": "text"},
    {"minLength": "1"},
    {"oneOf": [{"pattern": r"\p{L}"}, {"pattern": r"\p{N}"}]},
    {"not": {"pattern": r"\p{N}"}},
    {"anyOf": [{"not": {"pattern": r"\p{N}"}}, {"type": "null"}]},
    True,
]


@pytest.mark.parametrize("rule", UNREADABLE, ids=str)
def test_a_rule_that_cannot_be_applied_is_left_to_the_tool_and_the_others_hold(rule):
    greet = tool(properties={"name": rule, "times": {"type": "integer"}}, required=["name"])
    assert greet(name="Zoë") == greet("Zoë") == {"name": "Zoë"}
    with pytest.raises(TypeError, match="times: 'two' is not of type 'integer'"):
        greet(name="Zoë", times="two")
    with pytest.raises(TypeError, match="'name' is a required property"):
        greet()


def test_a_pattern_for_names_may_be_unreadable_too():
    assert tool(patternProperties={r"^\p{L}$": {}}, additionalProperties=False)(é=1) == {"é": 1}


def test_a_ref_to_another_document_is_never_fetched(tmp_path):
    (file := tmp_path / "schema.json").write_text('{"type": "integer"}', encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for address in (file.as_uri(), f"http://127.0.0.1:{listener.getsockname()[1]}/s.json"):
            assert tool(properties={"a": {"$ref": address}})(a="text") == {"a": "text"}
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_ref_inside_the_schema_holds():
    with pytest.raises(TypeError, match="not of type 'integer'"):
        tool(properties={"a": {"$ref": "#/$defs/n"}}, **{"$defs": {"n": {"type": "integer"}}})(
            a="x"
        )


def test_a_multiple_is_worked_out_in_decimals():
    pay = tool(properties={"price": {"multipleOf": 0.01}})
    assert pay(price=19.99) == {"price": 19.99}
    with pytest.raises(TypeError, match="not a multiple"):
        pay(price=19.995)


@pytest.mark.parametrize(
    ("rule", "value"),
    [
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, 5),
        ({"enum": [5, 6]}, 5),
        ({"type": ["string", "null"]}, "5"),
        ({}, "5"),
    ],
)
def test_an_actions_input_is_text_only_where_the_schema_takes_text(rule, value):
    assert tool(properties={"a": rule})("5") == {"a": value}


class Stop(BaseModel):
    city: str


def pack(items: list[str] | str = "", stop: Stop | None = None, size: Literal[1] | str = 1):
    """Pack."""


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ({"items": [{"type": "array"}]}, "items.0: must be a string"),
        ({"items": 3}, "items: must be a list, or must be a string"),
        ({"stop": {}}, "stop.city: missing"),
        ({"colour": "red"}, "colour: no such parameter"),
    ],
)
def test_a_refusal_names_the_value_at_fault_in_the_models_own_terms(arguments, told):
    with pytest.raises(TypeError) as raised:
        Toolbox([pack])["pack"](**arguments)
    assert str(raised.value) == f"wrong arguments for pack(items, stop, size): {told}"
