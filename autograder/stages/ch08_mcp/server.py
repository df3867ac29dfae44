"""The server that a learner's client starts in a check: `python server.py SCRIPT LOG`.

It follows a script, logs each line that crosses its pipes, and ends at the client's first breach of
the protocol. It also ends when left waiting, since nothing else can wake a client from `readline`.
A sandbox may hide the course's packages from it, so it imports none of them.
"""

import gc
import importlib
import io
import json
import os
import sys
import threading
import time
from typing import Any, NoReturn

MAX_MESSAGES = 40
TICK = 0.05
TIDYING_SECONDS = 0.03

Json = dict[str, Any]


class Pipes(io.RawIOBase):
    """Standard input and output, with a log, and a limit on silence."""

    def __init__(self, log: str) -> None:
        self._log = os.open(log, os.O_WRONLY | os.O_APPEND)
        self._output = io.BufferedWriter(io.FileIO(1, "w", closefd=False))
        self._lock = threading.RLock()
        self._ticks = 0

    def note(self, kind: str, text: str = "") -> None:
        """Add to the log."""
        with self._lock:
            self._ticks = 0
            os.write(self._log, json.dumps([kind, text]).encode() + b"\n")

    def end(self, reason: str) -> NoReturn:
        """Leave at once, and log why."""
        with self._lock:
            self.note("end", reason)
            os._exit(0)

    def end_after_silence(self, seconds: float) -> None:
        """Ticks are counted, and not the clock, so that a machine that stalls fails nobody."""

        def watch() -> None:
            while self._ticks * TICK < seconds:
                time.sleep(TICK)
                self._ticks += 1
            self.end("silence")

        threading.Thread(target=watch, daemon=True).start()

    def readable(self) -> bool:
        return True

    writable = readable

    def readinto(self, buffer: Any) -> int:
        data = os.read(0, len(buffer))
        buffer[: len(data)] = data
        self.note("client" if data else "closed", data.decode(errors="replace"))
        return len(data)

    def write(self, data: Any) -> int:
        self.note("server", bytes(data).decode(errors="replace"))
        try:
            self._output.write(data)
            self._output.flush()
        except OSError:
            self.end("unheard")
        return len(data)


class Scripted:
    """A server with no library behind it, which is stricter than most."""

    def __init__(self, script: Json, pipes: Pipes) -> None:
        self._script, self._pipes = script, pipes
        self._ids: list[object] = []
        self._greeted = False

    def run(self) -> None:
        """Answer until the input ends."""
        for number, line in enumerate(io.BufferedReader(self._pipes)):
            if number == MAX_MESSAGES:
                self._pipes.end("endless")
            if line.strip():
                self._pipes.note("read", line.decode(errors="replace"))
            try:
                message = json.loads(line) if line.strip() else None
            except ValueError:
                self._pipes.end("not_json")
            if message is not None and self._is_request(message):
                self._answer(message)

    def _is_request(self, message: Any) -> bool:
        end = self._pipes.end
        if not isinstance(message, dict):
            end("not_json")
        if message.get("jsonrpc") != "2.0":
            end("no_version")
        if "method" not in message:
            return False
        method = str(message["method"])
        if not self._ids and method != "initialize":
            end("no_handshake")
        if method.startswith("notifications/"):
            if "id" in message:
                end("notification_with_id")
            self._greeted |= method == "notifications/initialized"
            return False
        if not isinstance(message.get("id"), int | str):
            end("no_id")
        if message["id"] in self._ids:
            end("reused_id")
        if self._ids and not self._greeted:
            end("half_handshake")
        self._ids.append(message["id"])
        return True

    def _answer(self, request: Json) -> None:
        params = request.get("params")
        if not isinstance(params, dict | None):
            self._pipes.end("bad_params")
        response = {
            "jsonrpc": "2.0",
            "id": request["id"],
            **self._body(request["method"], params or {}),
        }
        lines, own = self._script.get("noise", []), request["id"]
        lower, higher = (
            (own - 1000, own + 1000) if isinstance(own, int) else (own[:-1], own + "000")
        )
        for mark, value in ("SAME ID", own), ("LOWER ID", lower), ("HIGHER ID", higher):
            lines = [line.replace(f'"{mark}"', json.dumps(value)) for line in lines]
        self._pipes.write("\n".join([*lines, json.dumps(response), ""]).encode())

    def _body(self, method: str, params: Json) -> Json:
        script, end = self._script, self._pipes.end
        if method == script.get("dies_at"):
            # First, so that a client which has seen the output end is sure to find its pipe broken.
            os.close(0)
            end("died")
        if any(name in script.get("refuses", []) for name in (method, params.get("name"))):
            return {"error": {"code": -32603, "message": f"out of order, ticket {script['word']}"}}
        if method == "initialize":
            if not {"protocolVersion", "capabilities", "clientInfo"} <= params.keys():
                end("bad_hello")
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "check", "version": "1"}}
            return {"result": {"protocolVersion": params["protocolVersion"], **about}}
        if method == "tools/list":
            for page in script["pages"]:
                if page["cursor"] == params.get("cursor"):
                    return {"result": page["result"]}
            end("bad_cursor")
        if method == "tools/call":
            arguments = params.get("arguments", {})
            if "name" not in params or not isinstance(arguments, dict):
                end("bad_call")
            text = f"{params['name']} {arguments.get('query', '')}: {script['word']}"
            result = {"content": [{"type": "text", "text": text}], **script.get("more", {})}
            return {"result": {**result, "isError": params["name"] == "broken"}}
        if method == "ping":
            return {"result": {}}
        return {"error": {"code": -32601, "message": "Method not found"}}


def sdk_loads_within(seconds: float) -> bool:
    """Whether the SDK can be imported so soon. On a slow machine the script has to stand in."""
    loader = threading.Thread(target=importlib.import_module, args=["mcp.server"], daemon=True)
    loader.start()
    loader.join(seconds)
    return not loader.is_alive() and "mcp.server" in sys.modules


def run_sdk(word: str, pipes: Pipes) -> None:
    """Serve `lookup`, as the script does, with the official SDK."""
    import logging

    from mcp.server import MCPServer

    logging.disable()
    server = MCPServer("check")

    @server.tool()
    def lookup(query: str) -> str:
        """Look something up."""
        return f"lookup {query}: {word}"

    pipes.note("sdk")
    server.run()


def main(script_file: str, log: str) -> None:
    """Serve, and end."""
    # This process is gone within seconds, and collecting would take a third of the SDK's loading.
    gc.disable()
    with open(script_file, encoding="utf-8") as file:  # noqa: PTH123 (pathlib is slow to import)
        script = json.load(file)
    pipes, patience = Pipes(log), script["patience"]
    if script.get("sdk") and sdk_loads_within(script["sdk"]):
        pipes.end_after_silence(2 * patience)
        sys.stdin = io.TextIOWrapper(io.BufferedReader(pipes), encoding="utf-8")
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(pipes), encoding="utf-8")
        run_sdk(script["word"], pipes)
    else:
        pipes.end_after_silence(patience)
        Scripted(script, pipes).run()
    if script.get("stays"):
        threading.Event().wait()
    if script.get("tidies"):
        time.sleep(TIDYING_SECONDS)
    pipes.end("left")


if __name__ == "__main__":
    main(*sys.argv[1:])
