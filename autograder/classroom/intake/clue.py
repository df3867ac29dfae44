"""What a file's path says of its owner."""

import re
from dataclasses import dataclass
from typing import Literal

_GROUP = re.compile(r"team|gro[eu]p|grupp?[eo]|quip[eo]|[组組]|グループ|모둠", re.IGNORECASE)


@dataclass(frozen=True)
class Clue:
    """`id` is the LMS's. Where work is marked anonymously, there is no name."""

    source: Literal["canvas", "anonymous", "moodle", "plain"]
    name: str
    id: str = ""

    @property
    def is_like_a_group(self) -> bool:
        """An LMS names a group's file as it does a student's. This is a reason to ask, no more."""
        return bool(_GROUP.search(self.name))

    def __str__(self) -> str:
        name = self.name or "a participant"
        return f"{name} ({self.source.title()} id {self.id})" if self.id else repr(self.name)
