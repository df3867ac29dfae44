"""The one switch that takes the demos off their scripts."""

from typing import Any

from course.kit.types import Chat
from course.models.live.model import connect
from course.models.live.settings import is_switched_on
from course.models.script import Item, scripted
from course.support.front_end import nbgrader_mode


def is_live() -> bool:
    """Whether demos run on the live model: `LOOPBOOK_LIVE` is 1, and nothing is being graded."""
    return not nbgrader_mode() and is_switched_on()


def demo_model(*script: Item, **options: Any) -> Chat:
    """A demo's `chat`: `scripted(*script, **options)`, or `connect()` if `LOOPBOOK_LIVE` is 1."""
    return connect() if is_live() else scripted(*script, **options)
