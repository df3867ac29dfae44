"""What the checks of chapter 06 have in common."""

from collections import defaultdict

from autograder.checking.expect import (
    expect,
    shown,
)
from course import call


def station(token, meeting=None, failures=0):
    """A tool that attends a meeting, or that fails the first few times that it is asked."""
    asked = defaultdict(int)

    def ask_station(city: str) -> str:
        """Ask a city's weather station."""
        asked[city] += 1
        if asked[city] <= failures:
            raise TimeoutError(f"no reply, code {token(f'try {asked[city]}')}")
        if meeting:
            meeting.attend()
        return token(city)

    return ask_station


def ask(city):
    return call("ask_station", city=city)


def expect_error(results, number, word, cause=""):
    result = results.get(number)
    expect(
        isinstance(result, str) and result.startswith("Error") and word in result,
        f"Step {number}'s result is {shown(result)}.\n"
        f"It should start with Error and hold {word!r}.",
        cause,
    )


def read_log() -> str:
    """Read the log."""
    return "Error rates are low."


BY_STATE = "Go by the state that `try_step` returns. A sound result can start with any word."
