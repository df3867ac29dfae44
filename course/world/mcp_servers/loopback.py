"""Serves an MCP server over streamable HTTP, to this computer only."""

import io
import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from typing import Any

from course.world.mcp_servers.logs import fresh_logging

GRACE_SECONDS = 2


@contextmanager
def serve_http(make: Callable[..., Any], *arguments: object) -> Iterator[str]:
    """Run the server `make(*arguments)` on a free loopback port, and give its URL.

    The port is closed when the block ends. The server's log is dropped.
    """
    import uvicorn

    if not callable(make):
        raise TypeError("serve_http takes the function that makes a server, not the server.")
    with ExitStack() as stack:
        stack.enter_context(fresh_logging())
        stack.enter_context(redirect_stderr(io.StringIO()))
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        app = make(*arguments).streamable_http_app()
        config = uvicorn.Config(
            app, log_config=None, ws="none", timeout_graceful_shutdown=GRACE_SECONDS
        )
        web = uvicorn.Server(config)
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        thread = threading.Thread(target=web.run, args=([listener],), daemon=True)
        thread.start()
        try:
            while not web.started:
                thread.join(0.01)
                if not thread.is_alive():
                    raise RuntimeError("The server stopped while it was starting.")
            yield url
        finally:
            web.should_exit = True
            thread.join()
