"""Practice for chapter 08."""

from collections.abc import Callable
from typing import Any

from course import Toolbox


# %% mend_pinned_tools
def mend_pinned_tools(
    approved: list[dict[str, Any]], listed: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Of the tools that a server lists today, keep those that are still as you approved them."""

    def pin_of(tool: dict[str, Any]) -> dict[str, Any]:
        return {
            "description": tool.get("description"),
            "parameters": tool["inputSchema"],
        }

    pins = {tool["name"]: pin_of(tool) for tool in approved}
    kept = []
    for tool in listed:
        if tool["name"] in pins and pins[tool["name"]] == pin_of(tool):
            kept.append(tool)
    return kept


# %% break_mcp_toolbox
def break_mcp_toolbox(version: Callable[..., Toolbox]) -> None:
    """Give `version` clients of your own, and assert what a right `mcp_toolbox` would do."""

    class FakeClient:
        """Lists a tool for each name. Notes each call in `calls`, and answers it with `result`."""

        def __init__(self, names: list[str], result: dict[str, Any]) -> None:
            self.names, self.result = names, result
            self.calls: list[tuple[str, dict[str, Any]]] = []

        def list_tools(self) -> list[dict[str, Any]]:
            rest = {"description": "A tool.", "inputSchema": {"type": "object"}}
            return [{"name": name, **rest} for name in self.names]

        def call_tool(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
            self.calls.append((name, arguments))
            return self.result

    done = {"content": [{"type": "text", "text": "Done."}]}
    ### BEGIN SOLUTION
    client = FakeClient(["find", "book"], done)
    assert version(client, prefix="rail_")["rail_find"](city="Suzhou") == "Done."
    assert client.calls == [("find", {"city": "Suzhou"})]

    tools = version(FakeClient(["book"], {**done, "isError": True}))
    raised = False
    try:
        tools["book"]()
    except RuntimeError:
        raised = True
    assert raised

    assert len(version(FakeClient(["a.b", "a_b"], done))) == 2
    ### END SOLUTION
