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
from autograder.checking.rules import Cause, Rule, Wrote, lacks, raised
from autograder.checking.watchdog import Stopped, time_limit
from autograder.stages.ch08_mcp.shared import warm_up
from autograder.stages.ch08_mcp.wire import (
    CALL,
    ENDED,
    HANDSHAKE,
    KILL,
    PAGES,
    REQUEST,
    SEND,
    listed,
    opened_wire,
)

LIST = Rule("`list_tools` asks for `tools/list`")
CLOSE = Rule("`close` closes the process's `stdin`")
PROTOCOL_ERROR = Rule("For a protocol error, raise")
FAILED_HANDSHAKE = Rule("Leave no process behind ... If the handshake fails")
READS_TO_THE_END = Cause(
    "`read` and `readlines` return only when the output ends, and the server keeps it open. Read "
    "one line at a time.",
    raised(Stopped, "was initialize, which it answered"),
    Wrote(r"stdout\.read(lines)?\(\)"),
)


@pytest.fixture(autouse=True)
def warm():
    warm_up()


@pytest.fixture
def wire(token):
    with opened_wire(token("word")) as opened:
        yield opened


def names_in(tools):
    if not isinstance(tools, list | tuple):
        return tools
    return [tool.get("name") if isinstance(tool, dict) else tool for tool in tools]


def expect_call(client, wire, name, arguments, **more):
    """The call reaches the server once, as it was made, and its whole result comes back."""
    before, sent = len(wire.messages("tools/call")), json.loads(json.dumps(arguments))
    result = client.call_tool(name, arguments)
    calls = [one["params"] for one in wire.messages("tools/call")[before:]]
    # The SDK logs no calls, and a client that took another line for its response may be early.
    if calls:
        with CALL:
            expect_equal("The number of calls that the server got for one", len(calls), 1)
            # A call with no arguments may leave them out, and any call may have `_meta`.
            got = {key: value for key, value in calls[0].items() if key != "_meta"}
            got = got if sent else {"arguments": {}} | got
            expect_equal("The dict of params that it got", got, {"name": name, "arguments": sent})
    if isinstance(result, dict) and wire.logged("sdk"):
        result = {key: value for key, value in result.items() if key != "structuredContent"}
    content = [{"type": "text", "text": f"{name} {sent.get('query', '')}: {wire.word}"}]
    wanted = {"content": content, **more, "isError": name == "broken"}
    expect_equal("What call_tool returned", result, wanted)


def expect_lookup(client, wire, query, name="lookup"):
    expect_call(client, wire, name, {"query": query})


@stage(1, Rule(f"{HANDSHAKE.words} ... {REQUEST.words}", READS_TO_THE_END))
def test_tools_are_listed_and_called(McpClient, wire, token):
    """The client connects, lists three tools, makes three calls, and then a request and a
    notification of its own. Each call's result has the keys error and method deep inside it."""
    tools = [listed("lookup", description=token("tool")), listed("other"), listed("Files.list")]
    more = {"structuredContent": {"error": None, "method": "by train", "id": 0}}
    with wire.serving(McpClient, tools, more=more) as command:
        client = McpClient(command)
        with LIST:
            expect_equal("What list_tools returned", client.list_tools(), tools)
        with CALL:
            falsy = {"query": token("first"), "skip": 0, "exact": False, "tag": "", "day": None}
            expect_call(client, wire, "lookup", falsy, **more)
            expect_call(client, wire, "lookup", {"query": token("second")}, **more)
            expect_call(client, wire, "Files.list", {}, **more)
        with REQUEST:
            params = {"note": token("note")}
            expect_equal("What request returned for ping", client.request("ping", params), {})
            sent = [one.get("params") for one in wire.messages("ping")]
            expect_equal("The list of params that the server got with ping", sent, [params])
        with SEND:
            message = {"method": "notifications/progress", "params": {"progress": 0}}
            client.send(dict(message))
            got = wire.await_message(message["method"])
            expect_equal("The message that the server got", got, {"jsonrpc": "2.0", **message})
        with HANDSHAKE:
            expect_equal("The number of servers that were started", len(wire.processes), 1)
            for method in "initialize", "notifications/initialized":
                what = f"The number of times that the server got {method}"
                expect_equal(what, len(wire.messages(method)), 1)


@stage(1, CLOSE)
def test_close_lets_the_server_leave(McpClient, wire):
    """The client connects and closes. The server takes a moment to tidy up when its input ends."""
    with wire.serving(McpClient, tidies=True) as command:
        McpClient(command).close(timeout=30)
        wire.expect_ended("close returned")
        expect(wire.logged("end") == ["left"], "The server was ended before it could tidy up.")


@stage(2, PAGES)
def test_every_page_is_read(McpClient, wire, token):
    """The server lists four tools on twelve pages. Only pages 2, 5 and 11 have any. The client
    lists them twice."""
    tools = [listed(f"{name}_{token(name)}") for name in ("read", "write", "add", "move")]
    pages = [{2: tools[:2], 5: tools[2:3], 11: tools[3:]}.get(n, []) for n in range(1, 13)]
    with wire.serving(McpClient, *pages) as command:
        client = McpClient(command)
        expect_equal("Your list, by name,", names_in(client.list_tools()), names_in(tools))
        again = client.list_tools()
        expect_equal("Your second list, by name,", names_in(again), names_in(tools))
        with LIST:
            expect_equal("Your second list", again, tools)


def line(**message):
    return json.dumps({"jsonrpc": "2.0", **message})


@stage(
    2,
    Rule(
        "Skip notifications",
        Cause(
            'A notification has no `id`, so `["id"]` fails on it. `.get("id")` does not.',
            raised(KeyError, "^'id'$"),
            Wrote(r"\['id'\]"),
        ),
    ),
)
def test_notifications_are_skipped(McpClient, wire, token):
    """Before each response, the server sends four notifications, of which one logs an error."""
    log = line(method="notifications/message", params={"level": "info", "data": "working"})
    data = {"id": "SAME ID", "error": "slow disk", "result": None}
    noise = [
        log,
        line(method="notifications/message", params={"level": "error", "data": data}),
        line(method="notifications/tools/list_changed"),
        log,
    ]
    with wire.serving(McpClient, noise=noise) as command:
        expect_lookup(McpClient(command), wire, token("query"))


def expect_refused(wire, action):
    error = expect_raises(RuntimeError, action)
    message = f"out of order, ticket {wire.word}"
    if message not in str(error):
        happened = f"Your error says {shown(str(error))}.\nIt should hold {message!r}."
        raise Mismatch(happened, got=str(error), wanted=message)


@stage(2, PROTOCOL_ERROR)
def test_the_two_kinds_of_error_are_kept_apart(McpClient, wire):
    """The server answers tools/list with a protocol error, and one call with another.
    Then a tool fails, with isError."""
    with wire.serving(McpClient, refuses=["tools/list", "gone"]) as command:
        client = McpClient(command)
        expect_refused(wire, client.list_tools)
        with Rule(f"{PROTOCOL_ERROR.words} ... The client stays usable"):
            expect_refused(wire, lambda: client.call_tool("gone", {"query": "trains"}))
        with Rule("The client stays usable ... is returned like any other"):
            expect_lookup(client, wire, "trains", "broken")


@stage(
    2,
    Rule(
        ENDED.words,
        Cause(
            'At the end of the output, `readline` gives `""` every time. Your code has no test for '
            "that.",
            raised(Stopped, "The server had ended"),
            Wrote(r"^\w+ = .*stdout\.readline\(\)$"),
            lacks(r"\b(if|while) (not )?(?!True)(\w+|len\(.*)(:| and| or)|[=!]= b?''|is None"),
        ),
    ),
)
def test_a_server_that_dies_is_noticed(McpClient, wire):
    """The server dies in the middle of a call. The client tries to send one more message, and is
    then closed."""
    with wire.serving(McpClient, dies_at="tools/call") as command:
        client = McpClient(command)
        expect_raises(ConnectionError, lambda: client.call_tool("lookup", {"query": "trains"}))
        with suppress(Exception):
            client.send({"method": "notifications/roots/list_changed"})
        with Rule(f"{ENDED.words} ... `close` still works"):
            client.close()
        with Rule(f"{CLOSE.words} ... Leave no process behind"):
            wire.expect_ended("close returned")


@stage(2, FAILED_HANDSHAKE)
def test_a_failed_handshake_leaves_no_process(McpClient, wire):
    """The server answers initialize with an error, and keeps running."""
    with wire.serving(McpClient, refuses=["initialize"]) as command:
        expect_refused(wire, lambda: McpClient(command))
        wire.expect_ended("McpClient raised")


@stage(2, FAILED_HANDSHAKE)
def test_a_server_that_dies_in_the_handshake_is_waited_for(McpClient, wire):
    """The server's output ends before it has answered initialize."""
    with wire.serving(McpClient, dies_at="initialize") as command:
        with Rule(f"{ENDED.words} ... If the handshake fails"):
            expect_raises(ConnectionError, lambda: McpClient(command))
        wire.expect_ended("McpClient raised")


@stage(2, Rule(f"{CLOSE.words} ... {KILL.words}", *KILL.causes))
def test_a_server_that_stays_is_killed(McpClient, wire):
    """The server ignores the end of its input. The client is closed with timeout=0.01."""
    with wire.serving(McpClient, stays=True) as command:
        client = McpClient(command)
        with wire.noting_waits() as expired:
            client.close(timeout=0.01)
        wire.expect_ended("close returned")
        with CLOSE:
            longest = max(expired, default=0)
            expect(longest < 0.5, f"Your client waited with a timeout of {longest}, and not 0.01.")


ON_THE_CLASS = r"^(McpClient|type\(self\)|self\.__class__)\.\w+(: \w+)? = "
TWO_CLIENTS = Rule(
    "Two clients can be open at once",
    Cause(
        "Your code keeps the process on the class, which all clients share. Keep it on `self`.",
        raised(Mismatch, "went to the other server"),
        Wrote(ON_THE_CLASS + r"start_server\("),
    ),
    Cause(
        "Your code counts ids on the class, so a new client sets the count back for all of them. "
        "Count on `self`.",
        raised(Mismatch, "an id for the second time"),
        Wrote(ON_THE_CLASS + r"([01]$|.*count\()"),
    ),
)


@stage(2, TWO_CLIENTS)
def test_two_clients_keep_apart(McpClient, token):
    """One client makes two calls. A second connects to another server, and each makes a call. Then
    the first is closed, and the second makes one more."""
    with (
        opened_wire(token("one"), "The first server:") as one,
        opened_wire(token("other"), "The second server:") as other,
        one.serving(McpClient) as command,
        other.serving(McpClient) as other_command,
    ):
        first = McpClient(command)
        for query in "trains", "buses":
            expect_lookup(first, one, query)
        second = McpClient(other_command)
        expect(other.processes, "The second client started no server of its own.")
        for name, client, own, foreign in (
            ("first", first, one, other),
            ("second", second, other, one),
        ):
            before = len(foreign.messages("tools/call"))
            try:
                expect_lookup(client, own, token(name))
            except Mismatch:
                is_astray = len(foreign.messages("tools/call")) > before
                expect(not is_astray, f"The {name} client's call went to the other server.")
                raise
        first.close()
        expect(not other.logged("closed"), "Closing the first client ended the second's server.")
        one.expect_ended("The first client's close returned")
        expect_lookup(second, other, "boats")


MINE = "Your response is the JSON object that has your id ... Skip every other line"


@stage(3)
@pytest.mark.parametrize(
    ("scenario", "noise", "rule"),
    [
        (
            "results and errors for requests that this client never made",
            [
                line(id="LOWER ID", result={}),
                line(id="HIGHER ID", result={}),
                line(id="old-7", error={"code": -32603, "message": "Too late."}),
                line(id=None, error={"code": -32700, "message": "Eh?"}),
                line(result={}),
            ],
            Rule(MINE),
        ),
        (
            "requests of its own, two of which happen to have the same id",
            [
                line(id="SAME ID", method="ping"),
                line(id="HIGHER ID", method="ping"),
                line(id="SAME ID", method="roots/list", params={}),
            ],
            Rule(MINE),
        ),
        (
            "stray prints, of which some are JSON, and a blank line",
            ["Loading the timetable...", "", "42", "{'id': 1}", '["id"]', "null", "{}"],
            Rule(
                MINE,
                Cause(
                    'A blank line is `"\\n"`, and only `""` means that the output has ended. After '
                    "`strip`, your code cannot tell them apart.",
                    raised(ConnectionError),
                    Wrote(r"readline\(\)\.r?strip\("),
                ),
            ),
        ),
    ],
    ids=["stray ids", "ping", "prints"],
)
def test_only_the_response_counts(McpClient, wire, token, scenario, noise, rule):
    """Before each response, the server sends {scenario}."""
    with wire.serving(McpClient, noise=noise) as command:
        expect_lookup(McpClient(command), wire, token("query"))


@stage(3, Rule(f"{SEND.words} ... against a server on the official SDK"))
def test_a_server_of_the_official_sdk(McpClient, wire, token):
    """A server on the official SDK lists its tool, and is called with Chinese text on two lines."""
    with wire.serving(McpClient, [listed("lookup")], sdk=2 * time_limit()) as command:
        client = McpClient(command)
        with LIST:
            expect_equal("Your list, by name,", names_in(client.list_tools()), ["lookup"])
        with CALL:
            expect_lookup(client, wire, f"苏州\n{token('query')}")
        with CLOSE:
            client.close()
            wire.expect_ended("close returned")
