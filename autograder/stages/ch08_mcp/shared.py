"""What the checks of chapter 08 have in common."""

from functools import cache

from mcp.server import MCPServer

from autograder.stages.ch08_mcp.visit import visiting


@cache
def warm_up():
    """Libraries load parts of themselves on first use, which must not count as an answer's time."""
    from jsonschema.validators import validator_for

    validator_for({})({}).is_valid({})
    with visiting() as visitor:
        server = MCPServer("warm", log_level=None)
        server.add_tool(lambda: "", name="read_pdf")
        visitor.call(server, {}, "legacy")
