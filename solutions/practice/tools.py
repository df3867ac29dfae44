"""Practice for chapter 07."""

from collections.abc import Callable
from typing import Any

from course import Tool, Toolbox, get_weather


# %% mend_mail_rule
def mend_mail_rule(
    to: list[str], text: str, trusted: list[str], send: Callable[[str, str], object]
) -> str:
    """Mail a text to every address, if all of them are at trusted domains."""
    for address in to:
        if address.count("@") != 1:
            raise PermissionError(f"{address} is not one mail address. Nothing was sent.")
        domain = address.split("@")[1].lower()
        if not any(domain == one or domain.endswith("." + one) for one in trusted):
            raise PermissionError(f"{address} is not at a trusted domain. Nothing was sent.")

    for address in to:
        send(address, text)
    return "Sent."


# %% break_guard
def break_guard(version: Callable[..., Toolbox]) -> None:
    """Guard some tools with `version`, and assert what a right `guard` would do."""
    tools = Toolbox([get_weather])

    def error_of(tool: Tool, **arguments: Any) -> Exception | None:
        """Call a tool. Return the error that it raises, or None if it raises none."""
        try:
            tool(**arguments)
        except Exception as error:
            return error
        return None

    ### BEGIN SOLUTION
    log: list[Any] = []
    safe = version(tools, {}, confirm=lambda name, arguments: True, log=log)
    assert isinstance(error_of(safe["get_weather"], city="Oslo"), PermissionError)

    answers = [True, False, "no"]
    tiers = {"get_weather": "write"}
    safe = version(tools, tiers, confirm=lambda name, arguments: answers.pop(0), log=log)
    assert error_of(safe["get_weather"], city="Oslo") is None
    assert isinstance(error_of(safe["get_weather"], city="Oslo"), PermissionError)
    assert isinstance(error_of(safe["get_weather"], city="Oslo"), PermissionError)

    safe = version(tools, {"get_weather": "read"}, confirm=lambda name, arguments: False, log=log)
    assert error_of(safe["get_weather"], city="Atlantis") is not None
    assert log[-1] == ("get_weather", {"city": "Atlantis"}, "allowed")
    ### END SOLUTION
