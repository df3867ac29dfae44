import copy
from contextlib import suppress

import pytest

from autograder.checking.expect import (
    Mismatch,
    expect,
    expect_equal,
    said,
    shown,
    stage,
)
from autograder.stages.ch08_mcp.shared import warm_up
from autograder.stages.ch08_mcp.wire import listed
from course import call, scripted
from course.models.rules import TOOL_NAME
from solutions.loop import run_agent


def text(*texts, **more):
    return {"content": [{"type": "text", "text": one} for one in texts], **more}


class Listed:
    """Stands in for an open client. A tool's result holds `token(name)`, unless one is given."""

    def __init__(self, token, *tools, result=None):
        self._token, self._tools, self._result = token, list(tools), result
        self.calls = []

    def __repr__(self):
        return f"a client that lists {', '.join(tool['name'] for tool in self._tools)}"

    def list_tools(self):
        return copy.deepcopy(self._tools)

    def call_tool(self, name, arguments):
        self.calls.append([name, arguments])
        if name not in [tool["name"] for tool in self._tools]:
            return text(f"Unknown tool: {name}", isError=True)
        if isinstance(self._result, Exception):
            raise self._result
        return copy.deepcopy(self._result) or text(self._token(name))

    def close(self, timeout=5):
        raise Mismatch("Your code closed the client.", "The tools need it. Its owner closes it.")


@pytest.fixture(autouse=True)
def warm():
    warm_up()


def expect_reaches(tool, client, name, cause):
    """Calling the tool calls this one on the server, once."""
    client.calls.clear()
    with suppress(Exception):
        tool(query="trains")
    wanted = [[name, {"query": "trains"}]]
    expect_equal(f"What the server was asked when {tool.name} ran", client.calls, wanted, cause)


@stage(1, cause="Make a `Tool(name, description, parameters, function)` of each listed tool.")
def test_listed_tools_are_offered(mcp_toolbox, token):
    """The server lists two tools, each with its own description and schema."""
    schema = {"type": "object", "properties": {token("parameter"): {"type": "integer"}}}
    tools = [
        listed("lookup", description=f"Look up {token('a')}."),
        listed("count", description=f"Count {token('b')}.", inputSchema=schema),
    ]
    client = Listed(token, *tools)
    toolbox = mcp_toolbox(client)
    expect_equal("Your toolbox, by name,", list(toolbox), ["lookup", "count"])
    for one in tools:
        tool = toolbox[one["name"]]
        expect_equal(f"The description of {tool.name}", tool.description, one["description"])
        same = "What MCP calls `inputSchema` is what the chat API calls `parameters`."
        expect_equal(f"The schema of {tool.name}", tool.parameters, one["inputSchema"], same)
    later = "Give `Tool` a function that calls the server later, when the model asks."
    expect(not client.calls, "Making the toolbox called a tool.", later)


@stage(
    1, cause="The function takes `**arguments`, and passes them to `client.call_tool` as a dict."
)
def test_each_tool_calls_its_own_on_the_server(mcp_toolbox, token):
    """The server lists two tools. The first is called, and then the second."""
    client = Listed(token, listed("first", description="A."), listed("last", description="B."))
    toolbox = mcp_toolbox(client)
    for name in "first", "last":
        client.calls.clear()
        returned = toolbox[name](query=token("query"))
        late = (
            "A function made in a loop reads the loop's variable when it is called, and by then "
            "that is the last tool. Make each one in a helper that gets the tool as an argument."
        )
        cause = late if client.calls and client.calls[0][0] != name else ""
        wanted = [[name, {"query": token("query")}]]
        expect_equal("What the server was asked", client.calls, wanted, cause)
        expect_equal(
            f"What {name} returned", returned, token(name), "Return `result_text(result)`."
        )


@stage(2)
@pytest.mark.parametrize(
    ("scenario", "cause"),
    [
        (
            "the tool's result has isError",
            "With `isError`, the text is an error that looks like any other result. Raise it, so "
            "that the loop marks it for the model.",
        ),
        ("the client raises", "Let the client's error out of the tool. The loop reports it."),
    ],
    ids=["isError", "raises"],
)
def test_a_failure_reaches_the_model_as_an_error(mcp_toolbox, trace, token, scenario, cause):
    """Chapter 01's loop calls a tool, and {scenario}."""
    reason = f"no file {token('file')}"
    result = text(reason, isError=True) if "isError" in scenario else ConnectionError(reason)
    toolbox = mcp_toolbox(Listed(token, listed("read", description="Read."), result=result))
    run_agent(scripted(call("read", query="a.pdf"), "It is missing."), "Read a.pdf.", toolbox)
    told = "".join(said(trace, 2, "tool"))
    happened = f"The model was told {shown(told)}."
    expect(told.startswith("Error"), f"{happened} Nothing marks that as an error.", cause, at=2)
    why = "The model can mend its call only if it learns why. Keep the error's text."
    expect(reason in told, f"{happened}\nThat should hold {reason!r}.", why, at=2)
    expect(trace.tool_runs[-1].error, "Your tool returned its error, and should raise it.", cause)


@stage(2, cause="`isError` may be false as well as absent. Go by its value.")
def test_a_result_may_say_that_it_is_no_error(mcp_toolbox, token):
    """A result has isError: false, and a text that begins with the word Error."""
    words = f"Error codes are on page {token('page')}"
    client = Listed(token, listed("lookup", description="A."), result=text(words, isError=False))
    expect_equal("What the tool returned", mcp_toolbox(client)["lookup"](query="codes"), words)


@stage(2, cause="Put the prefix on the name that the model sees. The server knows only its own.")
def test_a_prefix_keeps_two_servers_apart(mcp_toolbox, token):
    """Two servers each have a tool called search. One gets a prefix, and the two are joined."""
    prefix = f"{token('prefix')}_"
    one, other = (Listed(token, listed("search", description="Search.")) for _ in range(2))
    toolbox = mcp_toolbox(one, prefix=prefix) | mcp_toolbox(other)
    expect_equal("The joined toolbox, by name,", list(toolbox), [f"{prefix}search", "search"])
    expect_reaches(toolbox[f"{prefix}search"], one, "search", "")
    expect_reaches(toolbox["search"], other, "search", "")


@stage(
    2,
    cause="A server's parameter can have any name, also one that your function uses for itself, "
    "as in `name=name`. Let it take `**arguments` and nothing else.",
)
def test_any_parameter_name_gets_through(mcp_toolbox, token):
    """A tool's parameters are called name, tool, client and arguments."""
    arguments = {key: token(key) for key in ("name", "tool", "client", "arguments")}
    schema = {"type": "object", "properties": {key: {"type": "string"} for key in arguments}}
    client = Listed(token, listed("register", description="Register.", inputSchema=schema))
    tool = mcp_toolbox(client)["register"]
    with suppress(RuntimeError):
        tool(**arguments)
    expect_equal("What the server was asked", client.calls, [["register", arguments]])


OWN_NAME = "Only the model sees the new name. Call the server with the name that it listed."


@stage(3, cause="Add the prefix, replace each illegal character with `_`, and cut to 64.")
def test_names_are_made_legal(mcp_toolbox, token):
    """The names hold dots, a slash and an accent, or are too long. The prefix has a dot too."""
    word = token("name")
    names = [f"files.{word}.read", "repo/café", "Get-it_2", word * 12]
    client = Listed(token, *(listed(name, description="A tool.") for name in names))
    toolbox = mcp_toolbox(client, prefix="my.")
    wanted = [f"my_files_{word}_read", "my_repo_caf_", "my_Get-it_2", f"my_{word * 12}"[:64]]
    accent = "`\\w` and `isalnum` let accents through. Spell it out: `[^a-zA-Z0-9_-]`."
    cause = accent if "my_repo_café" in toolbox else ""
    expect_equal("Your toolbox, by name,", list(toolbox), wanted, cause)
    for legal, name in zip(wanted, names, strict=True):
        expect_reaches(toolbox[legal], client, name, OWN_NAME)


@stage(3, cause="While a name is taken, try another, such as one that ends in a rising number.")
def test_names_that_clash_are_kept_apart(mcp_toolbox, token):
    """Three names are the same once they are legal, and so are two long ones."""
    names = ["a.b", "a_b_2", "a_b", "a/b", "x" * 64 + ".one", "x" * 64 + ".two"]
    client = Listed(token, *(listed(name, description=token(name)) for name in names))
    toolbox = mcp_toolbox(client)
    by_description = {tool.description: tool for tool in toolbox.values()}
    for name in names:
        expect(token(name) in by_description, f"Your toolbox has lost the tool {name}.")
        tool = by_description[token(name)]
        room = "A name that you have changed must be legal too. Leave room for what you add."
        expect(TOOL_NAME.fullmatch(tool.name), f"A chat API refuses the name {tool.name}.", room)
        expect_reaches(tool, client, name, OWN_NAME)


@stage(3, cause='A server need not describe a tool. Then its description is `""`.')
def test_a_description_may_be_missing(mcp_toolbox, token):
    """One tool has no description, and another has null."""
    toolbox = mcp_toolbox(Listed(token, listed("bare"), listed("null", description=None)))
    expect_equal(
        "The list of descriptions", [tool.description for tool in toolbox.values()], ["", ""]
    )


@stage(3, cause="A result can hold any number of blocks, of several types. Use `result_text`.")
def test_a_result_has_several_blocks(mcp_toolbox, token):
    """A result holds an image and two texts."""
    result = text(token("one"), token("two"))
    result["content"].insert(0, {"type": "image", "data": "AAAA", "mimeType": "image/png"})
    tool = mcp_toolbox(Listed(token, listed("map", description="Map."), result=result))["map"]
    wanted = f"[image left out]\n{token('one')}\n{token('two')}"
    expect_equal("What the tool returned", tool(query="Suzhou"), wanted)
