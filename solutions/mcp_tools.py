"""Chapter 08: a client and a server for the Model Context Protocol."""

__all__ = ["McpClient", "make_server", "mcp_toolbox"]

# %% imports
import json
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field
from pypdf import PdfReader

from course import Tool, Toolbox

# %% start_server
HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "loopbook", "version": "1"},
}


def start_server(command: list[str]) -> subprocess.Popen[str]:
    """Start a program with text pipes to its `.stdin` and from its `.stdout`. Drop its log."""
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        encoding="utf-8",
        errors="replace",
    )


# %% response_to
def response_to(request: dict[str, Any]) -> dict[str, Any]:
    """What to send when a server asks something. `HELLO` offers it nothing but `ping`."""
    if request["method"] == "ping":
        return {"id": request["id"], "result": {}}
    return {"id": request["id"], "error": {"code": -32601, "message": "Method not found"}}


# %% McpClient
class McpClient:
    """Talks to one MCP server over stdio, one request at a time."""

    def __init__(self, command: list[str]) -> None:
        # Start the server and shake hands. If that fails, leave no process behind.
        ### BEGIN SOLUTION
        self.process: Any = start_server(command)
        self.last_id = 0
        try:
            self.request("initialize", HELLO)
            self.send({"method": "notifications/initialized"})
        except BaseException:
            self.close()
            raise
        ### END SOLUTION

    def send(self, message: dict[str, Any]) -> None:
        """Write one message as one line of JSON, with `"jsonrpc": "2.0"` added."""
        ### BEGIN SOLUTION
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
        self.process.stdin.flush()
        ### END SOLUTION

    def request(self, method: str, params: dict[str, Any]) -> Any:
        """Send a request with a new id, and return the result of the response to it."""
        ### BEGIN SOLUTION
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        for line in self.process.stdout:
            try:
                message = json.loads(line)
            except ValueError:
                continue
            if not isinstance(message, dict):
                continue
            if "method" in message and "id" in message:
                self.send(response_to(message))
            if message.get("id") == self.last_id and "method" not in message:
                if "error" in message:
                    raise RuntimeError(message["error"]["message"])
                return message["result"]
        raise ConnectionError(f"The server ended before it answered {method}.")
        ### END SOLUTION

    def list_tools(self) -> list[dict[str, Any]]:
        """Every tool of the server, from all pages."""
        ### BEGIN SOLUTION
        page = self.request("tools/list", {})
        tools = list(page["tools"])
        while page.get("nextCursor") is not None:
            page = self.request("tools/list", {"cursor": page["nextCursor"]})
            tools += page["tools"]
        return tools
        ### END SOLUTION

    def call_tool(self, name: str, arguments: dict[str, Any]) -> Any:
        """Call a tool, and return the whole result as the server sent it."""
        ### BEGIN SOLUTION
        return self.request("tools/call", {"name": name, "arguments": arguments})
        ### END SOLUTION

    def close(self, timeout: float = 5) -> None:
        """End the server's input, give it `timeout` seconds to leave, and then kill it."""
        ### BEGIN SOLUTION
        with suppress(OSError):  # The pipe is broken if the server has died.
            self.process.stdin.close()
        try:
            self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.process.stdout.close()
        ### END SOLUTION


# %% result_text
def result_text(result: dict[str, Any]) -> str:
    """A tool's result as text for a model. An image or the like is named, and left out."""
    parts, has_text = [], False
    for block in result.get("content") or []:
        held = block.get("resource") or block  # A file may be embedded, with its own text.
        has_text |= bool(held.get("text"))
        if "text" in held:
            parts.append(held["text"])
        else:
            about = [held[key] for key in ("name", "uri", "description") if held.get(key)]
            what = "link" if block["type"] == "resource_link" else f"{block['type']} left out"
            parts.append(f"[{', '.join([what, *about])}]")
    if not has_text and result.get("structuredContent") is not None:
        parts.append(json.dumps(result["structuredContent"], ensure_ascii=False))
    return "\n".join(parts)


# %% mcp_toolbox
def mcp_toolbox(client: "McpClient", *, prefix: str = "") -> Toolbox:
    """The server's tools as a toolbox. It works for as long as the client is open."""

    # For each listed tool: a name that the chat API accepts, and a function that calls the server.
    ### BEGIN SOLUTION
    def wrap(listed: dict[str, Any], name: str) -> Tool:
        def run(**arguments: Any) -> str:
            result = client.call_tool(listed["name"], arguments)
            if result.get("isError"):
                raise RuntimeError(result_text(result))
            return result_text(result)

        return Tool(name, listed.get("description") or "", listed["inputSchema"], run)

    tools: dict[str, Tool] = {}
    for listed in client.list_tools():
        name = legal = re.sub(r"[^a-zA-Z0-9_-]", "_", prefix + listed["name"])[:64]
        number = 1
        while name in tools:
            number += 1
            name = f"{legal[:58]}_{number}"
        tools[name] = wrap(listed, name)
    return Toolbox(tools)
    ### END SOLUTION


# %% pdf_texts
class Page(BaseModel):
    number: int
    text: str


class PdfText(BaseModel):
    page_count: int
    pages: list[Page]


def pdf_texts(file: Path) -> list[str]:
    """The text of each page. Raises ValueError if the file cannot be read as a PDF."""
    try:
        return [page.extract_text().strip() for page in PdfReader(file).pages]
    except Exception as error:  # A damaged file can make pypdf raise almost anything.
        raise ValueError(f"{file.name} cannot be read as a PDF.") from error


# %% make_server
def make_server(folder: Path) -> MCPServer:
    """A server, not yet running, whose one tool reads the PDFs in `folder`."""
    server = MCPServer("pdf", log_level=None)
    # Define read_pdf under @server.tool(), and return the server.
    ### BEGIN SOLUTION
    folder = folder.resolve()

    @server.tool()
    def read_pdf(
        path: Annotated[str, Field(description="The file's name, such as guide.pdf")],
        pages: Annotated[list[int] | None, Field(description="From 1. Omit for all.")] = None,
    ) -> PdfText:
        """Read the text of a PDF, or of some of its pages."""
        file = (folder / path).resolve()
        if not file.is_relative_to(folder):
            raise ToolError(f"{path} is outside the folder.")
        if not file.is_file():
            raise ToolError(f"There is no file {path}.")
        try:
            texts = pdf_texts(file)
        except ValueError:
            raise ToolError(f"{path} cannot be read as a PDF.") from None
        numbers = pages or range(1, len(texts) + 1)
        if not all(1 <= number <= len(texts) for number in numbers):
            raise ToolError(f"The pages of {path} run from 1 to {len(texts)}.")
        chosen = [Page(number=number, text=texts[number - 1]) for number in numbers]
        return PdfText(page_count=len(texts), pages=chosen)

    return server
    ### END SOLUTION
