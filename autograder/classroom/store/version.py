"""Which version of the checks a class was made with."""

import hashlib
import json
from functools import cache
from importlib import metadata
from pathlib import Path

from autograder.catalogue import CHECKOUT, chapters
from autograder.errors import UserError
from autograder.notebooks.program import setup_code

RECORD = Path("private") / "class.json"
FORMAT = 1
# The folders whose code and data decide what an answer earns.
_DECIDING = (
    *("autograder/checking", "autograder/diagnosis", "autograder/isolation"),
    *("autograder/notebooks", "autograder/stages", "solutions"),
    *("course/kit", "course/models", "course/runs", "course/support", "course/world"),
)


@cache
def checks_version() -> str:
    """The release, and a digest that changes with any edit to the checks."""
    digest = hashlib.sha256()
    for folder in _DECIDING:
        for file in sorted((CHECKOUT / folder).rglob("*"), key=Path.as_posix):
            if file.suffix in (".py", ".toml"):
                digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    for chapter in chapters().values():
        rules = [(one.name, one.points, one.twins) for one in chapter.exercises]
        digest.update(json.dumps([rules, [one.source for one in setup_code(chapter)]]).encode())
    return f"{metadata.version('loopbook')}+{digest.hexdigest()[:10]}"


def new_record() -> str:
    """The text of `RECORD` for a class that is made now."""
    return json.dumps({"format": FORMAT, "checks": checks_version()}, indent=1) + "\n"


def version_notice(root: Path) -> str:
    """A sentence if the class was made with other checks than these, or else an empty text."""
    try:
        record = json.loads((root / RECORD).read_bytes())
        newer, made_with = record["format"] > FORMAT, record["checks"]
    except FileNotFoundError:
        return "This class has no record of its checks' version. `loopbook class init` adds one."
    except (ValueError, TypeError, KeyError):
        raise UserError(
            f"{root / RECORD} is damaged. Delete it, and run `loopbook class init` again."
        ) from None
    if newer:
        raise UserError(f"{root} was made by a newer Loopbook. Upgrade this one.")
    if made_with == checks_version():
        return ""
    return (
        f"This class was made with version {made_with} of the checks, and is now graded with "
        f"version {checks_version()}. Points may differ from those that your students saw."
    )
