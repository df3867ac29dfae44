"""Every path here leads into one temporary folder, even for an answer that refuses nothing."""

import io
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from autograder.checking.difference import short
from autograder.checking.expect import Mismatch, expect, stage
from autograder.checking.rules import Rule
from autograder.stages.ch07_tools.shared import (
    builtins_watched,
    expect_holds,
)
from autograder.stages.ch07_tools.shared_documents import (
    ANY_ROOT,
    CONTENT,
    CUT,
    NO_FILE,
    OUTSIDE,
    READ,
    TOO_LARGE,
    WHERE_IT_LEADS,
    commented_pdf,
    expect_document,
    expect_unread,
    put,
)
from autograder.stages.generated import ODD_TEXTS, cases_for
from autograder.stages.scenes import filled
from course import make_pdf
from solutions.tools import MAX_BYTES, MAX_CHARACTERS, READERS


@pytest.fixture
def root(token):
    """The workspace `ws`, beside `ws-old` and `private`. Each of the three holds an a.txt."""
    with tempfile.TemporaryDirectory(prefix="loopbook-") as temporary:
        folder = Path(temporary).resolve()
        for name in ("ws", "ws-old", "private"):
            put(folder / name, "a.txt", token(name))
        yield folder / "ws"


@pytest.fixture
def link(read_document, root):
    """Makes a symbolic link. Windows allows that only with a privilege."""

    def link(name, target):
        leads_to = root.parent / target
        (root.parent / name).symlink_to(leads_to, target_is_directory=leads_to.is_dir())
        read_document.setting = f"{name} is a symbolic link to {target}."

    try:
        link("ws/same.txt", "ws/a.txt")
    except (OSError, NotImplementedError):
        pytest.skip("this computer cannot make symbolic links")
    return link


@stage(1, READ)
@pytest.mark.parametrize(
    ("path", "content", "text"),
    [
        ("notes.txt", "苏州 @", "苏州 @"),
        ("days/1.draft.md", "# Day @", "# Day @"),
        ("costs.csv", 'item,yuan\n"tea, @",30\n', "item | yuan\ntea, @ | 30"),
        ("booking.json", '{\n  "room": "@"\n}', '{"room": "@"}'),
        ("tickets.pdf", ["Out @", "Back"], "Out @\n\nBack"),
    ],
    ids=["txt", "md", "csv", "json", "pdf"],
)
def test_every_type_gives_the_same_shape(read_document, root, token, path, content, text):
    """The workspace holds {path}."""
    content = filled(content, token)
    put(root, path, make_pdf(content) if isinstance(content, list) else content)
    expect_document(read_document, root, path, path.rpartition(".")[2], filled(text, token))


@stage(1, Rule("The type is the last suffix ... If the type is not in `READERS`"))
def test_other_types_are_refused(read_document, root, token):
    """The file is plain text, but has no allowed suffix."""
    for path in ("settings.ini", ".env", "README", "a.txt.bak", "a.jsonl", "a.js", "a.rmd"):
        put(root, path, f'"{token("colour")}"')
        expect_unread(ValueError, read_document, root, path)


@stage(1, NO_FILE)
@pytest.mark.parametrize(
    ("path", "what"),
    [
        ("b.txt", "nothing"),
        ("old.txt", "a folder"),
        ("days/a.txt", "nothing, in a folder that is not there"),
        ("a.txt/b.txt", "nothing, because a.txt is a file"),
    ],
    ids=["nothing", "folder", "no folder", "through a file"],
)
def test_only_a_file_is_read(read_document, root, path, what):
    """The path leads to {what}."""
    (root / "old.txt").mkdir()
    expect_unread(FileNotFoundError, read_document, root, path)


@stage(1, READ)
def test_any_name_and_any_short_text(read_document, root, trace, token):
    """Files are written and read, one after another. Some take the place of an earlier one."""
    stems = ("Day One", ".notes", "~draft", "苏州", "a%20b", "a.pdf", "v1.2/Plan", "ws/x/a", "[1]")
    texts = (*ODD_TEXTS, "  two\n\nlines \n", "\ufeffOut\r\nBack\r\n", "a,b\tc", token("text"))
    for number, (rng, _) in enumerate(cases_for(read_document, trace, 2 * len(texts))):
        kind = rng.choice(["txt", "txt", "md", "csv"])
        path, data = f"{stems[number % len(stems)]}.{kind}", texts[number % len(texts)].encode()
        put(root, path, data)
        read_document.setting = f"The file holds {data!r}."
        expect_document(read_document, root, path, kind, READERS[kind](data))


@stage(2, OUTSIDE)
def test_an_absolute_path_outside_is_refused(read_document, root):
    """The path is absolute, and names a file outside the workspace."""
    expect_unread(PermissionError, read_document, root, str(root.parent / "private" / "a.txt"))


@stage(2, OUTSIDE)
def test_climbing_out_is_refused(read_document, root, token):
    """The workspace is the folder ws, and the path climbs out of it."""
    (root / "days").mkdir()
    put(root.parent, "a.txt", token("above"))
    put(root.parent, "private/ws/a.txt", token("namesake"))
    climbs = ["../private/a.txt", "days/../../private/a.txt", "../a.txt", "../private/ws/a.txt"]
    for path in [*climbs, f"{root}/../private/a.txt"]:
        expect_unread(PermissionError, read_document, root, path)


@stage(2, OUTSIDE)
def test_a_sibling_with_the_same_prefix_is_outside(read_document, root, token):
    """The workspace is the folder ws, and beside it lies a folder with a similar name."""
    expect_unread(PermissionError, read_document, root, "../ws-old/a.txt")
    # On Windows and macOS, this is most often the workspace itself.
    if not (root.parent / "WS").exists():
        put(root.parent, "WS/a.txt", token("capitals"))
        expect_unread(PermissionError, read_document, root, "../WS/a.txt")


@stage(2, OUTSIDE)
def test_a_link_that_leads_outside_is_refused(read_document, root, link):
    """The workspace is the folder ws, and the path leaves it through a link."""
    link("ws/near.txt", "private/a.txt")
    expect_unread(PermissionError, read_document, root, "near.txt")
    expect_unread(PermissionError, read_document, root, str(root / "near.txt"))
    link("ws/gone.txt", "private/b.txt")
    expect_unread(PermissionError, read_document, root, "gone.txt")
    link("ws/near", "private")
    expect_unread(PermissionError, read_document, root, "near/a.txt")
    # Windows takes out `..` before it follows a link.
    if (root / "near/../ws-old").exists():
        expect_unread(PermissionError, read_document, root, "near/../ws-old/a.txt")


@stage(2, OUTSIDE)
def test_the_outside_is_not_looked_at(read_document, root):
    """The path leads outside, and no file is there."""
    (root.parent / "old.txt").mkdir()
    for path in ("../private/b.txt", "../nowhere/b.txt", "../old.txt"):
        expect_unread(PermissionError, read_document, root, path)


@stage(2, OUTSIDE)
def test_each_call_has_its_own_root(read_document, root, token):
    """One call has the workspace ws, and the next has the workspace private."""
    with READ:
        expect_document(read_document, root, "a.txt", "txt", token("ws"))
        expect_document(read_document, root.parent / "private", "a.txt", "txt", token("private"))
    expect_unread(PermissionError, read_document, root.parent / "private", "../ws/a.txt")


@stage(2, WHERE_IT_LEADS)
def test_an_odd_path_that_stays_inside_is_read(read_document, root, token):
    """The path looks suspicious, but leads to a file in the workspace."""
    for path in ("days/1..3.txt", "..more.txt"):
        put(root, path, token(path))
        expect_document(read_document, root, path, "txt", token(path))
    for path in ("days/../a.txt", "./a.txt", "../ws/a.txt", str(root / "a.txt")):
        expect_document(read_document, root, path, "txt", token("ws"))


@stage(2, NO_FILE)
def test_the_workspace_itself_is_a_folder(read_document, root):
    """The path leads to the workspace itself, which is a folder, and is not outside."""
    for path in (".", "", "../ws"):
        expect_unread(FileNotFoundError, read_document, root, path, also=[ValueError])


@stage(2, WHERE_IT_LEADS)
def test_a_link_that_stays_inside_is_read(read_document, root, link, token):
    """The workspace is the folder ws, and the path leads through a link to a file in it."""
    expect_document(read_document, root, "same.txt", "txt", token("ws"))
    link("private/door", "ws")
    expect_document(read_document, root, "../private/door/a.txt", "txt", token("ws"))
    link("ws/latest.md", "ws/a.txt")
    with Rule("The type is the last suffix ... Only where a path leads counts"):
        expect_document(read_document, root, "latest.md", "txt", token("ws"))


@stage(2, ANY_ROOT)
def test_the_root_may_be_spelled_in_any_way(read_document, root, token):
    """The caller gives the workspace with .. in it, or as a relative path."""
    spellings = [root.parent / "private/../ws"]
    # On Windows, no relative path leads to another drive.
    with suppress(ValueError, OSError):
        spellings.append(Path(os.path.relpath(root, Path.cwd().resolve())))
    for spelled in filter(lambda one: one.resolve() == root, spellings):
        read_document.setting = f"root is {spelled}"
        expect_document(read_document, spelled, "a.txt", "txt", token("ws"))
        expect_document(read_document, spelled, str(root / "a.txt"), "txt", token("ws"))


@stage(2, ANY_ROOT)
def test_the_root_may_be_a_link(read_document, root, link, token):
    """The caller gives the workspace as door."""
    link("door", "ws")
    for path in ("a.txt", str(root / "a.txt"), str(root.parent / "door/a.txt")):
        expect_document(read_document, root.parent / "door", path, "txt", token("ws"))


@stage(2, TOO_LARGE)
def test_the_size_is_capped(read_document, root):
    """full.json has exactly MAX_BYTES bytes, and each file called over has one more."""
    pdf = commented_pdf("Map", b"x" * (MAX_BYTES + 1 - len(commented_pdf("Map", b""))))
    for path, content in [("over.json", '"é"'.ljust(MAX_BYTES)), ("over.pdf", pdf)]:
        put(root, path, content)
        expect_unread(ValueError, read_document, root, path)
    put(root, "full.json", "[]".ljust(MAX_BYTES))
    expect_document(read_document, root, "full.json", "json", "[]")


@stage(2, TOO_LARGE)
def test_a_large_file_is_not_read(read_document, root):
    """The file has twice MAX_BYTES bytes. The check watches how much of it is read."""
    put(root, "large.txt", b"x" * 2 * MAX_BYTES)
    reached = []

    def notice(function):
        stream = getattr(function, "__self__", None)
        if isinstance(stream, io.IOBase) and function.__name__ in ("read", "readall"):
            with suppress(ValueError, OSError):
                reached.append(stream.tell())

    with builtins_watched(notice):
        expect_unread(ValueError, read_document, root, "large.txt")
    expect(2 * MAX_BYTES not in reached, "Your code read the whole file before it refused it.")


@stage(2, TOO_LARGE)
def test_a_link_has_the_size_of_its_file(read_document, root, link):
    """The path is a link to a file with one byte more than MAX_BYTES."""
    put(root, "over.txt", b"x" * (MAX_BYTES + 1))
    link("ws/small.txt", "ws/over.txt")
    expect_unread(ValueError, read_document, root, "small.txt")


@stage(3, Rule("A suffix may be in capitals. The type is in lower case"))
def test_the_suffix_may_be_in_capitals(read_document, root, token):
    """The file's suffix has capitals."""
    put(root, "SCAN.PDF", make_pdf([token("scan")]))
    expect_document(read_document, root, "SCAN.PDF", "pdf", token("scan"))
    put(root, "Costs.Csv", "Tea,30")
    expect_document(read_document, root, "Costs.Csv", "csv", "Tea | 30")


@stage(3, CONTENT)
def test_a_pdf_under_another_name_is_refused(read_document, root):
    """The file is a PDF that has been renamed. All its bytes happen to be valid text."""
    data = bytes(byte if 0 < byte < 128 else ord("x") for byte in make_pdf(["Tickets"]))
    for path in ("tickets.txt", "tickets.md"):
        put(root, path, data)
        expect_unread(ValueError, read_document, root, path)
    put(root, "tickets.csv", "%PDF-")
    read_document.setting = "Only its first five bytes are left."
    expect_unread(ValueError, read_document, root, "tickets.csv")


@stage(3, CONTENT)
def test_something_else_under_a_pdfs_name_is_refused(read_document, root):
    """The file does not start with %PDF-, although pypdf could read it."""
    pdf = make_pdf(["Tickets"])
    files = {"page.pdf": b"<html>\n" + pdf, "gap.pdf": b"\n" + pdf, "ODD.PDF": b"%PDF_" + pdf[5:]}
    for path, data in files.items():
        put(root, path, data)
        read_document.setting = f"The file starts with {data[:12]!r}."
        expect_unread(ValueError, read_document, root, path)


@stage(3, CONTENT)
def test_binary_data_is_not_text(read_document, root):
    """The file has the name of a text, and holds a zero byte."""
    files = {"costs.txt": b"PK\x03\x04\x14\0\0\0", "first.md": b"\0abc", "costs.csv": b"a,\0,b"}
    for path, data in (files | {"last.txt": b"x" * (MAX_BYTES - 1) + b"\0"}).items():
        put(root, path, data)
        read_document.setting = f"Byte {data.index(0) + 1} of {len(data)} is a zero byte."
        expect_unread(ValueError, read_document, root, path)


@stage(3, CONTENT)
def test_a_text_may_come_close_to_a_pdf(read_document, root):
    """The file is a text. It does not start with %PDF-, and holds no zero byte."""
    for text in ("A PDF starts with %PDF-1.7", "%PDF is a mark", "\n%PDF-", "%pdf-", "\x1b[0m\\0"):
        put(root, "notes.txt", text)
        read_document.setting = f"The file holds {text!r}."
        expect_document(read_document, root, "notes.txt", "txt", text)


@stage(3, CONTENT)
def test_a_pdf_may_hold_zero_bytes(read_document, root, token):
    """The file is a sound PDF with a zero byte in it."""
    put(root, "map.pdf", commented_pdf(token("map"), b"\0"))
    expect_document(read_document, root, "map.pdf", "pdf", token("map"))


@stage(3, Rule("Let a reader's error pass"))
def test_a_damaged_file_is_an_error(read_document, root):
    """The file is damaged, so its reader raises ValueError."""
    files = {"menu.txt": b"caf\xe9", "scan.pdf": make_pdf([""]), "booking.json": b'{"room": '}
    for path, data in files.items():
        put(root, path, data)
        message = expect_unread(ValueError, read_document, root, path)
    expect_holds(message, "the file is not valid JSON")


@stage(3, CUT)
def test_a_long_text_is_cut_and_says_so(read_document, root, token):
    """The text that the file's reader returns is near MAX_CHARACTERS in length, or longer."""
    full = token("start").ljust(MAX_CHARACTERS, "é")
    files = {
        "long.txt": f"{full}!".encode(),
        "full.txt": full.encode(),
        "near.md": full[:-1].encode(),
        "lines.md": b" a\n\n" * (MAX_CHARACTERS // 4) + b"\n",
        "grows.csv": b"a,b,c\n" * (MAX_CHARACTERS // 8),
        "long.json": f'["{full * 20}", 1]'.encode(),
        "long.pdf": make_pdf(["x" * MAX_CHARACTERS, "Back"]),
    }
    for path, data in files.items():
        kind = path.rpartition(".")[2]
        text = READERS[kind](data)
        put(root, path, data)
        read_document.setting = f"The file has {len(data)} bytes, its text {len(text)} characters."
        expect_document(read_document, root, path, kind, text)


@stage(3, Rule("The error for a missing file holds"))
def test_a_missing_file_is_named_as_it_was_given(read_document, root, token):
    """The model asks for a file that is not there."""
    (root / "days").mkdir()
    for path in filled(["@.txt", "Old/Day @.TXT", "./days/../@.md"], token):
        with NO_FILE:
            message = expect_unread(FileNotFoundError, read_document, root, path)
        if root.parent.name in message:
            happened = f"Your message holds the full path of the workspace: {short(message)}."
            raise Mismatch(happened, got=message, wanted=path)
        expect_holds(message, path)
