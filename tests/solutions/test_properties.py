"""Any text gives a value or ValueError. How fast is for `benchmarks/parsers.py`."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.parsers import PARSERS, SHAPES
from course import Action, Final, Todo, calculate, find_json, is_cut_off, plain_labels
from solutions.planning import parse_plan
from solutions.react import parse_step
from solutions.reflection import parse_verdict
from solutions.todo import parse_todos

PIECES = [
    *"[]{}\"'\\,:`*#-\n \t［］：",
    *("Action:", "Action Input:", "Final Answer:", "Thought 1:", "Observation:", "Finish", "None"),
    *("<think>", "</think>", "```", '"steps"', '"passed"', '"score"', '"id"', '"description"'),
    *('"depends_on"', "true", "null", "NaN", "1e999", "1. ", "[x]", "[ ]", "x", "\ud800", "\0"),
]
texts = st.text() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
keys = st.sampled_from(
    ["steps", "id", "description", "tool", "args", "depends_on", "passed", "score"]
)
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=10,
)
containers = st.lists(values, max_size=3) | st.dictionaries(keys, values, max_size=4)
words = st.text("abc 苏州,.'\"", min_size=1).map(str.strip).filter(bool)
nested = st.recursive(words, lambda inner: st.tuples(inner, inner).map("{0[0]}[{0[1]}]".format))


def outcome(parser, text):
    try:
        return parser(text)
    except ValueError as error:
        assert str(error)
        return error


@given(texts | containers.map(json.dumps))
def test_any_text_gives_a_value_or_a_value_error(text):
    for parser in [*PARSERS, calculate]:
        assert outcome(parser, text) is not None


@pytest.mark.parametrize("shape", SHAPES)
def test_long_and_deep_text_gives_a_value_or_a_value_error(shape):
    text = SHAPES[shape](20_000)
    for parser in PARSERS:
        assert outcome(parser, text) is not None


@given(values)
def test_any_json_value_gives_todos_or_a_value_error(value):
    with suppress(ValueError):
        assert all(isinstance(todo, Todo) and todo.text for todo in parse_todos(value))


@given(
    containers, st.sampled_from([None, 2]), st.sampled_from(["{}", "So:\n```json\n{}\n```\nOK?"])
)
def test_json_is_found_in_prose(value, indent, frame):
    text = frame.replace("{}", json.dumps(value, indent=indent))
    assert (find_json(text), is_cut_off(text)) == ([value], False)


@given(st.dictionaries(keys, values, min_size=1, max_size=4), st.data())
def test_nothing_comes_from_a_cut_off_value(value, data):
    whole = json.dumps(value)
    cut = whole[: data.draw(st.integers(1, len(whole) - 1))]
    assert (find_json(cut), is_cut_off(cut)) == ([], True)
    assert isinstance(outcome(parse_plan, cut), ValueError)
    assert isinstance(outcome(parse_verdict, cut), ValueError)


@given(
    nested,
    st.sampled_from(["Action: {}", "**Action 2:** `{}`", "```\nThought: Hm.\nAction：{}\n```"]),
    st.sampled_from(["", "\nObservation: [x]", "\nFinal Answer: no"]),
)
def test_a_step_comes_back_as_it_was_written(value, frame, tail):
    assert parse_step(frame.format(f"search[{value}]") + tail) == Action("search", value)
    assert parse_step(plain_labels(frame.format(f"Finish[{value}]") + tail)) == Final(value)
