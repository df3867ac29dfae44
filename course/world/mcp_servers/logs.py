"""Undoes what building an MCP server does to the logging of a whole process."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def fresh_logging() -> Iterator[None]:
    """The root logger is as in a new process inside the block, and as it was afterwards."""
    root = logging.getLogger()
    handlers, level = root.handlers, root.level
    root.handlers = []
    root.setLevel(logging.WARNING)
    try:
        yield
    finally:
        root.handlers = handlers
        root.setLevel(level)
