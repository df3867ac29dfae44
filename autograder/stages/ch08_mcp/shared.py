"""What the checks of chapter 08 have in common."""

from functools import cache

from mcp.server import MCPServer

from autograder.stages.ch08_mcp.visit import visiting
from course.kit.schemas import breaches


@cache
def warm_up():
    """Libraries load parts of themselves on first use, which must not count as an answer's time."""
    breaches({}, {})
    with visiting() as visitor:
        server = MCPServer("warm", log_level=None)
        server.add_tool(lambda: "", name="read_pdf")
        visitor.call(server, {}, "legacy")
