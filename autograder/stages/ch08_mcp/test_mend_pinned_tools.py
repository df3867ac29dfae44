import copy

import pytest

from autograder.checking.expect import expect, expect_equal, stage
from autograder.checking.rules import Rule

KEEP = Rule("Keep a tool only if")
ORDER = Rule("Return the kept tools")


def tool(name):
    properties = {
        "city": {"type": "string", "description": "A city"},
        "stops": {"type": "array", "items": {"type": "string", "description": "A station"}},
    }
    schema = {"type": "object", "properties": properties, "required": ["city"]}
    return {"name": name, "description": "Look up a journey.", "inputSchema": schema}


def expect_kept(mend_pinned_tools, approved, listed, wanted):
    kept = mend_pinned_tools(copy.deepcopy(approved), copy.deepcopy(listed))
    with ORDER:
        whole = all(isinstance(one, dict) and "name" in one for one in kept)
        expect(whole, "Your list should hold the tools themselves, each a dict with its name.")
    names = [one["name"] for one in kept]
    expect_equal("Your list of tools, by name,", names, [one["name"] for one in wanted])
    with ORDER:
        expect_equal("Your list of tools", kept, wanted)


@stage(1, KEEP)
@pytest.mark.parametrize(
    ("what", "path"),
    [
        ("description", "description"),
        ("description for one parameter", "inputSchema properties city description"),
        ("description for a list's items", "inputSchema properties stops items description"),
        ("title at the top of its inputSchema", "inputSchema title"),
    ],
    ids=["description", "parameter", "items", "title"],
)
def test_a_changed_tool_is_left_out(mend_pinned_tools, token, what, path):
    """Both fares and seats were approved. Today, fares has a new {what}."""
    changed = place = tool("fares")
    *way, key = path.split()
    for step in way:
        place = place[step]
    place[key] = token("words")
    approved = [tool("fares"), tool("seats")]
    expect_kept(mend_pinned_tools, approved, [changed, tool("seats")], [tool("seats")])


@stage(1, KEEP)
def test_a_change_need_not_be_in_the_words(mend_pinned_tools):
    """Three tools were approved. Today, fares requires one more of its parameters, and a parameter
    of times has another type."""
    approved = [tool("fares"), tool("times"), tool("seats")]
    fares, times, seats = copy.deepcopy(approved)
    fares["inputSchema"]["required"].append("stops")
    times["inputSchema"]["properties"]["city"]["type"] = "object"
    expect_kept(mend_pinned_tools, approved, [fares, times, seats], [seats])


@stage(1, KEEP)
def test_a_new_tool_is_left_out(mend_pinned_tools):
    """Only find_trains was approved. Today there is also find, which differs only in its name."""
    approved = [tool("find_trains")]
    expect_kept(mend_pinned_tools, approved, [tool("find"), *approved], approved)


@stage(1, Rule(f"{KEEP.words} ... {ORDER.words}"))
def test_unchanged_tools_are_kept(mend_pinned_tools, token):
    """Four tools were approved. Today one is gone, and the rest are listed in another order. One
    of them has never had a description, or any parameters."""
    bare = {"name": "now", "inputSchema": {"type": "object"}}
    fares = tool("fares") | {"description": token("words")}
    listed = [tool("seats"), fares, bare]
    expect_kept(mend_pinned_tools, [bare, tool("gone"), fares, tool("seats")], listed, listed)


@stage(1, Rule("The order of a dict's keys"))
def test_keys_may_come_in_another_order(mend_pinned_tools):
    """The tool fares is as it was approved, but its inputSchema has its keys in another order."""
    today = tool("fares")
    today["inputSchema"] = dict(reversed(today["inputSchema"].items()))
    expect_kept(mend_pinned_tools, [tool("fares")], [today], [today])
