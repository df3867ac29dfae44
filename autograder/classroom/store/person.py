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
    # The chapter for which `collect` has gone by it.
    used_for: str = ""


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
    # The latest is last.
    worksheets: tuple[WorksheetRow, ...] = ()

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

    def updated(self, new: "Person") -> "Person":
        """With all that `new` says. Its empty fields, and its id, change nothing."""
        given = {name: value for name, value in vars(new).items() if value and name != "id"}
        if new.last_name and is_family_first(new.last_name):
            given["first_name"] = new.first_name
        newer = {row.number for row in new.worksheets}
        older = [row for row in self.worksheets if row.number not in newer]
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
