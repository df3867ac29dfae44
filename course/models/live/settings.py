"""Which live model to use, from the environment or a `.env` file."""

import io
import math
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qsl, urlsplit

import pydantic
from dotenv import find_dotenv
from dotenv.parser import parse_stream
from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError

from course.runs import keys
from course.support.environment import SWITCH
from course.support.json_data import Json
from course.support.text import decoded

OPENAI = "https://api.openai.com/v1"
LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1|0\.0\.0\.0")
_NOT_EXTRA = ("messages", "model", "tools", "stream")
MAX_FILE_BYTES = 1_000_000
# A line may begin as in any shell, because people copy it from a provider's page.
_OUR_LINE = re.compile(
    r"(?i)\s*(export\s+|set\s+|\$env:)?(?P<setting>'?(?P<name>(LLM|OPENAI|LOOPBOOK)_\w+).*)"
)
# What a word processor, or a Chinese keyboard, makes of quotation marks, spaces and `=`.
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u2018\u2019\u00a0\uff1d", "\"\"'' =", "\u200b\ufeff")
_Positive = Annotated[float, BeforeValidator(float), Field(gt=0, allow_inf_nan=False)]


class SettingError(ValueError):
    """A setting is missing or wrong."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


class _Typed(BaseModel):
    """The settings that are not text."""

    LLM_EXTRA: pydantic.Json[Json] = {}
    LLM_TIMEOUT: _Positive = 120
    LLM_CALL_CAP: _Positive = 50
    LLM_TOKEN_CAP: _Positive = 100_000


@dataclass(frozen=True)
class Settings:
    """All that is needed to reach one model."""

    url: str
    model: str
    key: str = field(repr=False)
    extra: Json
    seconds: float
    max_calls: int
    max_tokens: int

    @property
    def is_local(self) -> bool:
        """Whether the server is on this machine."""
        return bool(LOOPBACK.fullmatch(urlsplit(self.url).hostname or ""))

    @property
    def address(self) -> str:
        """The address without a password or a query, either of which may be a secret."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def is_switched_on() -> bool:
    """Whether the one setting that puts the demos on the live model is on."""
    values, problems = _values()
    if problems := [text for text in problems if SWITCH in text and SWITCH not in values]:
        raise SettingError(problems[0])
    try:
        return TypeAdapter(bool).validate_python(values.get(SWITCH, "0"))
    except ValidationError:
        raise SettingError(f"Set {SWITCH} to 1 or to 0.") from None


def is_configured() -> bool:
    """Whether somebody has begun to set a live model up. A key alone may be for something else."""
    values, problems = _values()
    return bool(problems or values.keys() & {"LLM_BASE_URL", "LLM_MODEL", "OPENAI_MODEL"})


def read_settings() -> Settings:
    """The settings as they are now, or `SettingError` with what to do."""
    values, problems = _values()
    for name in ("LLM_API_KEY", "OPENAI_API_KEY"):
        keys.remember(values.get(name, ""))
    if problems:
        raise SettingError(problems[0])
    sdk_url = _clean_url(values.get("OPENAI_BASE_URL", OPENAI))
    url = _clean_url(values.get("LLM_BASE_URL", sdk_url))
    # A key that was meant for one provider must not go to another.
    key = values.get("LLM_API_KEY") or (values.get("OPENAI_API_KEY", "") if url == sdk_url else "")
    keys.remember(key := key.removeprefix("Bearer "))
    model = values.get("LLM_MODEL") or values.get("OPENAI_MODEL")
    if not model:
        raise SettingError("No live model is named: set LLM_MODEL, in the environment or in .env.")
    if url == OPENAI and not key:
        raise SettingError("Set LLM_API_KEY to use OpenAI, or LLM_BASE_URL to use another server.")
    if not re.fullmatch(r"[!-~]*", key):
        raise SettingError("The API key holds a space or an odd character: copy it again.")
    typed = _typed(values)
    caps = math.ceil(typed.LLM_CALL_CAP), math.ceil(typed.LLM_TOKEN_CAP)
    return Settings(url, model, key, typed.LLM_EXTRA, typed.LLM_TIMEOUT, *caps)


def find_env_file() -> Path | None:
    """The `.env` in the current folder, or in the nearest one above it."""
    # Notepad adds ".txt", and Windows then hides it.
    found = [Path(find_dotenv(name, usecwd=True)) for name in (".env", ".env.txt")]
    return max(filter(Path.is_file, found), key=lambda file: len(file.parts), default=None)


def _values() -> tuple[dict[str, str], list[str]]:
    """The environment wins over the file, and an empty value is no value."""
    file = find_env_file()
    values, problems = _read(file) if file else ({}, [])
    given = {name: text.strip().strip("\"'") for name, text in os.environ.items()}
    return {name: text for one in (values, given) for name, text in one.items() if text}, problems


def _read(file: Path) -> tuple[dict[str, str], list[str]]:
    """Our settings in a file, and a sentence for each that cannot be read.

    dotenv gets our lines alone, and one at a time, so that no other line can swallow or spoil one.
    """
    try:
        with file.open("rb") as stream:
            text = decoded(stream.read(MAX_FILE_BYTES), "replace").translate(_TYPOGRAPHY)
    except OSError as error:
        return {}, [f"{file} cannot be opened: {error.strerror}."]
    values, problems = {}, []
    for number, line in enumerate(text.splitlines(), 1):
        if ours := _OUR_LINE.match(line):
            binding = next(parse_stream(io.StringIO(ours["setting"])))
            if binding.key and binding.value is not None:
                values[binding.key.upper()] = binding.value.strip()
            else:
                problems.append(
                    f"Line {number} of {file} cannot be read: write it as {ours['name']}=value, "
                    "and close any quotation mark."
                )
    return values, problems


def _typed(values: dict[str, str]) -> _Typed:
    try:
        typed = _Typed.model_validate(values)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        example = _Typed.model_fields[name].default
        raise SettingError(
            """LLM_EXTRA must be a JSON object, such as '{"temperature": 0}'."""
            if name == "LLM_EXTRA"
            else f"Set {name} to a plain number above 0, such as {example}."
        ) from None
    if taken := [name for name in _NOT_EXTRA if name in typed.LLM_EXTRA]:
        raise SettingError(f"Take {taken[0]} out of LLM_EXTRA, since your own code sets it.")
    return typed


def _clean_url(text: str) -> str:
    if "://" not in text:
        text = f"{'http' if LOOPBACK.match(text.lstrip('[')) else 'https'}://{text}"
    try:
        parts = urlsplit(text)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or re.search(r"[\s\0-\x1f]", text):
        raise SettingError("The base URL is no address: write it like http://localhost:11434/v1.")
    keys.remember(parts.password or "")
    for name, value in parse_qsl(parts.query):
        keys.remember(value if re.search("key|token|secret|sig|code", name, re.I) else "")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=path).geturl()
