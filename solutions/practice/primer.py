"""The exercises of the Python primer."""

# %% imports
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any


# %% primer_call_with
def primer_call_with(function: Callable[..., str], usual: dict[str, Any], **changes: Any) -> str:
    """Call `function` with its usual arguments, but for the changes."""
    ### BEGIN SOLUTION
    arguments = {**usual, **changes}
    return function(**arguments)
    ### END SOLUTION


# %% primer_complaints
def primer_complaints(validate: Callable[[Any], object], items: list[Any]) -> list[str]:
    """The message of each ValueError that `validate` raises for an item."""
    ### BEGIN SOLUTION
    messages = []
    for item in items:
        try:
            validate(item)
        except ValueError as error:
            messages.append(str(error))
    return messages
    ### END SOLUTION


# %% primer_fetch_number
def primer_fetch_number(fetch: Callable[[], str]) -> int:
    """The number that `fetch` gives as text, or a ValueError that says what to send."""
    ### BEGIN SOLUTION
    text = fetch()
    try:
        return int(text)
    except ValueError:
        # `from None` leaves the error of `int` out of the traceback. It works without that too.
        raise ValueError(f"Send digits, not {text}.") from None
    ### END SOLUTION


# %% primer_as_list
def primer_as_list(value: object) -> list[str]:
    """A text, None or a list of texts, as a list of texts."""
    ### BEGIN SOLUTION
    if isinstance(value, str):
        return [value]
    if value is None:
        return []
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return value
    raise ValueError("Give a text, or a list of texts.")
    ### END SOLUTION


# %% primer_minutes
def primer_minutes(text: str) -> int | None:
    """The minutes in a time such as 2h15m, or None for any other text."""
    ### BEGIN SOLUTION
    found = re.fullmatch(r"(\d+)h(\d+)m", text)
    if not found:
        return None
    return int(found[1]) * 60 + int(found[2])
    ### END SOLUTION


# %% primer_renumber
def primer_renumber(text: str) -> str:
    """The text, with 1 added to the number of each item of a numbered list."""

    ### BEGIN SOLUTION
    def next_number(found: re.Match[str]) -> str:
        return f"{int(found[1]) + 1}."

    return re.sub(r"^(\d+)\.", next_number, text, flags=re.M)
    ### END SOLUTION


# %% primer_make_limit
def primer_make_limit(most: int) -> Callable[[str], bool]:
    """Make a function that says whether a text has at most `most` characters."""

    ### BEGIN SOLUTION
    def fits(text: str) -> bool:
        return len(text) <= most

    return fits
    ### END SOLUTION


# %% primer_numbered
def primer_numbered(function: Callable[..., str]) -> Callable[..., str]:
    """Wrap `function`, so that each result begins with the number of its call."""
    ### BEGIN SOLUTION
    count = 0

    def wrapper(**kwargs: Any) -> str:
        nonlocal count
        count += 1
        return f"{count}: {function(**kwargs)}"

    return wrapper
    ### END SOLUTION


# %% primer_Basket
class primer_Basket:
    """Keeps the items that are added to it."""

    def __init__(self) -> None:
        ### BEGIN SOLUTION
        self.items: list[str] = []
        ### END SOLUTION

    def add(self, item: str) -> int:
        """Keep one more item, and say how many there are."""
        ### BEGIN SOLUTION
        self.items.append(item)
        return len(self.items)
        ### END SOLUTION


# %% primer_look_up_all
def primer_look_up_all(look_up: Callable[[str], str], cities: list[str]) -> dict[str, str]:
    """Look up all the cities at the same time, and return each one's result."""
    ### BEGIN SOLUTION
    with ThreadPoolExecutor(max_workers=4) as pool:
        results = list(pool.map(look_up, cities))
    return dict(zip(cities, results, strict=True))
    ### END SOLUTION


# %% primer_work_out
def primer_work_out(node: Any) -> int:
    """The value of a number, or of a list such as ["+", 2, ["*", 3, 4]]."""
    ### BEGIN SOLUTION
    if isinstance(node, int):
        return node
    left = primer_work_out(node[1])
    right = primer_work_out(node[2])
    if node[0] == "+":
        return left + right
    return left * right
    ### END SOLUTION


# %% primer_exchange
def primer_exchange(process: Any, text: str) -> str | None:
    """Send one line and return the line that comes back, or None if the output has ended."""
    ### BEGIN SOLUTION
    process.stdin.write(text + "\n")
    process.stdin.flush()
    line: str = process.stdout.readline()
    if line == "":
        return None
    return line.removesuffix("\n")
    ### END SOLUTION
