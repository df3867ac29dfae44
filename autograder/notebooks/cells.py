"""The format of a Loopbook notebook: what the build writes into it and the reader relies on."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

from course.support.json_data import dig
from course.support.text import encodable

FORMAT_VERSION = 1
# The first minor version of Jupyter's format in which cells have ids.
CELL_IDS_SINCE = 5
# The key of Loopbook's own metadata, on the notebook and on each cell.
KEY = "loopbook"
# The tag of a cell that nbgrader does not run.
SKIPPED = "skip-execution"

# `setup` is given code, which is locked; `demo` is code that a learner may play with.
Role: TypeAlias = Literal["text", "setup", "demo", "answer", "check"]


@dataclass(frozen=True)
class Cell:
    """A cell of a saved notebook. `number` counts from 1, and `raw` is its JSON."""

    number: int
    raw: dict[str, Any]

    @cached_property
    def source(self) -> str:
        """The cell's text, with Unix line ends."""
        source = self.raw.get("source") or ""
        text = "".join(map(str, source)) if isinstance(source, list) else str(source)
        return text.replace("\r\n", "\n")

    @property
    def is_code(self) -> bool:
        """Whether a kernel would run it."""
        return self.raw.get("cell_type") == "code"

    @cached_property
    def id(self) -> str:
        """The cell's id. Colab keeps it in the metadata."""
        return str(self.raw.get("id") or dig(self.raw, "metadata", "id") or "")

    @cached_property
    def grade_id(self) -> str:
        """nbgrader's name for the cell."""
        return str(dig(self.raw, "metadata", "nbgrader", "grade_id") or "")

    def is_marked(self, *kinds: str) -> bool:
        """Whether nbgrader takes it for any of these: `grade`, `solution`, `task` or `locked`."""
        return any(dig(self.raw, "metadata", "nbgrader", kind) for kind in kinds)

    @property
    def is_skipped(self) -> bool:
        """Whether it has that tag."""
        tags = dig(self.raw, "metadata", "tags")
        return isinstance(tags, list) and SKIPPED in tags

    @property
    def role(self) -> str:
        """The role that the build gave it, if the editor kept that."""
        return str(dig(self.raw, "metadata", KEY, "role") or "")

    @property
    def built_as(self) -> str:
        """The role in its id. An editor gives a copy a new id, so a copy has none."""
        role, dash, _ = self.id.partition("-")
        return role if dash and role in get_args(Role) else ""

    @property
    def built_digest(self) -> str:
        """The digest of its text as it was built, if the editor kept that."""
        return str(dig(self.raw, "metadata", KEY, "digest"))

    @property
    def is_edited(self) -> bool:
        """Without a digest nobody can tell, and then the cell counts as the learner's."""
        return self.built_digest != digest(self.source)

    @property
    def bare(self) -> dict[str, Any]:
        """Its JSON with only the text and the marks that the course reads, and without outputs."""
        marks = {"role": self.role, "digest": self.built_digest}
        metadata = {KEY: marks, "nbgrader": {"grade_id": self.grade_id}}
        kind = str(self.raw.get("cell_type"))
        return {"cell_type": kind, "id": self.id, "source": self.source, "metadata": metadata}


def digest(source: str) -> str:
    """A mark of a cell's text as it was built, which shows later whether it has been edited."""
    return hashlib.sha256(encodable(source).strip().encode()).hexdigest()[:12]
