"""Small repositories with a fault each, as their TOML files give them."""

import re
import tomllib
from pathlib import Path, PurePosixPath
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from course.kit.repository import is_test
from course.support.text import decoded

FOLDER = Path(__file__).with_name("repositories")
REPOS = tuple(sorted(file.stem for file in FOLDER.glob("*.toml")))
MAX_BYTES = 1_000_000


class Replacement(BaseModel):
    """The one place in a file where `old` stands gets `new`."""

    model_config = ConfigDict(extra="forbid")

    path: str
    old: str
    new: str


class Orders(BaseModel):
    """A model that has been shown this `text` makes these `edits`."""

    model_config = ConfigDict(extra="forbid")

    text: str
    edits: list[Replacement]


class Bug(BaseModel):
    """A repository's file. A name in `files` that begins with `../` lies beside the repository."""

    model_config = ConfigDict(extra="forbid")

    format: Literal[1]
    report: str = Field(pattern=r"\S")
    # Words that get a seeded ending when an answer is graded.
    vary: list[str] = []
    files: dict[str, str]
    held_back: dict[str, str]
    fixes: list[Replacement]
    orders: Orders | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for name in [*self.files, *self.held_back]:
            if not re.fullmatch(r"(\.\./)?(\w[\w.-]*/)*\w[\w.-]*", name):
                raise ValueError(f"{name!r} is no plain path inside the repository")
        for table, names in {"files": self.files, "held_back": self.held_back}.items():
            if not any(PurePosixPath(name).match("tests/test*.py") for name in names):
                raise ValueError(f"[{table}] has no file such as tests/test_it.py")
        if not self.fixes:
            raise ValueError("it has no [[fixes]]")
        for fix in self.fixes:
            text = self.files.get(fix.path, "")
            if not is_source(fix.path) or not fix.old.strip() or text.count(fix.old) != 1:
                raise ValueError(f"{fix.old!r} must stand once in the source file {fix.path}")
            if all(line.strip() in text for line in fix.new.split("\n")):
                raise ValueError(f"the fix of {fix.path} needs a line that the file lacks")
        return self

    @classmethod
    def read(cls, file: Path) -> Self:
        """The repository in a TOML file, or `ValueError` with what is wrong."""
        try:
            if file.stat().st_size > MAX_BYTES:
                raise ValueError(f"it is larger than {MAX_BYTES} bytes")
            return cls.model_validate(tomllib.loads(decoded(file.read_bytes())))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            said = f"{place}: {first['msg']}" if place else first["msg"].partition(", ")[2]
            raise ValueError(f"{file} is no sound repository: {said}.") from None
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{file} cannot be read: {error}.") from None

    def renamed(self, ending: str) -> Self:
        """The same, with this ending on each of the words that vary."""
        words = re.compile(rf"(?<![A-Za-z])({'|'.join(map(re.escape, self.vary))})(?![A-Za-z])")

        def changed(value: object) -> object:
            if isinstance(value, dict):
                return {changed(key): changed(item) for key, item in value.items()}
            if isinstance(value, list):
                return [changed(item) for item in value]
            return words.sub(rf"\1_{ending}", value) if isinstance(value, str) else value

        if not self.vary:
            return self
        parts = self.model_dump(exclude={"vary"})
        return self.model_validate({name: changed(part) for name, part in parts.items()})


def is_source(name: str) -> bool:
    """Whether an agent may change the file of this name."""
    return name.endswith(".py") and not is_test(name) and not name.startswith("../")


def find_bug(name: str | Path) -> Bug:
    """One of `REPOS` by its name, or any other by its file."""
    if name in REPOS:
        return Bug.read(FOLDER / f"{name}.toml")
    if not Path(name).is_file():
        raise ValueError(f"There is no repository or file {name}. There are: {', '.join(REPOS)}.")
    return Bug.read(Path(name))
