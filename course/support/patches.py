"""Wraps other people's functions for a while."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

# Takes the usual function, and returns the one that stands in for it.
Wrapper: TypeAlias = Callable[[Any], Callable[..., Any]]


class Patch:
    """One wrapper around one function. Others may wrap and unwrap that function meanwhile."""

    def __init__(self, owner: object, name: str, wrapper: Wrapper) -> None:
        self._owner, self._name, self._wrapper = owner, name, wrapper
        self._usual: Any = None
        self._stand_in: Any = None

    def apply(self) -> None:
        """Put the wrapper in place, unless it is there."""
        found = getattr(self._owner, self._name)
        if found is not self._usual and found is not self._stand_in:
            self._usual, self._stand_in = found, wraps(found)(self._wrapper(found))
        setattr(self._owner, self._name, self._stand_in)

    def remove(self) -> None:
        """Put the usual function back, unless somebody has replaced the wrapper."""
        if getattr(self._owner, self._name) is self._stand_in:
            setattr(self._owner, self._name, self._usual)
