"""Keeps a learner's API keys out of the code that is copied from their folder."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from course.models.live.settings import MAX_FILE_BYTES
from course.support.text import decoded

MASK = "KEY_LEFT_OUT"
_NAME = r"(?i:key|token|secret|passw(?:or)?d|credential|_pat\b)"
_VALUE = r"([\w.+/=~-]{8,})"
_SETTING = re.compile(rf"{_NAME}\w*\W*[=\uff1d]\W*(?:Bearer )?{_VALUE}")
# In each, the group may be a key.
_SHAPES = [
    re.compile(r"\b((?:sk-|gsk_|hf_|xai-|pplx-|nvapi-|ghp_|AIza)[\w-]{8,})"),
    re.compile(rf"""(?i:api_?key)["'\]]*(?:: *str)? *[=:,] *["']{_VALUE}["']"""),
    re.compile(
        rf"""{_NAME}["'\]]*(?:: *str)? *[=:] *["'](?=[^"']{{16}})(?=[^"']*\d){_VALUE}["']"""
    ),
    re.compile(rf"(?:Bearer |[?&]\w*{_NAME}=|API_KEY=){_VALUE}"),
]
_LONG = re.compile(r"sk-.*\w{12}")
_PASSWORD = re.compile(r"(://[^\s/:@]+:)[^\s/@{}]+@")
# A number, a setting's name or a few words, such as a local server's placeholder.
_PLAIN = re.compile(r"[\d_.]+|[A-Z]{1,12}([_-][A-Z]{1,12})*|[a-z]{1,12}([_.-][a-z]{1,12})*")


class KeyFilter:
    """Knows the keys of the environment and of the `.env` files around a folder."""

    def __init__(self, folder: Path) -> None:
        settings = [*(f"{name}={value}" for name, value in os.environ.items()), *_lines(folder)]
        found = {key for line in settings for key in _SETTING.findall(line)}
        self._known = {key for key in found if len(key) >= 16 or not _PLAIN.fullmatch(key)}

    def masked(self, text: str) -> str:
        """The text with `MASK` for each of those, and for whatever looks like one."""
        found = {key for shape in _SHAPES for key in shape.findall(text)}
        likely = {key for key in found if _LONG.match(key) or not _PLAIN.fullmatch(key)}
        for key in sorted(self._known | likely, key=len, reverse=True):
            text = text.replace(key, MASK)
        return _PASSWORD.sub(rf"\1{MASK}@", text)


def _lines(folder: Path) -> Iterator[str]:
    for place in (folder, *folder.parents):
        for file in (place / ".env", place / ".env.txt"):
            with suppress(OSError), file.open("rb") as stream:
                yield from decoded(stream.read(MAX_FILE_BYTES), "replace").splitlines()
