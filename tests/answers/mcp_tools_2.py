import functools
import itertools
import os
import queue
import string
import sys
import threading
import uuid
from collections import Counter
from contextlib import ExitStack


class ProtocolError(RuntimeError):
    pass


class McpClient:
    def __init__(self, command):
        self._child = start_server(command)
        self._inbox = queue.SimpleQueue()
        threading.Thread(target=self._pump, daemon=True).start()
        with ExitStack() as stack:
            stack.callback(self.close, 1)
            self.info = self.request(method="initialize", params=dict(HELLO))
            self.send({"method": "notifications/initialized", "params": {}})
            stack.pop_all()

    def _pump(self):
        with self._child.stdout as lines:
            for line in lines:
                with suppress(ValueError):
                    self._inbox.put([json.loads(line)])
        self._inbox.put(None)

    def send(self, message):
        line = json.dumps(message | {"jsonrpc": "2.0"}, ensure_ascii=False, separators=(",", ":"))
        print(line, file=self._child.stdin, flush=True)

    def request(self, method, params):
        ticket = uuid.uuid4().hex
        print("->", method)
        self.send(dict(params=params, method=method, id=ticket))
        for [message] in iter(self._inbox.get, None):
            match message:
                case {"method": _}:
                    pass
                case {"id": found, "error": error} if found == ticket:
                    raise ProtocolError(f"{method} failed ({error['code']}): {error['message']}")
                case {"id": found, "result": result} if found == ticket:
                    return result
        self._inbox.put(None)
        raise ConnectionResetError()

    def _pages(self, **params):
        page = self.request("tools/list", params)
        yield from page["tools"]
        if page.get("nextCursor") is not None:
            yield from self._pages(cursor=page["nextCursor"])

    def list_tools(self):
        return [*self._pages()]

    def call_tool(self, name, arguments):
        return self.request("tools/call", dict(arguments=arguments, name=name))

    def close(self, timeout=5):
        with suppress(BrokenPipeError):
            self._child.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(timeout=timeout)
        if self._child.poll() is None:
            self._child.kill()
            self._child.wait()


def forward(client, remote, /, **arguments):
    match client.call_tool(name=remote, arguments=arguments):
        case {"isError": True} as result:
            raise RuntimeError(f"{remote} reports: {result_text(result)}")
        case result:
            return result_text(result)


def mcp_toolbox(client, *, prefix=""):
    legal = set(string.ascii_letters + string.digits + "_-")
    listed = client.list_tools()
    names = ["".join(c if c in legal else "_" for c in prefix + t["name"])[:64] for t in listed]
    counts = Counter(names)
    spare = (name for n in itertools.count() if (name := f"tool-{n}") not in counts)
    return Toolbox(
        [
            Tool(
                name=name if counts[name] == 1 else next(spare),
                description=t.get("description") or "",
                parameters=t["inputSchema"],
                function=functools.partial(forward, client, t["name"]),
            )
            for name, t in zip(names, listed)
        ]
    )


class Shelf:
    def __init__(self, folder):
        self.base = os.path.realpath(folder)

    async def fetch(
        self,
        path: str = Field(description="Which document"),
        pages: list[int] | None = Field(default=None, description="Which pages; 1 is the first"),
    ) -> PdfText:
        """Fetch pages of a PDF."""
        print("reading", path, file=sys.stderr)
        try:
            real = Path(os.path.realpath(os.path.join(self.base, path), strict=True))
            real.relative_to(self.base)
            book = dict(enumerate(pdf_texts(real), 1))
        except (OSError, ValueError):
            raise ToolError(f"Not available: {path!r}") from None
        try:
            chosen = [{"number": n, "text": book[n]} for n in pages or book]
        except KeyError:
            raise ToolError(f"Choose from pages 1-{len(book)}.") from None
        return PdfText.model_validate({"page_count": len(book), "pages": chosen})


def make_server(folder):
    server = MCPServer("pdf", log_level=None)
    server.add_tool(Shelf(folder).fetch, name="read_pdf")
    return server
