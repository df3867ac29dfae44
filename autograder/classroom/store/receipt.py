"""What `collect` knew of how a submission came, and what the instructor has said to that."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from pydantic import TypeAdapter, ValidationError

RECEIPT = "loopbook_receipt.json"
# What only the instructor can settle: whether a draft counts, whether earlier work counts in place
# of a later upload that cannot be graded or that a worksheet shows, whose work it is, when it came,
# whether outdated marks stand, and whether a change of groups holds for work that was graded.
Doubt: TypeAlias = Literal["draft", "earlier", "worksheet", "owner", "time", "marks", "groups"]


@dataclass
class Receipt:
    """It lies beside the student's files, unless it has nothing to say."""

    late: bool = False
    # Canvas's number for the latest upload.
    number: int = 0
    # The latest notebook's name in Canvas's zip, by which Canvas knows feedback on it.
    upload: str = ""
    # Files that were not taken, each with the reason.
    refused: dict[str, str] = field(default_factory=dict)
    # By how much, where the LMS says.
    seconds_late: float = 0
    # The text of a `timestamp.txt` that was made up from those marks, for stock nbgrader.
    stand_in: str = ""
    # The text of one that `class times` wrote, from a list that may know nothing of extensions.
    listed_time: str = ""
    # The same, for the work that this has replaced.
    earlier_time: str = ""
    # The id that the LMS gave its sender, unless the instructor said whose it is.
    sender: str = ""
    # The student's number in Moodle's assignment, and their group and date in its worksheet.
    participant: str = ""
    group: str = ""
    dated: str = ""
    # The time of its newest file in Moodle's zip.
    zipped: float = 0
    # The digests of the work that it has replaced.
    replaced: list[str] = field(default_factory=list)
    # Whether another upload of this student's for this chapter was late.
    follows_late: bool = False
    remarks: list[str] = field(default_factory=list)
    doubts: dict[Doubt, str] = field(default_factory=dict)
    # The digest of the files that `earlier` speaks of. Whoever replaces those has settled it.
    earlier_work: str = ""
    # When the upload that could not be graded came, by `Stamper.order`.
    unread_order: tuple[float, ...] = ()
    # The doubts, word for word, that `class accept` has settled.
    accepted: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, data: bytes) -> "Receipt":
        """A damaged one may have held a late mark."""
        try:
            return _RECEIPT.validate_json(data)
        except ValidationError:
            return cls(doubts={"time": f"its {RECEIPT}, which says if it was late, is damaged"})

    @classmethod
    def of(cls, place: Path) -> "Receipt":
        """That of a folder in `submitted/`, without reading the work."""
        return cls.parse((place / RECEIPT).read_bytes()) if (place / RECEIPT).is_file() else cls()

    @property
    def files(self) -> dict[str, bytes]:
        """Itself, as it is stored."""
        return {RECEIPT: _RECEIPT.dump_json(self)} if self != Receipt() else {}


_RECEIPT = TypeAdapter(Receipt)
