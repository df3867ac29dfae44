"""An error as a report tells it."""

import re
import traceback

from course.support.text import clip

KEPT_AT_EACH_END = 150


def last_line(error: BaseException) -> str:
    """Its type and message, on one line. A long one keeps its end, where the reason is."""
    lines = traceback.format_exception_only(error)
    said = next((line for line in lines if not line.startswith(" ")), lines[-1]).strip()
    # Python names a callable object by its whole `repr`, which for a tool would bury the reason.
    said = re.sub(r"\bTool\(name='(\w+)'.*\) (?=argument|got)", r"\1() ", said)
    said = said.removeprefix(f"{type(error).__module__}.")
    if len(said) > 2 * KEPT_AT_EACH_END:
        said = f"{said[:KEPT_AT_EACH_END]} ... {said[-KEPT_AT_EACH_END:]}"
    return clip(said, 3 * KEPT_AT_EACH_END)
