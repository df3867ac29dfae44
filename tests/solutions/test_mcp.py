"""Chapter 08 with real processes: its references, its kit, and what its checks leave behind."""

import asyncio
import json
import logging
import socket
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.server import MCPServer

from autograder import grade
from autograder.catalogue import CHECKOUT
from autograder.checking.guard import run_guarded
from autograder.checking.watchdog import OutOfTime, raise_in
from autograder.stages.ch08_mcp import visit
from autograder.stages.ch08_mcp.shared import warm_up
from autograder.stages.ch08_mcp.wire import listed, opened_wire
from course import Trace, call, make_pdf, save_server, scripted, serve_http
from course.world.mcp_servers.logs import fresh_logging
from solutions.loop import run_agent
from solutions.mcp_tools import HELLO, McpClient, make_server, mcp_toolbox, response_to, result_text
from tests.notebooks import answer, edited, namespace, reference, save, starter

OTHER_STYLE = (CHECKOUT / "tests" / "answers" / "mcp_tools.py").read_text(encoding="utf-8")
PAGE_TWO = {"path": "guide.pdf", "pages": [2]}
TEXT_OF_TWO = {"page_count": 2, "pages": [{"number": 2, "text": "Café"}]}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "guide.pdf").write_bytes(make_pdf(["Tiger Hill", "Café"]))
    return tmp_path


@pytest.fixture
def children(monkeypatch):
    """Every process that is started."""
    started, start = [], subprocess.Popen.__init__

    def note(process, *arguments, **options):
        start(process, *arguments, **options)
        started.append(process)

    monkeypatch.setattr(subprocess.Popen, "__init__", note)
    return started


def test_the_first_chapters_loop_uses_a_server_that_others_wrote():
    zones = {"source_timezone": "Asia/Shanghai", "target_timezone": "Asia/Tokyo"}
    chat = scripted(
        call("get_current_time", timezone="Nowhere/Atlantis"),
        call("convert_time", time="08:00", **zones),
        lambda request: json.loads(request["messages"][-1]["content"])["target"]["datetime"],
    )
    command = [sys.executable, "-m", "mcp_server_time", "--local-timezone", "UTC"]
    with closing(McpClient(command)) as client, Trace() as trace:
        result = run_agent(chat, "08:00 in Shanghai is what in Tokyo?", mcp_toolbox(client))
    assert (result.status, result.answer[10:]) == ("answered", "T09:00:00+09:00")
    refusal = trace.model_calls[1].messages[-1]["content"]
    assert refusal.startswith("Error") and "Nowhere/Atlantis" in refusal
    assert client.process.returncode == 0


def test_the_official_client_reads_a_pdf_over_stdio(folder):
    program, *arguments = save_server(make_server, folder / "reader.py")
    server = StdioServerParameters(command=program, args=[*arguments, str(folder)])

    async def read(log):
        async with Client(stdio_client(server, errlog=log)) as client:
            return await client.call_tool("read_pdf", PAGE_TWO)

    with (folder / "log").open("w", encoding="utf-8") as log:
        assert asyncio.run(read(log)).structured_content == TEXT_OF_TWO


@pytest.mark.parametrize("source", [reference("make_server"), OTHER_STYLE], ids=["ours", "other"])
def test_a_server_saved_from_cells_writes_only_json_rpc(source, folder):
    make = namespace("08_mcp", source)["make_server"]
    # The file's name is that of a module which the program imports.
    command = [*save_server(make, folder / "mcp.py"), str(folder)]
    with closing(McpClient(command)) as client:
        client.send(
            {"id": 9, "method": "tools/call", "params": {"name": "read_pdf", "arguments": PAGE_TWO}}
        )
        assert json.loads(client.process.stdout.readline())["result"]["structuredContent"] == (
            TEXT_OF_TWO
        )
        client.process.stdin.close()
        assert client.process.stdout.read() == ""


def test_a_saved_program_has_the_latest_of_what_it_uses_and_no_more(tmp_path):
    cells = [
        "import math, string as letters\nSIDE = 1\nserver = 'a demo'",
        "SIDE, unused = 3, 0\ndef area(): return 0",
        "from dataclasses import dataclass\n@dataclass\nclass Square:\n    side: int = SIDE",
        "def area(): return math.pow(Square().side, 2)",
        "class Server:\n    def run(self): print(area(), self.folder.name)",
        "def make(folder):\n    server = Server()\n    server.folder = folder\n    return server",
    ]
    command = save_server(namespace("08_mcp", *cells)["make"], tmp_path / "program.py")
    assert subprocess.check_output([*command, "here"], text=True) == "9.0 here\n"
    program = (tmp_path / "program.py").read_text(encoding="utf-8")
    assert "a demo" not in program and "letters" not in program


def test_a_cell_that_ran_again_is_the_latest(tmp_path):
    cells = ["LIMIT = 1", "LIMIT = 2", "def make(): return LIMIT"]
    kernel = namespace("08_mcp", *cells)
    kernel.update(LIMIT=1, _ih=["", *cells, cells[0]])
    save_server(kernel["make"], tmp_path / "program.py")
    assert "LIMIT = 1" in (tmp_path / "program.py").read_text(encoding="utf-8")


def test_what_cannot_be_saved_or_served_is_refused(folder):
    for unfit in (make_server(folder), lambda: None):
        with pytest.raises(TypeError, match="top level of a cell"):
            save_server(unfit, folder / "program.py")
    make = namespace("08_mcp", "for looped_over in [1]: pass\ndef make(): return looped_over")
    with pytest.raises(ValueError, match="uses looped_over"):
        save_server(make["make"], folder / "program.py")
    assert not (folder / "program.py").exists()
    with pytest.raises(TypeError, match="not the server"), serve_http(make_server(folder)):
        pass


def logging_state():
    return list(logging.root.handlers), logging.root.level, logging.root.manager.disable


def test_http_is_served_quietly_and_only_inside_the_block(folder, capfd):
    async def read(url):
        http = httpx2.AsyncClient(trust_env=False)
        async with http, Client(streamable_http_client(url, http_client=http)) as client:
            return await client.call_tool("read_pdf", PAGE_TWO)

    noisy = namespace("08_mcp", OTHER_STYLE)["make_server"]
    before, threads = logging_state(), set(threading.enumerate())
    with pytest.raises(ZeroDivisionError), serve_http(noisy, folder) as url:
        assert asyncio.run(read(url)).structured_content == TEXT_OF_TWO
        raise ZeroDivisionError
    address = urlsplit(url)
    assert address.hostname == "127.0.0.1"
    socket.create_server((address.hostname, address.port)).close()
    assert (logging_state(), capfd.readouterr()) == (before, ("", ""))
    assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize(("seconds", "is_sdk"), [(60, True), (0.001, False)])
def test_the_script_stands_in_only_where_the_sdk_loads_too_slowly(seconds, is_sdk):
    with (
        opened_wire("word") as wire,
        wire.serving(SimpleNamespace(), [listed("lookup")], sdk=seconds) as command,
        closing(McpClient(command)) as client,
    ):
        result = client.call_tool("lookup", {"query": "苏州"})
        assert result_text(result) == "lookup 苏州: word"
        assert ("structuredContent" in result) == bool(wire.logged("sdk")) == is_sdk


@pytest.mark.parametrize(
    "change",
    [
        ("in self.process.stdout:", "in self.process.stdout.readlines():"),
        ("self.last_id = 0", "raise KeyError"),
        ("self.last_id = 0", "while True: pass"),
        ("        with suppress", "        return\n        with suppress"),
    ],
    ids=["blocks", "crashes", "spins", "never closes"],
)
def test_no_server_outlives_the_check_of_a_wrong_client(change, children, impatient, capfd):
    report = grade("McpClient", answer("McpClient", edited("McpClient", *change)))
    assert report.points == 0
    assert children and all(child.returncode is not None for child in children)
    logs = [Path(child.args[-1]) for child in children if child.args[0] == sys.executable]
    assert logs and not any(log.parent.exists() for log in logs)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("def", "while True: pass"),
        ("async def", "while True: pass"),
        ("async def", "import asyncio; await asyncio.Event().wait()"),
    ],
)
def test_no_thread_outlives_the_check_of_a_tool_that_never_ends(kind, body, impatient, capfd):
    changes = (
        "def read_pdf",
        f"{kind} read_pdf",
        "        file = ",
        f"        {body}\n        file = ",
    )
    before = set(threading.enumerate())
    report = grade("make_server", answer("make_server", edited("make_server", *changes)))
    assert "did not finish in time" in str(report)
    for thread in set(threading.enumerate()) - before:
        thread.join(1)
        assert not thread.is_alive()
    assert capfd.readouterr() == ("", "")


def test_a_tool_is_sent_no_second_stop_before_the_first_has_landed(impatient, monkeypatch):
    """The tool sits in a call that no exception interrupts, until the third try to stop it."""
    sent, tries, stop = [], [], visit._stop_learners_code
    (gate := threading.Lock()).acquire()

    def try_to_stop(thread):
        stop(thread)
        tries.append(thread)
        if len(tries) == 3:
            gate.release()

    monkeypatch.setattr(visit, "_stop_learners_code", try_to_stop)
    monkeypatch.setattr(visit, "raise_in", lambda *shot: (sent.append(shot), raise_in(*shot)))
    server = server_with("async def read_pdf(): gate.acquire()", gate=gate)
    warm_up()
    with visit.visiting() as visitor:
        assert isinstance(run_guarded(lambda: visitor.call(server, {}), {}).error, OutOfTime)
    assert len(sent) == 1 and not tries[0].is_alive()


def test_a_stop_that_hits_the_event_loop_stays_quiet(capfd):
    def stopped():
        raise OutOfTime

    tool = "async def read_pdf(): asyncio.get_running_loop().call_soon(stopped)"
    with visit.visiting() as visitor:
        result = visitor.call(server_with(tool, asyncio=asyncio, stopped=stopped), {})
    assert not result.is_error
    assert capfd.readouterr() == ("", "")


def server_with(tool, **names):
    names["__name__"] = "__main__"
    exec(tool, names)
    with fresh_logging():
        server = MCPServer("test")
    server.add_tool(names["read_pdf"])
    return server


def test_checking_a_server_that_logs_changes_nothing(capfd):
    before = logging_state()
    report = grade("make_server", namespace("08_mcp", OTHER_STYLE)["make_server"])
    assert report.points == 3
    assert (logging_state(), capfd.readouterr()) == (before, ("", ""))


def test_a_saved_notebook_earns_the_later_exercises_without_the_client(tmp_path, loopbook):
    answers = {name: reference(name) for name in ("mcp_toolbox", "make_server")}
    result = loopbook("check", save(starter("08_mcp", **answers), tmp_path / "a.ipynb"), "--json")
    [notebook] = json.loads(result.stdout)["notebooks"]
    assert [exercise["points"] for exercise in notebook["exercises"]] == [0, 3, 3]


def test_a_client_that_equals_everything_earns_nothing():
    source = """
class McpClient:
    def __init__(self, *_, **__): pass
    def __eq__(self, other): return True
    def __getattr__(self, name): return lambda *_, **__: self
"""
    assert grade("McpClient", answer("McpClient", source)).points == 0


def test_a_program_that_is_no_server_is_an_error():
    with pytest.raises(ConnectionError):
        McpClient([sys.executable, "-c", "print('hello')"])


def test_the_sdk_accepts_the_greetings_version():
    from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS

    assert HELLO["protocolVersion"] in HANDSHAKE_PROTOCOL_VERSIONS


def test_a_result_with_no_blocks_is_its_structured_content():
    assert result_text({"content": [], "structuredContent": {"city": "苏州"}}) == '{"city": "苏州"}'
    assert result_text({"content": []}) == ""


FILE = {"uri": "file:///a.txt"}


@pytest.mark.parametrize(
    ("block", "text"),
    [
        ({"type": "resource", "resource": FILE | {"text": "Words."}}, "Words."),
        (
            {"type": "resource", "resource": FILE | {"blob": "AA"}},
            "[resource left out, file:///a.txt]\n[7]",
        ),
        (
            {"type": "resource_link", "name": "a", "description": "Notes", **FILE},
            "[link, a, file:///a.txt, Notes]\n[7]",
        ),
        ({"type": "audio", "data": "AA"}, "[audio left out]\n[7]"),
    ],
)
def test_no_text_of_a_result_is_dropped(block, text):
    assert result_text({"content": [block], "structuredContent": [7]}) == text


def make_asking_server():
    from mcp.server.mcpserver import Context

    server = MCPServer("asking")

    @server.tool()
    async def knock(context: Context) -> str:
        """Wait for the client's answer to a ping."""
        await context.session.send_ping()
        return "answered"

    return server


def test_a_server_that_waits_for_its_ping_gets_an_answer(tmp_path):
    with closing(McpClient(save_server(make_asking_server, tmp_path / "asking.py"))) as client:
        # A client that stays silent would wait for ever.
        (rescue := threading.Timer(60, client.process.kill)).start()
        try:
            assert result_text(client.call_tool("knock", {})) == "answered"
        finally:
            rescue.cancel()


def test_any_other_request_of_a_servers_is_turned_down():
    response = response_to({"id": 0, "method": "roots/list"})
    assert (response["id"], response["error"]["code"]) == (0, -32601)
