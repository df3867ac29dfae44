"""`class.toml`: what a class decides that nbgrader has no place for."""

import difflib
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PrivateAttr,
    Tag,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from autograder.catalogue import Chapter, chapters
from autograder.errors import UserError
from course.support.text import clip, decoded

POLICY = "class.toml"
MAX_BYTES = 2 * 1024 * 1024

Days = Annotated[float, Field(ge=0, le=3660)]
Amount = Annotated[float, Field(ge=0, le=1_000_000)]
# An id of digits needs no quotes.
Name = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
Groups = dict[str, list[Name]]


def _as_address(text: str) -> str:
    """It goes into a command, between quotes."""
    if not re.fullmatch(r"""[\w./][^\s"'`$\\{}]*""", text) or not text.isprintable():
        raise ValueError(
            "this is one address for pip, or a path. It begins with a letter, a digit, a dot or a "
            "slash, and has no space, quote, brace, $ or backslash."
        )
    return text


class _Table(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_no_other_key(cls, table: Any) -> Any:
        for key, value in table.items() if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                if home := _HOMES.get(key):
                    raise ValueError(f"there is no key {key!r} here. {home}.")
                is_cut = cls is StudentRules and isinstance(value, dict)
                advice = ' An id with a dot needs quotes: [students."ann.lee"].' * is_cut
                raise ValueError(no_such("key", key, cls.model_fields) + advice)
        return table


class LateRules(_Table):
    """Without a `percent_per_day`, nbgrader's late plugin prices the time that is left over."""

    percent_per_day: Annotated[float, Field(ge=0, le=100)] | None = None
    grace_minutes: Amount = 0
    free_days: Annotated[int, Field(ge=0, le=3660)] = 0


class LmsColumn(_Table):
    """A chapter's heading in the LMS, and what it is worth there."""

    column: Annotated[Name, Field(pattern=r"\S")] | None = None
    points: Amount | None = None


class ChapterRules(_Table):
    """`drop` names exercises or cells, and `waive` has `EXERCISE::CHECK`."""

    assigned: bool = True
    weight: Amount = 1
    drop: list[str] = []
    waive: list[str] = []
    groups: Annotated[
        Annotated[bool, Tag("(bool)")] | Annotated[Groups, Tag("(table)")],
        Discriminator(lambda value: "(table)" if isinstance(value, dict) else "(bool)"),
    ] = True
    lms: LmsColumn = LmsColumn()

    @property
    def own_groups(self) -> Groups:
        """Those that it has in the place of the class's."""
        return self.groups if isinstance(self.groups, dict) else {}


class StudentRules(_Table):
    """`extensions` are in days, by chapter."""

    enrolled: bool = True
    extra_days: Days = 0
    extensions: dict[str, Days] = {}
    excused: list[str] = []

    def extension(self, chapter: str) -> timedelta:
        """The longer of the two. They do not add up."""
        return timedelta(days=max(self.extra_days, self.extensions.get(chapter, 0)))


class Policy(_Table):
    """All of the file. That of a class with no file has only the defaults."""

    install: Annotated[str, AfterValidator(_as_address)] = ""
    late: LateRules = LateRules()
    chapters: dict[str, ChapterRules] = {}
    students: dict[str, StudentRules] = {}
    groups: Groups = {}
    _known: dict[str, Chapter] = PrivateAttr()

    @model_validator(mode="after")
    def _is_consistent(self, info: ValidationInfo) -> Self:
        self._known = info.context or chapters()
        named = [("chapters", name) for name in self.chapters]
        for student, rules in self.students.items():
            named += [(f"students.{student}", one) for one in (*rules.extensions, *rules.excused)]
        for place, name in named:
            if name not in self._known:
                raise ValueError(f"[{place}]: {no_such('chapter', name, self._known)}")
        for place, groups in self.tables_of_groups.items():
            for member in _repeated(one for members in groups.values() for one in members):
                theirs = [name for name, members in groups.items() if member in members]
                raise ValueError(f"[{place}]: {member} is listed twice, in {' and '.join(theirs)}.")
        for column in _repeated(self.column(chapter.id) for chapter in self.assigned):
            raise ValueError(f"[chapters]: two chapters have the LMS column {column!r}.")
        return self

    @property
    def assigned(self) -> list[Chapter]:
        """The chapters that this class does."""
        return [one for one in self._known.values() if self.chapter(one.id).assigned]

    @property
    def left(self) -> set[str]:
        """The students who are no longer in the class."""
        return {student for student, rules in self.students.items() if not rules.enrolled}

    @property
    def tables_of_groups(self) -> dict[str, Groups]:
        """The class's and each chapter's, by their headings."""
        own = {f"chapters.{name}.groups": one.own_groups for name, one in self.chapters.items()}
        return {"groups": self.groups} | own

    def chapter(self, name: str) -> ChapterRules:
        """What holds for one chapter."""
        return self.chapters.get(name, _USUAL_CHAPTER)

    def student(self, name: str) -> StudentRules:
        """What holds for one student."""
        return self.students.get(name, _USUAL_STUDENT)

    def column(self, chapter: str) -> str:
        """A chapter's heading in the files for an LMS."""
        return self.chapter(chapter).lms.column or chapter

    def groups_in(self, chapter: str) -> Groups:
        """The groups that hand this chapter in together. Its own take members from the class's."""
        own = self.chapter(chapter).own_groups
        taken = {one for members in own.values() for one in members}
        usual = {k: [one for one in v if one not in taken] for k, v in self.groups.items()}
        return {} if self.chapter(chapter).groups is False else usual | own

    def waived(self, chapter: str) -> dict[str, list[str]]:
        """For each exercise that has any, its waived checks."""
        found: dict[str, list[str]] = {}
        for waiver in sorted(set(self.chapter(chapter).waive)):
            exercise, _, check = waiver.partition("::")
            found.setdefault(exercise, []).append(check)
        return found


_USUAL_CHAPTER, _USUAL_STUDENT = ChapterRules(), StudentRules()
# Where each key belongs, for one that stands under another heading.
_HOMES = {
    key: f"It belongs under {heading}. See that this heading stands above it, with no #"
    for heading, table in (
        ("[late]", LateRules),
        ("[chapters.NAME]", ChapterRules),
        ("[students.ID]", StudentRules),
    )
    for key in table.model_fields
} | {
    "install": "It belongs above all headings",
    "due": "Set a due date with `loopbook class init DIR --due CHAPTER=WHEN`",
}
# pydantic's words for these are Python's, and not TOML's.
_WANTED = {
    "dict_type": "a table",
    "model_type": "a table",
    "list_type": 'a list, such as ["one", "two"]',
    "string_type": "a text in quotes",
    "string_pattern_mismatch": "a text that is not empty",
    "bool_type": "true or false, with no quotes",
    "float_type": "a number, with no quotes",
    "int_type": "a whole number, with no quotes",
}


def read_policy(root: Path, known: dict[str, Chapter] | None = None) -> Policy:
    """A class's policy, or an error that names what is wrong in it. `known` are its chapters."""
    file = root / POLICY
    if not file.exists():
        return Policy.model_validate({}, context=known)
    if file.stat().st_size > MAX_BYTES:
        raise UserError(f"{file} is larger than {MAX_BYTES >> 20} MB.")
    try:
        text = re.sub("\r\n?", "\n", decoded(file.read_bytes()))
        return Policy.model_validate(tomllib.loads(text), context=known)
    except ValidationError as error:
        raise refusal(root, map(_fault, error.errors())) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{file}, line {line}: the text is not UTF-8. Save it so.") from None
    except (ValueError, RecursionError) as error:
        advice = ""
        if at := re.search(r"at line (\d+)", str(error)):
            advice = (
                f"\n  {clip(text.split(chr(10))[int(at[1]) - 1].strip(), 200)}\nText goes in "
                "straight quotes, true and false in lower case, and decimals after a point. Each "
                "heading stands once, and so does each key under it. Pasted text may have "
                "spaces that are not plain ones."
            )
        raise UserError(f"{file} is not TOML: {clip(str(error), 200)}.{advice}") from None


def refusal(root: Path, faults: Iterable[str]) -> UserError:
    """The error for a file with these faults."""
    return UserError("\n  ".join([f"{root / POLICY} cannot be used:", *list(faults)[:20]]))


def no_such(kind: str, name: str, known: Collection[str]) -> str:
    """A sentence on a wrong name, and one on the nearest right one."""
    folded = {one.casefold(): one for one in known}
    wrong = name[:200].casefold()
    begun = [one for one in folded if one.startswith(wrong.zfill(2))]
    near = difflib.get_close_matches(wrong, begun or folded, n=1, cutoff=0)
    advice = f" The nearest is {folded[near[0]]!r}." if near else ""
    return f"there is no {kind} {clip(name)!r}.{advice}"


def _fault(error: Any) -> str:
    parts = [part for part in error["loc"] if isinstance(part, str) and not part.startswith("(")]
    place = clip(".".join(parts), 200)
    if error["type"] == "value_error":
        return f"[{place}]: " * bool(place) + str(error["ctx"]["error"])
    wanted = _WANTED.get(error["type"]) or error["msg"].removeprefix("Input should be ")
    given = error["input"]
    if isinstance(given, date) and error["type"] == "float_type":
        return f"{place} has the date {given}, and must be a number. Extensions are in days."
    return f"{place} has {clip(repr(given), 40)}, and must be {wanted}."


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, times in Counter(names).items() if times > 1]
