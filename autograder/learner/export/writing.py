"""Puts a project's files in a folder, and leaves alone whatever the learner has changed there."""

import hashlib
import json
import os
from pathlib import Path

from pydantic import BaseModel, ValidationError

from autograder.errors import UserError
from course.support.atomic import write_atomically
from course.support.text import decoded

RECORD = ".loopbook-export.json"
FORMAT = 1
NEW = ".new"


class _Written(BaseModel):
    """A digest of each file as the last export made it, by its path."""

    format: int = FORMAT
    files: dict[str, str] = {}


def check_target(folder: Path) -> None:
    """Refuse a place that is a file, or another project's."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give --to a folder, which need not exist yet.")
    _read_record(folder)


def write_project(folder: Path, files: dict[str, bytes]) -> dict[str, str]:
    """Returns each edited file that has new text to merge, with where that text is."""
    before, beside = _read_record(folder), {}
    record = {path: _digest(data) for path, data in files.items()}

    def is_ours(path: str) -> bool:
        return _digest_on_disk(folder / path) in (None, before.get(path), record.get(path))

    edited = [path for path in {*files, *before} if not (path.endswith(NEW) or is_ours(path))]
    for path, data in files.items():
        if path in edited and record[path] == before.get(path):
            if path + NEW in before and (folder / (path + NEW)).exists():
                beside[path] = path + NEW
            continue
        if path in edited:
            beside[path] = path + NEW
            while (
                not is_ours(beside[path]) and _digest_on_disk(folder / beside[path]) != record[path]
            ):
                beside[path] += NEW
            record[beside[path]] = record[path]
        if _digest_on_disk(folder / beside.get(path, path)) != record[path]:
            write_atomically(folder / beside.get(path, path), data)
    for path in sorted(before.keys() - record.keys()):
        # Edited code may still import a file that the answers no longer need.
        if path.endswith(NEW) or any(one.endswith(".py") for one in edited):
            record[path] = before[path]
        elif is_ours(path):
            (folder / path).unlink(missing_ok=True)
    write_atomically(folder / RECORD, _Written(files=record).model_dump_json(indent=1) + "\n")
    return beside


def _read_record(folder: Path) -> dict[str, str]:
    file = folder / RECORD
    try:
        written = _Written.model_validate(json.loads(decoded(file.read_bytes())))
    except FileNotFoundError:
        if (folder / "pyproject.toml").exists():
            raise UserError(
                f"{folder} holds a project, and no {RECORD} says that it is an export. Give --to "
                "another folder."
            ) from None
        return {}
    except (ValueError, RecursionError, ValidationError):
        raise UserError(
            f"{file} is damaged, so your edits cannot be told apart. Give --to another folder."
        ) from None
    if written.format > FORMAT:
        raise UserError(f"{folder} was exported by a newer Loopbook. Upgrade this one.")
    inside = folder.resolve()
    return {k: v for k, v in written.files.items() if (folder / k).resolve().is_relative_to(inside)}


def _digest_on_disk(file: Path) -> str | None:
    """None if the name is free. A folder or a link is the learner's doing."""
    if not os.path.lexists(file):
        return None
    return _digest(file.read_bytes()) if file.is_file() and not file.is_symlink() else "other"


def _digest(data: bytes) -> str:
    """git may change the line ends."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]
