import json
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
from autograder.checking.watchdog import time_limit
from autograder.stages.ch08_mcp.shared import warm_up
from autograder.stages.ch08_mcp.wire import listed, opened_wire


@pytest.fixture(autouse=True)
def warm():
    warm_up()


@pytest.fixture
def wire(token):
    with opened_wire(token("word")) as opened:
        yield opened


def names_in(tools):
    return [tool.get("name") if isinstance(tool, dict) else tool for tool in tools]


def expect_lookup(client, wire, query, name="lookup"):
    content = [{"type": "text", "text": f"{name} {query}: {wire.word}"}]
    wanted = {"content": content, "isError": name == "broken"}
    result = client.call_tool(name, {"query": query})
    if isinstance(result, dict) and wire.logged("sdk"):
        result = {key: value for key, value in result.items() if key != "structuredContent"}
    expect_equal("What call_tool returned", result, wanted)


@stage(1, cause="`request` returns what is under `result`, and `call_tool` passes all of that on.")
def test_tools_are_listed_and_called(McpClient, wire, token):
    """The client connects, lists two tools, and makes two calls and a request of its own."""
    tools = [listed("lookup", description=f"Look up {token('tool')}."), listed("other")]
    with wire.serving(McpClient, tools) as command:
        client = McpClient(command)
        under = "Return the list that is under `tools` in the result, with its dicts as they came."
        expect_equal("What list_tools returned", client.list_tools(), tools, under)
        expect_lookup(client, wire, token("first"))
        expect_lookup(client, wire, token("second"), "other")
        expect_equal('What request("ping", {}) returned', client.request("ping", {}), {})
        once = "Start the server once, in `__init__`, and keep its process on `self`."
        expect_equal("The number of servers that were started", len(wire.processes), 1, once)


@stage(1)
def test_close_lets_the_server_leave(McpClient, wire):
    """The client connects and closes. The server takes a moment to tidy up when its input ends."""
    with wire.serving(McpClient, tidies=True) as command:
        McpClient(command).close(timeout=30)
        wire.expect_ended("close returned", "Close the process's `stdin`, and `wait` for it.")
        expect(
            wire.logged("end") == ["left"],
            "The server was killed before it could tidy up.",
            "Close its `stdin` and wait. Kill it only if it is still there after `timeout`.",
        )


@stage(2, cause="The list comes in pages. While a result has a `nextCursor`, ask for the next.")
def test_every_page_is_read(McpClient, wire, token):
    """The server lists its tools on four pages, of which the third is empty. It is asked twice."""
    first, second, last = (listed(f"tool_{token(name)}") for name in "abc")
    with wire.serving(McpClient, [first], [second], [], [last]) as command:
        client = McpClient(command)
        names = [tool["name"] for tool in (first, second, last)]
        expect_equal("Your list, by name,", names_in(client.list_tools()), names)
        fresh = "Start each `list_tools` with a new list, and with no cursor."
        expect_equal("Your second list, by name,", names_in(client.list_tools()), names, fresh)
        expect_lookup(client, wire, "trains", last["name"])


def line(**message):
    return json.dumps({"jsonrpc": "2.0", **message})


@stage(
    2,
    cause="The next line need not be your response. A notification has no `id`: skip it, and read "
    "on until a message has the id that you sent.",
)
def test_notifications_are_skipped(McpClient, wire, token):
    """Before each response, the server sends two log notifications."""
    log = line(method="notifications/message", params={"level": "info", "data": "working"})
    with wire.serving(McpClient, noise=[log, log]) as command:
        expect_lookup(McpClient(command), wire, token("query"))


@stage(2)
def test_the_two_kinds_of_error_are_kept_apart(McpClient, wire):
    """The server answers tools/list with a protocol error. Then a tool fails, with isError."""
    with wire.serving(McpClient, refuses="tools/list") as command:
        client = McpClient(command)
        cause = "A response has either `result` or `error`. Raise `RuntimeError` for an error."
        try:
            error = expect_raises(RuntimeError, client.list_tools, cause)
        except KeyError as missing:
            raise Mismatch(f"Your code raised KeyError: {missing}", cause) from None
        happened = f"Your error says {shown(str(error))}, and not what the server said."
        expect(wire.word in str(error), happened, "Pass on the error's `message`.")
        try:
            expect_lookup(client, wire, "trains", "broken")
        except RuntimeError as raised:
            whole = "A result with `isError` is still a result. Return it, for the model to read."
            raise Mismatch(f"call_tool raised {shown(raised)}.", whole) from None


@stage(
    2,
    cause='When the server ends, so does its output: `readline` gives `""`, and a `for` loop is '
    "over. Raise `ConnectionError` there.",
)
def test_a_server_that_dies_is_noticed(McpClient, wire):
    """The server dies in the middle of a call. Then the client is closed."""
    with wire.serving(McpClient, dies_at="tools/call") as command:
        client = McpClient(command)
        expect_raises(ConnectionError, lambda: client.call_tool("lookup", {"query": "trains"}))
        client.close()


@stage(2, cause="Closing `stdin` sends what is left in it, which fails. Ignore that `OSError`.")
def test_a_dead_server_can_be_closed(McpClient, wire):
    """The server dies. The client tries to send one more message, and is then closed."""
    with wire.serving(McpClient, dies_at="tools/call") as command:
        client = McpClient(command)
        with suppress(Exception):
            client.call_tool("lookup", {"query": "trains"})
        with suppress(Exception):
            client.send({"method": "notifications/roots/list_changed"})
        try:
            client.close()
        except OSError as error:
            raise Mismatch(f"close raised {shown(error)}.") from None


@stage(2, cause="If the handshake fails, close the client, and then let the error out.")
def test_a_failed_handshake_leaves_no_process(McpClient, wire):
    """The server answers initialize with an error, and keeps running."""
    with wire.serving(McpClient, refuses="initialize") as command:
        expect_raises(RuntimeError, lambda: McpClient(command))
        nobody = "The caller never gets this client, so `__init__` must close it before it raises."
        wire.expect_ended("McpClient raised", nobody)


@stage(
    2, cause="When `wait(timeout)` raises `TimeoutExpired`, `kill` the process and `wait` again."
)
def test_a_server_that_stays_is_killed(McpClient, wire):
    """The server ignores the end of its input. The client is closed with timeout=0.01."""
    with wire.serving(McpClient, stays=True) as command:
        McpClient(command).close(timeout=0.01)
        wire.expect_ended("close returned", "")


@stage(3)
@pytest.mark.parametrize(
    ("scenario", "noise", "cause"),
    [
        (
            "a result and an error for requests that this client never made",
            [line(id="old-7", result={}), line(id=None, error={"code": -32700, "message": "Eh?"})],
            "A message with an id need not be yours. Compare its id with the one that you sent, "
            "before you look at `result` or `error`.",
        ),
        (
            "a request of its own, which happens to have the same id",
            [line(id="SAME ID", method="ping")],
            "Each side numbers its own requests. A message with a `method` is never a response.",
        ),
        (
            "a stray print, a blank line and a number",
            ["Loading the timetable...", "", "42"],
            "Skip a line that is not JSON, and one that is JSON but no object. A blank line is "
            '`"\\n"`: only `""` means that the output has ended.',
        ),
    ],
    ids=["stray ids", "ping", "prints"],
)
def test_only_the_response_counts(McpClient, wire, token, scenario, noise, cause):
    """Before each response, the server sends {scenario}."""
    with wire.serving(McpClient, noise=noise) as command:
        expect_lookup(McpClient(command), wire, token("query"))


@stage(3, cause="Keep to `start_server`'s pipes, which are UTF-8, and send only what MCP defines.")
def test_a_server_of_the_official_sdk(McpClient, wire, token):
    """A server on the official SDK lists its tool, and is called with Chinese text on two lines."""
    with wire.serving(McpClient, [listed("lookup")], sdk=2 * time_limit()) as command:
        client = McpClient(command)
        expect_equal("Your list, by name,", names_in(client.list_tools()), ["lookup"])
        expect_lookup(client, wire, f"苏州\n{token('query')}")
        client.close()
        wire.expect_ended("close returned", "Close the process's `stdin`, and `wait` for it.")
