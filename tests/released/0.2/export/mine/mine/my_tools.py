"""The tools that `python -m mine` offers the model.

To add one, copy `weekday` and put the copy in `TOOLS`. The model sees its name, its type hints and
its docstring. It chooses the arguments, so treat them as a stranger's input.
"""

import datetime

from mine.kit import Toolbox


def weekday(date: str) -> str:
    """Find the day of the week on which a date falls. Write the date as YYYY-MM-DD."""
    return datetime.date.fromisoformat(date).strftime("%A")


TOOLS = Toolbox([weekday])

# A line of my own.
