import copy
import inspect
from contextlib import suppress

import pytest

from autograder.checking.expect import (
    Mismatch,
    expect,
    expect_equal,
    expect_raises,
    shown,
    stage,
)
from autograder.checking.rules import Cause, Rule, Wrote, lacks
from autograder.stages.ch08_mcp.shared import warm_up
from autograder.stages.ch08_mcp.wire import listed
from course.models.rules import TOOL_NAME

MAKE = Rule("Make a `Tool(name, description, parameters, function)`")
CALLS = Rule("The function takes keyword arguments")
IS_ERROR = Rule("If `isError` is true")
OWN_ERRORS = Rule("Let the client's own errors out")
PREFIX = Rule("Two servers may use the same name ... The server knows only its own")
LEGAL = Rule("In the prefixed name, replace each character")
CLASH = Rule("If names then clash")
ANYTHING = {"type": "object"}


def text(*texts, **more):
    return {"content": [{"type": "text", "text": one} for one in texts], **more}


class Listed:
    """Stands in for an open client. A tool's result holds `token(name)`, unless one is given."""

    def __init__(self, token, *tools, result=None):
        self._token, self._tools, self.result = token, list(tools), result
        self.calls = []

    def __repr__(self):
        return f"a client that lists {', '.join(tool['name'] for tool in self._tools)}"

    def list_tools(self):
        return copy.deepcopy(self._tools)

    def call_tool(self, name, arguments):
        self.calls.append({"name": name, "arguments": copy.deepcopy(arguments)})
        if name not in [tool["name"] for tool in self._tools]:
            return text(f"Unknown tool: {name}", isError=True)
        if isinstance(self.result, Exception):
            raise self.result
        return copy.deepcopy(self.result) or text(self._token(name))

    def close(self, timeout=5):
        with Rule("Of the client, use only"):
            raise Mismatch("Your code closed the client, which the tools still need.")


@pytest.fixture(autouse=True)
def warm():
    warm_up()


def expect_asked(tool, client, name, arguments):
    expect_equal(f"The number of calls to the server when {tool.name} ran", len(client.calls), 1)
    wanted = {"name": name, "arguments": arguments}
    expect_equal(f"The call to the server when {tool.name} ran", client.calls[0], wanted)


def expect_reaches(tool, client, name, arguments):
    """Calling the tool calls this one on the server, once. Its result is returned."""
    client.calls.clear()
    try:
        returned = tool(**copy.deepcopy(arguments))
    except Exception:
        if client.calls:
            expect_asked(tool, client, name, arguments)
        raise
    expect_asked(tool, client, name, arguments)
    return returned


def only_tool(mcp_toolbox, token, result):
    client = Listed(token, listed("read", description="Read."), result=result)
    return client, mcp_toolbox(client)["read"]


@stage(1, MAKE)
def test_listed_tools_are_offered(mcp_toolbox, token):
    """The server lists three tools, each with its own description and schema."""
    schema = {
        "type": "object",
        "title": "Count",
        "properties": {token("parameter"): {"$ref": "#/$defs/size"}},
        "$defs": {"size": {"type": "integer", "default": 0}},
        "additionalProperties": False,
    }
    long = f"Count {token('b')}.\n\n{'It counts with care. ' * 60}Done."
    tools = [
        listed("lookup", description=f"Look up {token('a')}.", title="Finder"),
        listed("count", description=long, inputSchema=schema, outputSchema=ANYTHING),
        listed("now", description="Tell the time.", inputSchema=ANYTHING),
    ]
    client = Listed(token, *tools)
    toolbox = mcp_toolbox(client)
    expect_equal("Your toolbox, by name,", list(toolbox), ["lookup", "count", "now"])
    for one in tools:
        tool = toolbox[one["name"]]
        expect_equal(f"The description of {tool.name}", tool.description, one["description"])
        with Rule("parameters are the `inputSchema`, as it is"):
            expect_equal(f"The schema of {tool.name}", tool.parameters, one["inputSchema"])
    with CALLS:
        expect(not client.calls, "Making the toolbox called a tool.")


@stage(
    1,
    Rule(
        CALLS.words,
        Cause(
            "The first tool's function called the last tool. A function made in a loop reads the "
            "loop's variable when it is called, and by then the loop is over. Make each one in a "
            "helper that gets the tool as an argument.",
            lambda seen: (seen.got["name"], seen.wanted["name"]) == ("last", "first"),
            lacks(r"\[-1\]|reversed|\.pop\(|\bglobal |\bnonlocal "),
        ),
    ),
)
def test_each_tool_calls_its_own_on_the_server(mcp_toolbox, token):
    """The server lists three tools, and each is called. Then the first is called twice more, with
    no arguments."""
    names = ("first", "middle", "last")
    client = Listed(token, *(listed(n, description="A.", inputSchema=ANYTHING) for n in names))
    toolbox = mcp_toolbox(client)
    arguments = [
        {"query": token("query")},
        {"skip": 0, "exact": False, "tag": "", "day": None, "stops": []},
        {"where": {"city": "苏州", "days": [6, 7]}, "price": 2.5},
        {},
        {},
    ]
    for name, sent in zip([*names, "first", "first"], arguments, strict=True):
        returned = expect_reaches(toolbox[name], client, name, sent)
        expect_equal(f"What {name} returned", returned, token(name))


@stage(2, IS_ERROR)
@pytest.mark.parametrize("blocks", [1, 2, 0], ids=["isError", "two blocks", "no blocks"])
def test_a_failure_reaches_the_model_as_an_error(mcp_toolbox, token, blocks):
    """A tool's result has isError. Its number of blocks of text is {blocks}."""
    reasons = [f"no file {token(f'file {n}')}" for n in range(blocks)]
    client, tool = only_tool(mcp_toolbox, token, text(*reasons, isError=True))
    told = str(expect_raises(RuntimeError, lambda: tool(query="a.pdf")))
    for reason in reasons:
        if reason not in told:
            happened = f"Your error says {shown(told)}.\nIt should hold {reason!r}."
            raise Mismatch(happened, got=told, wanted=reason)
    with CALLS:
        expect_asked(tool, client, "read", {"query": "a.pdf"})


@stage(2, OWN_ERRORS)
@pytest.mark.parametrize("kind", [ConnectionError, RuntimeError], ids=lambda kind: kind.__name__)
def test_the_clients_error_comes_out(mcp_toolbox, token, kind):
    """A tool is called, and the client raises {kind.__name__}."""
    client, tool = only_tool(mcp_toolbox, token, kind(token("reason")))
    told = str(expect_raises(kind, lambda: tool(query="a.pdf")))
    happened = f"Your error says {shown(told)}.\nThe client's said {token('reason')!r}."
    expect(token("reason") in told, happened)
    expect_asked(tool, client, "read", {"query": "a.pdf"})


@stage(2, Rule(f"{CALLS.words} ... {IS_ERROR.words}"))
def test_a_result_may_say_that_it_is_no_error(mcp_toolbox, token):
    """A result has isError: false, and a text that begins with the word Error."""
    words = f"Error: see the codes on page {token('page')}"
    _, tool = only_tool(mcp_toolbox, token, text(words, isError=False))
    expect_equal("What the tool returned", tool(query="codes"), words)


@stage(2, PREFIX)
def test_a_prefix_keeps_two_servers_apart(mcp_toolbox, token):
    """Two servers list the same three tools. One gets the prefix docs, and the other none. Then
    the first is made into a toolbox again."""
    names = ["search", "docs_list", token("name")]
    one, other = (Listed(token, *(listed(n, description="A.") for n in names)) for _ in range(2))
    uses = [(one, "docs"), (other, ""), (one, "docs")]
    toolboxes = [mcp_toolbox(client, prefix=prefix) for client, prefix in uses]
    for number, (toolbox, (client, prefix)) in enumerate(zip(toolboxes, uses, strict=True), 1):
        wanted = [prefix + name for name in names]
        expect_equal(f"Toolbox {number}, by name,", list(toolbox), wanted)
        for name in names:
            expect_reaches(toolbox[prefix + name], client, name, {"query": "trains"})


def names_taken_by(function):
    """The parameters of a tool's own function, which a server's tool could have too."""
    with suppress(TypeError, ValueError):
        names = inspect.signature(getattr(function, "func", function)).parameters
        return [name for name in names if name != "self" and not name.startswith("_")]
    return []


@stage(
    2,
    Rule(
        "A tool's parameters can have any names",
        Cause(
            "Your function has a parameter of its own with a default, and the tool's argument of "
            "the same name replaces it. Let it take `**arguments` and nothing else.",
            lambda seen: seen.got["arguments"].keys() < seen.wanted["arguments"].keys(),
            Wrote(r"(def \w+\(|lambda )(\*, )?[a-z]\w*(: [^=]+)?=.*\*\*\w+"),
        ),
    ),
)
def test_any_parameter_name_gets_through(mcp_toolbox, token):
    """A tool's parameters have names that a program might use for itself, such as name and tool."""
    own = names_taken_by(only_tool(mcp_toolbox, token, None)[1].function)
    arguments = {key: token(key) for key in ("name", "tool", "client", "arguments", *own)}
    schema = {"type": "object", "properties": {key: {"type": "string"} for key in arguments}}
    client = Listed(token, listed("register", description="Register.", inputSchema=schema))
    expect_reaches(mcp_toolbox(client)["register"], client, "register", arguments)


OWN_NAME = Rule("calls that tool on the server ... Two servers may ... knows only its own")


@stage(
    3,
    Rule(
        LEGAL.words,
        Cause(
            "`\\w` and `isalnum` let accents through. Spell it out: `[^a-zA-Z0-9_-]`.",
            lambda seen: "my_repo_café" in seen.got,
            Wrote(r"\\[wW]|isalnum|isalpha"),
        ),
    ),
)
def test_names_are_made_legal(mcp_toolbox, token):
    """The names hold dots, an accent and other signs, or are too long. The prefix has a dot too."""
    word = token("name")
    names = {
        f"files.{word}.read": f"my_files_{word}_read",
        "repo/café": "my_repo_caf_",
        "Get-it_09": "my_Get-it_09",
        "get-it_09": "my_get-it_09",
        ".a::b [^٣]": "my__a__b_____",
        word * 12: f"my_{word * 12}"[:64],
        "y" * 61: "my_" + "y" * 61,
        "z" * 62: "my_" + "z" * 61,
    }
    client = Listed(token, *(listed(name, description="A tool.") for name in names))
    toolbox = mcp_toolbox(client, prefix="my.")
    expect_equal("Your toolbox, by name,", list(toolbox), list(names.values()))
    with OWN_NAME:
        for name, legal in names.items():
            expect_reaches(toolbox[legal], client, name, {"query": "trains"})


@stage(3, CLASH)
@pytest.mark.parametrize(
    ("scenario", "prefix", "names"),
    [
        (
            "Four names are the same once they are legal. Others are that name with a number",
            "",
            ["a.b", "a_b_2", "a_b", "a/b", "a_b_1", "a:b", "a_b_3", "a_b2"],
        ),
        (
            "With the prefix my., twelve long names are the same in their first 64 characters",
            "my.",
            [f"{'x' * 61}{letter}" for letter in "lkjihgfedcba"],
        ),
    ],
    ids=["short", "long"],
)
def test_names_that_clash_are_kept_apart(mcp_toolbox, token, scenario, prefix, names):
    """{scenario}."""
    client = Listed(token, *(listed(name, description=token(name)) for name in names))
    by_description = {one.description: one for one in mcp_toolbox(client, prefix=prefix).values()}
    for name in names:
        expect(token(name) in by_description, f"Your toolbox has lost the tool {name}.")
        tool = by_description[token(name)]
        fault = f"has {len(tool.name)} characters" if len(tool.name) > 64 else "is not legal"
        expect(TOOL_NAME.fullmatch(tool.name), f"The name {tool.name!r} {fault}.")
        with OWN_NAME:
            expect_reaches(tool, client, name, {"query": "trains"})


@stage(3, Rule("A description that is missing or null"))
def test_a_description_may_be_missing(mcp_toolbox, token):
    """One tool has a description. The next has only a title, and the last has null."""
    tools = (
        listed("full", description="A."),
        listed("bare", title="B"),
        listed("null", description=None),
    )
    got = {name: tool.description for name, tool in mcp_toolbox(Listed(token, *tools)).items()}
    expect_equal("The dict of descriptions", got, {"full": "A.", "bare": "", "null": ""})


IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}


@stage(3, Rule(f"{CALLS.words} ... A result may have several blocks"))
def test_a_result_has_several_blocks(mcp_toolbox, token):
    """A result holds an image, two texts and structuredContent."""
    result = text(token("one"), f"  {token('two')}\n", structuredContent={"stops": 2})
    result["content"].insert(0, IMAGE)
    wanted = f"[image left out]\n{token('one')}\n  {token('two')}\n"
    expect_equal(
        "What the tool returned", only_tool(mcp_toolbox, token, result)[1](query="x"), wanted
    )


@stage(3, CALLS)
@pytest.mark.parametrize(
    ("result", "wanted"),
    [(text(), ""), (text(structuredContent={"stops": 2}), '{"stops": 2}')],
    ids=["empty", "structured"],
)
def test_a_result_may_have_no_blocks(mcp_toolbox, token, result, wanted):
    """The result is {result}."""
    expect_equal(
        "What the tool returned", only_tool(mcp_toolbox, token, result)[1](query="x"), wanted
    )
