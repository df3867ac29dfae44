"""The files in a zip, within limits, and never from outside it."""

import io
import re
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from autograder.classroom.store.entries import (
    MAX_FOLDER_DEPTH,
    MAX_OWN_BYTES,
    MAX_OWN_FILES,
    TOO_MUCH,
    Entry,
    in_folder,
    on_disk,
    printable,
    reason_to_refuse,
)
from autograder.errors import UserError

MAX_FILES = 100_000
# How deep zips may lie within one student's upload.
MAX_NESTING = 2
# A zip may unpack to this many bytes, or to this many times its own size if that is more.
MAX_UNPACKED, MAX_RATIO = 1024 * 1024 * 1024, 100

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)
_UTF8_FLAG = 0x800


@contextmanager
def entries_of(path: Path) -> Iterator[list[Entry]]:
    """All that a zip or a folder holds, or a single file by itself."""
    if path.is_dir():
        yield in_folder(path, MAX_FILES)
        return
    whole = on_disk(path.resolve(), (printable(path.name),))
    if path.suffix.lower() != ".zip" and not zipfile.is_zipfile(path):
        yield [whole]
        return
    with _open_zip(path, str(path)) as archive:
        most = max(MAX_UNPACKED, MAX_RATIO * path.stat().st_size)
        yield _in_zip(archive, str(path), MAX_FILES, most)


def unpacked(entries: list[Entry]) -> list[Entry]:
    """One student's files, with each zip among them opened."""
    waiting, found, size = [(entry, 0) for entry in entries], [], 0
    opened = 0
    for entry, nesting in waiting:
        size += 0 if entry.refusal else entry.size
        # The zips that have been opened are no files of the work, but may not be endless either.
        if max(len(waiting) - opened, opened) > MAX_OWN_FILES or size > MAX_OWN_BYTES:
            raise UserError(TOO_MUCH)
        if entry.refusal or not entry.name.lower().endswith(".zip"):
            found.append(entry)
        elif nesting == MAX_NESTING:
            raise UserError(f"its zips are nested more than {MAX_NESTING} deep")
        else:
            opened += 1
            archive = _open_zip(io.BytesIO(entry.read()), entry.name)
            folder = (*entry.parts[:-1], entry.parts[-1][: -len(".zip")].strip(".") or "zip")
            for inner in _in_zip(archive, entry.name, MAX_FILES, MAX_OWN_BYTES):
                if not inner.is_clutter:
                    waiting.append((replace(inner, parts=(*folder, *inner.parts)), nesting + 1))
    return found


def _open_zip(file: Path | io.BytesIO, name: str) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except _DAMAGE:
        raise UserError(f"{name} is cut off, or is not a zip") from None


def _in_zip(archive: zipfile.ZipFile, name: str, most_files: int, most_bytes: int) -> list[Entry]:
    if len(archive.infolist()) > most_files:
        raise UserError(f"{name} holds more than {most_files:,} files")
    entries = [_member(archive, info, name) for info in archive.infolist()]
    entries = [entry for entry in entries if entry.parts]
    if sum(entry.size for entry in entries if not entry.refusal) > most_bytes:
        raise UserError(f"{name} unpacks to more than {most_bytes >> 20:,} MB")
    return entries


def _member(archive: zipfile.ZipFile, info: zipfile.ZipInfo, name: str) -> Entry:
    path = info.filename
    if not info.flag_bits & _UTF8_FLAG:
        # macOS writes UTF-8 and does not say so.
        with suppress(UnicodeError):
            path = path.encode("cp437").decode()
    path = path.replace("\\", "/")
    parts = tuple(printable(part) for part in path.split("/") if part not in ("", "."))
    if ".." in parts or re.match(r"/|[A-Za-z]:", path):
        raise UserError(f"{name} holds a path that leaves its folder: {printable(path)[:200]}")
    if len(parts) > MAX_FOLDER_DEPTH:
        raise UserError(f"{name} holds a path that is more than {MAX_FOLDER_DEPTH} folders deep")
    refusal = reason_to_refuse(info.external_attr >> 16, info.file_size)
    if info.flag_bits & 1:
        refusal = "it has a password"
    elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # Python can bound how far only these two unpack.
        refusal = "it is packed in an unusual way; unpack it, and collect the folder"
    modified = time.mktime((*info.date_time, 0, 0, -1))
    parts = () if path.endswith("/") else parts
    return Entry(parts, info.file_size, modified, partial(_read, archive, info), refusal)


def _read(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    try:
        with archive.open(info) as file:
            return file.read(info.file_size + 1)
    except _DAMAGE as error:
        raise UserError(f"{printable(info.filename)} is damaged in its zip: {error}") from None
