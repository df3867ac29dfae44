"""One student, with what an LMS knows them by."""

import re
import unicodedata
from dataclasses import dataclass, replace

MAX_ID_BYTES = 120
# Chinese characters, Hangul and Hiragana. A name in Katakana alone is a foreign one.
_FAMILY_FIRST = re.compile(
    "[\u3005\u3040-\u309f\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff]"
)


@dataclass(frozen=True)
class WorksheetRow:
    """A student's row in Moodle's grading worksheet, which is for one assignment."""

    number: str
    # Moodle's word for a participant, which names their folder under blind marking.
    label: str = ""
    group: str = ""
    status: str = ""
    modified: str = ""
    # What the rows of one worksheet have in common, and its chapter once that is known.
    sheet: str = ""
    chapter: str = ""
    # Whether work has been collected under it. Work that changes after that is newer than it.
    is_spent: bool = False
    # The headings and the cells that Moodle wants back, and the points that it gives.
    form: tuple[tuple[str, str], ...] = ()
    maximum: str = ""


@dataclass(frozen=True)
class Person:
    """`id` names their folders, and any other field may be empty."""

    id: str
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    canvas_id: str = ""
    sis_user_id: str = ""
    sis_login_id: str = ""
    section: str = ""
    id_number: str = ""
    username: str = ""
    # Moodle's number for this student in the latest assignment.
    participant: str = ""
    # False for a student who is known only from their files.
    enrolled: bool = True
    # Whether the id is the code that Canvas gives to work that is marked anonymously.
    is_anonymous: bool = False
    worksheets: tuple[WorksheetRow, ...] = ()
    # Their id in the instructor's own list, if they came into the class under another.
    alias: str = ""

    @property
    def name(self) -> str:
        """The whole name, in the order in which its script has it."""
        if is_family_first(self.last_name + self.first_name):
            return self.last_name + self.first_name
        return f"{self.first_name} {self.last_name}".strip()

    @property
    def numbers(self) -> set[str]:
        """All their numbers as a participant in Moodle."""
        return {self.participant, *(row.number for row in self.worksheets)} - {""}

    @property
    def own_id(self) -> str:
        """Their id if the instructor gave it as one, and not if it was made of something else."""
        made = {as_id(self.email), as_id(self.name), self.username, self.canvas_id, *self.numbers}
        is_made = self.id in made or re.search("@|^participant-|^canvas_id-", self.id)
        return self.alias or ("" if is_made or self.is_anonymous else self.id)

    @property
    def other_ids(self) -> list[str]:
        """All else that a university or an LMS knows them by."""
        ids = self.id_number, self.username, self.sis_user_id, self.sis_login_id, self.canvas_id
        return [one for one in (*ids, self.alias, self.email) if one]

    @property
    def is_nameless(self) -> bool:
        """Whether this is only a code or a number, behind which an LMS hides some student."""
        is_known = self.name or self.other_ids or self.own_id
        return self.is_anonymous or bool(self.numbers and not is_known)

    def row_in(self, sheet: str) -> WorksheetRow | None:
        """Their row in one worksheet."""
        return next((row for row in self.worksheets if row.sheet == sheet), None)

    def updated(self, new: "Person") -> "Person":
        """With all that `new` says. Its empty fields, and its id, change nothing."""
        given = {name: value for name, value in vars(new).items() if value and name != "id"}
        if new.last_name and is_family_first(new.last_name):
            given["first_name"] = new.first_name
        older = [row for row in self.worksheets if not new.row_in(row.sheet)]
        given["worksheets"] = (*older, *new.worksheets)
        return replace(self, **given)


def is_family_first(name: str) -> bool:
    """Whether this is a name in Chinese, Japanese or Korean script."""
    return bool(_FAMILY_FIRST.search(name)) and not re.search("[A-Za-z]", name)


def as_id(text: str) -> str:
    """A text as a name that is safe for a folder, and for nbgrader's patterns and addresses."""
    text = unicodedata.normalize("NFC", text)
    kept = (c if unicodedata.category(c)[0] in "LMN" or c in "._-@" else " " for c in text)
    name = "_".join("".join(kept).split()).lstrip("._-@")
    return name.encode()[:MAX_ID_BYTES].decode(errors="ignore").rstrip(".")
