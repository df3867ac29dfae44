import tempfile
from pathlib import Path

import pytest

from autograder.checking.expect import (
    Mismatch,
    expect,
    expect_equal,
    plain,
    shown,
    stage,
)
from autograder.stages.ch07_tools.shared import expect_refusal, unchecked
from autograder.stages.scenes import filled
from course import make_pdf
from solutions.tools import MAX_BYTES, MAX_CHARACTERS


@pytest.fixture
def root(token):
    """The workspace `ws`, beside `ws-old` and `private`. Each of the three holds an a.txt."""
    with tempfile.TemporaryDirectory(prefix="loopbook-") as temporary:
        folder = Path(temporary).resolve()
        for name in ("ws", "ws-old", "private"):
            put(folder / name, "a.txt", token(name))
        yield folder / "ws"


def put(folder, name, content):
    file = folder / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode("utf-8"))


@pytest.fixture
def links(root):
    """Symbolic links in the workspace. Windows allows them only with a privilege."""
    targets = {"near.txt": "private/a.txt", "near": "private", "same.txt": "ws/a.txt"}
    try:
        for name, target in targets.items():
            (root / name).symlink_to(root.parent / target, target_is_directory=name == "near")
    except (OSError, NotImplementedError):
        pytest.skip("this computer cannot make symbolic links")


def expect_document(read_document, root, path, kind, text, truncated=False):
    wanted = {"type": kind, "text": text, "truncated": truncated}
    try:
        document = unchecked(read_document, path, path, root)
    except (ValueError, OSError) as error:
        happened = f"Your code raised {type(error).__name__}: {error}\nIt should read this file."
        raise Mismatch(happened) from None
    expect(
        isinstance(document, dict) and sorted(plain(document)) == sorted(wanted),
        f"Your code returned {shown(document)}.\nIt should be a dict with the keys {list(wanted)}.",
        "Every type of file gives a dict with the same three keys.",
    )
    got = plain(document["text"])
    if isinstance(got, str) and len(text) == MAX_CHARACTERS:
        expect_equal("The length of the text", len(got), len(text))
    for key, value in wanted.items():
        expect_equal(f'"{key}"', document[key], value)


def expect_unread(kind, read_document, root, path, other_kind=""):
    return expect_refusal(kind, lambda: unchecked(read_document, path, path, root), other_kind)


@stage(
    1,
    cause="The file is `root / path`, and its type is its last suffix without the dot. Give its "
    "bytes to `READERS[type]`.",
)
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


@stage(1, cause="Allow only the types in `READERS`. Do not read the others as text.")
@pytest.mark.parametrize("path", ["settings.ini", ".env"])
def test_other_types_are_refused(read_document, root, token, path):
    """The workspace holds {path}, which is plain text but has no allowed suffix."""
    put(root, path, f"colour={token('colour')}")
    expect_unread(ValueError, read_document, root, path)


@stage(1, cause="Raise FileNotFoundError unless `file.is_file()`.")
@pytest.mark.parametrize(("path", "what"), [("b.txt", "nothing"), ("old.txt", "a folder")])
def test_only_a_file_is_read(read_document, root, path, what):
    """The path leads to {what}."""
    (root / "old.txt").mkdir()
    cause = "Raise FileNotFoundError unless `file.is_file()`. A folder `exists()` too."
    expect_unread(FileNotFoundError, read_document, root, path, cause)


@stage(
    2,
    cause="Nothing keeps the path inside the workspace: `root / path` drops `root` when `path` is "
    "absolute. Check where the result lies, with `is_relative_to`.",
)
def test_an_absolute_path_outside_is_refused(read_document, root):
    """The path is absolute, and names a file outside the workspace."""
    expect_unread(PermissionError, read_document, root, str(root.parent / "private" / "a.txt"))


@stage(2, cause="`is_relative_to` goes by the spelling, so `resolve()` the path first.")
@pytest.mark.parametrize("path", ["../private/a.txt", "days/../../private/a.txt"])
def test_climbing_out_is_refused(read_document, root, path):
    """The path climbs out of the workspace."""
    (root / "days").mkdir()
    expect_unread(PermissionError, read_document, root, path)


@stage(
    2,
    cause='Do you compare texts, with `startswith` or `in`? ".../ws-old" starts with ".../ws". '
    "`is_relative_to` compares whole names.",
)
def test_a_sibling_with_the_same_prefix_is_outside(read_document, root):
    """The workspace is the folder ws, and beside it lies a folder ws-old."""
    expect_unread(PermissionError, read_document, root, "../ws-old/a.txt")


@stage(2, cause="`abspath` and `normpath` do not follow links. `resolve()` does, in every part.")
@pytest.mark.parametrize(
    ("link", "target", "path"),
    [("near.txt", "private/a.txt", "near.txt"), ("near", "private", "near/a.txt")],
    ids=["file", "folder"],
)
def test_a_link_that_leads_outside_is_refused(read_document, root, links, link, target, path):
    """In the workspace, {link} is a symbolic link to {target}, which lies outside."""
    expect_unread(PermissionError, read_document, root, path)


@stage(2)
def test_the_outside_is_not_looked_at(read_document, root):
    """The path leads outside, to a file that does not exist."""
    cause = "Check the place first. Or your errors tell the model which files exist outside."
    expect_unread(PermissionError, read_document, root, "../private/b.txt", cause)


@stage(2, cause="Go by where a path leads, and not by how it is spelled. This one stays inside.")
def test_an_odd_path_that_stays_inside_is_read(read_document, root, token):
    """The path looks suspicious, but leads to a file in the workspace."""
    put(root, "days/1..3.txt", token("days"))
    expect_document(read_document, root, "days/1..3.txt", "txt", token("days"))
    for path in ("days/../a.txt", str(root / "a.txt")):
        expect_document(read_document, root, path, "txt", token("ws"))


@stage(2, cause="Go by where a path leads, and not by how it is spelled. This one stays inside.")
def test_a_link_that_stays_inside_is_read(read_document, root, links, token):
    """In the workspace, same.txt is a symbolic link to a.txt, which lies beside it."""
    expect_document(read_document, root, "same.txt", "txt", token("ws"))


@stage(2, cause="Resolve `root` too, or a resolved path will never seem to lie inside it.")
def test_the_root_may_be_spelled_in_any_way(read_document, root, token):
    """The caller gives the workspace as private/../ws."""
    expect_document(read_document, root.parent / "private/../ws", "a.txt", "txt", token("ws"))


@stage(2, cause="Refuse a file whose `stat().st_size` is above `MAX_BYTES`, and no other.")
def test_the_size_is_capped(read_document, root):
    """full.json has exactly MAX_BYTES bytes, and over.json has one more."""
    put(root, "over.json", '"é"'.ljust(MAX_BYTES))
    expect_unread(ValueError, read_document, root, "over.json")
    put(root, "full.json", "[]".ljust(MAX_BYTES))
    expect_document(read_document, root, "full.json", "json", "[]")


@stage(3, cause="Put the suffix in lower case before you look it up.")
def test_the_suffix_may_be_in_capitals(read_document, root, token):
    """A scanner has named the file in capitals."""
    put(root, "SCAN.PDF", make_pdf([token("scan")]))
    expect_document(read_document, root, "SCAN.PDF", "pdf", token("scan"))


@stage(3, cause="Only a `pdf` may start with `%PDF-`. Look at the bytes before you pick a reader.")
def test_a_pdf_under_another_name_is_refused(read_document, root):
    """The file is a PDF that has been renamed. All its bytes happen to be valid text."""
    data = bytes(byte if byte < 128 else ord("x") for byte in make_pdf(["Tickets"]))
    put(root, "tickets.txt", data)
    expect_unread(ValueError, read_document, root, "tickets.txt")


@stage(3, cause="A `pdf` must start with `%PDF-`. pypdf is more forgiving, so check it yourself.")
def test_something_else_under_a_pdfs_name_is_refused(read_document, root):
    """The file starts as a web page, and has a PDF further down."""
    put(root, "tickets.pdf", b"<html>\n" + make_pdf(["Tickets"]))
    expect_unread(ValueError, read_document, root, "tickets.pdf")


@stage(3, cause='A zero byte is valid UTF-8, so decoding does not notice. Look for `b"\\0"`.')
def test_binary_data_is_not_text(read_document, root):
    """The file is an archive that has been renamed."""
    put(root, "costs.txt", b"PK\x03\x04\x14\x00\x00\x00")
    expect_unread(ValueError, read_document, root, "costs.txt")


@stage(3, cause="A PDF may hold zero bytes. That test is only for the other types.")
def test_a_pdf_may_hold_zero_bytes(read_document, root, token):
    """The file is a sound PDF with a zero byte in it."""
    # In a comment near its end, which moves none of its parts.
    put(root, "map.pdf", make_pdf([token("map")]).replace(b"startxref", b"%\0\nstartxref"))
    expect_document(read_document, root, "map.pdf", "pdf", token("map"))


@stage(3, cause="Let the reader's ValueError pass. An empty text would look like an empty file.")
def test_a_damaged_file_is_an_error(read_document, root):
    """The JSON in the file is cut off."""
    put(root, "booking.json", '{"room": ')
    expect_unread(ValueError, read_document, root, "booking.json")


@stage(3, cause="Keep the first `MAX_CHARACTERS` characters. `truncated` says if there were more.")
def test_a_long_text_is_cut_and_says_so(read_document, root, token):
    """full.txt has exactly MAX_CHARACTERS characters, and long.txt has one more."""
    text = token("start").ljust(MAX_CHARACTERS, "é")
    put(root, "long.txt", f"{text}!")
    expect_document(read_document, root, "long.txt", "txt", text, truncated=True)
    put(root, "full.txt", text)
    expect_document(read_document, root, "full.txt", "txt", text)


@stage(
    3,
    cause="The message goes to the model, and a full path tells it about your machine. Raise the "
    "error yourself, with `path` as it was given.",
)
def test_a_missing_file_is_named_as_it_was_given(read_document, root, token):
    """The model asks for a file that is not there."""
    path = f"{token('name')}.txt"
    message = expect_unread(FileNotFoundError, read_document, root, path)
    expect(
        path in message and root.parent.name not in message,
        f"Your message is {shown(message)}.\nIt should name {path}, and not its full path.",
    )
