import json
import logging
import os
import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from mcp.server.mcpserver.exceptions import ToolError

from autograder.checking.expect import (
    Mismatch,
    expect,
    expect_equal,
    shown,
    stage,
)
from autograder.checking.rules import Cause, Rule, Wrote, lacks, raised
from autograder.process import swapped
from autograder.stages.ch08_mcp.shared import warm_up
from autograder.stages.ch08_mcp.visit import visiting
from course import make_pdf

PAGE_COUNT = 13

ONE_TOOL = Rule("It has one tool")
IN_FOLDER = Rule("`path` is a file's name in `folder`")
PAGES = Rule("Give the pages in the order asked for ... They count from 1")
RETURNED = Cause(
    "Your tool returns the `ToolError`. It has to `raise` it.",
    lambda seen: isinstance(seen.got, ToolError),
)
BAD_FILE = Rule("Only a `ToolError` gets ... with `path` in it", RETURNED)
BAD_PAGE = Rule("Only a `ToolError` gets ... with the file's page count in it", RETURNED)


@pytest.fixture(autouse=True)
def warm():
    warm_up()


@pytest.fixture
def folder(token):
    """A server's folder, with guide.pdf in it."""
    with tempfile.TemporaryDirectory(prefix="loopbook-") as root:
        folder = Path(root).resolve() / "pdfs"
        put(folder / "guide.pdf", *guide(token))
        yield folder


@pytest.fixture
def visitor():
    with visiting() as opened:
        yield opened


def guide(token):
    return [token(f"page {number}") for number in (1, 2, 3)]


def put(file, *texts):
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(make_pdf(texts))
    return file


def build(make_server, folder):
    try:
        with Rule("Return the server, without running it"):
            return make_server(folder)
    finally:
        make_server.given = ""


def texts_of(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


def ask(make_server, visitor, server, mode="auto", **arguments):
    make_server.given = f"read_pdf {json.dumps(arguments)}"
    return visitor.call(server, arguments, mode)


def expect_pages(result, texts, numbers=None):
    """The result holds these pages, or all, of a file that has these texts."""
    expect(not result.is_error, f"The result is an error: {shown(texts_of(result))}")
    got = result.structured_content
    with ONE_TOOL:
        is_typed = isinstance(got, dict) and got.keys() == {"page_count", "pages"}
        expect(is_typed, f"The structured result is {shown(got)}, which is no `PdfText`.")
    pages = [{"number": n, "text": texts[n - 1]} for n in numbers or range(1, len(texts) + 1)]
    expect_equal("The list of pages", got["pages"], pages)
    with Rule("`page_count` is that of"):
        expect_equal("page_count", got["page_count"], len(texts))


def expect_failure(result, pattern, what):
    told = texts_of(result)
    if not result.is_error:
        happened = f"The result is {shown(told)}.\nIt has no isError, so it counts as a success."
        raise Mismatch(happened, got=result.structured_content)
    if not re.search(pattern, told):
        raise Mismatch(
            f"The model would be told {shown(told)}.\nThat should hold {what}.", got=told
        )


def expect_refused(result, path):
    # A message may hold the path's `repr`, or the path with this system's separators.
    pattern = r"[\\/]+".join(map(re.escape, re.split(r"[\\/]", path)))
    expect_failure(result, pattern, f"the path, {path!r}")


def the_tool(make_server, visitor, folder):
    tools = visitor.tools(build(make_server, folder))
    with ONE_TOOL:
        expect_equal("The list of tools", [tool.name for tool in tools], ["read_pdf"])
    return tools[0]


@stage(1, ONE_TOOL)
def test_read_pdf_is_listed(make_server, visitor, folder):
    """The official client lists the server's tools."""
    tool = the_tool(make_server, visitor, folder)
    schema = tool.input_schema
    expect_equal("The list of parameters", sorted(schema["properties"]), ["pages", "path"])
    expect_equal("The list of required ones", schema.get("required", []), ["path"])
    expect(tool.description, "The tool has no description. The SDK takes that from the docstring.")
    expect(
        tool.output_schema,
        "The tool has no output schema. The SDK makes that from the hint after `->`.",
    )


@stage(1, Rule(f"{IN_FOLDER.words} ... {PAGES.words}"))
def test_a_whole_pdf_is_read(make_server, visitor, folder, token):
    """The official client asks for a PDF of twelve pages. Pages 2 and 12 have no text, and pages 3
    and 4 have the same."""
    texts = [token("a"), "", "Again.", "Again.", f"Two\nlines, {token('b')}.", *"fghijk", ""]
    put(folder / "My notes.pdf", *texts)
    expect_pages(ask(make_server, visitor, build(make_server, folder), path="My notes.pdf"), texts)


@stage(1, PAGES)
def test_chosen_pages_are_read(make_server, visitor, folder, token):
    """The official client asks for pages 4, 1 and 3 of five. Page 3 has no text. Then it asks the
    same server for page 5."""
    texts = [token("a"), token("b"), "", token("d"), token("e")]
    put(folder / "guide.pdf", *texts)
    server = build(make_server, folder)
    for pages in [4, 1, 3], [5]:
        expect_pages(ask(make_server, visitor, server, path="guide.pdf", pages=pages), texts, pages)


@stage(2, BAD_FILE)
def test_a_bad_file_is_a_tool_error(make_server, visitor, folder):
    """The client asks for files that do not exist, for fake.pdf and more/fake.pdf, which are not
    PDFs, and for more, which is a folder."""
    (folder / "more").mkdir()
    for path in "fake.pdf", "more/fake.pdf":
        (folder / path).write_text("Only the name is a PDF's.", encoding="utf-8")
    server = build(make_server, folder)
    for path in "missing.pdf", "fake.pdf", "more":
        expect_refused(ask(make_server, visitor, server, path=path), path)
    # The message of `pdf_texts` has only the file's name, and an answer may pass it on.
    for path in "more/fake.pdf", "old/guide.pdf":
        result = ask(make_server, visitor, server, path=path)
        expect_failure(result, re.escape(Path(path).name), f"the path, {path!r}")


@stage(
    2,
    Rule(
        BAD_PAGE.words,
        RETURNED,
        Cause(
            "Your tool gave a page from the end of the file: Python reads a negative index from "
            "there. Refuse a page below 1 too.",
            lambda seen: any(
                one["number"] < 1 and "end" in one["text"] for one in seen.got["pages"]
            ),
            Wrote(r"\[\w+ - 1\]"),
        ),
    ),
)
def test_a_bad_page_is_a_tool_error(make_server, visitor, folder):
    """The client asks for pages of a PDF that has 13, and one of them is not there."""
    put(folder / "long.pdf", *["A page."] * (PAGE_COUNT - 2), "Near the end.", "The end.")
    server = build(make_server, folder)
    for pages in [1, PAGE_COUNT + 1, 2], [0], [2, -1], [99, 1]:
        result = ask(make_server, visitor, server, path="long.pdf", pages=pages)
        expect_failure(result, rf"(?<!\d){PAGE_COUNT}(?!\d)", "the page count, 13")


@stage(
    2,
    Rule(
        BAD_FILE.words,
        RETURNED,
        Cause(
            "Your code compares the paths as texts, which lets `pdfs-old` pass for `pdfs`. Resolve "
            "them, and then ask `is_relative_to`.",
            raised(Mismatch, r"read a file outside its folder: \.\./pdfs-old"),
            Wrote(r"\.startswith\((str\(|os\.fspath\()?(root|folder|base)"),
            lacks(r"relative_to|\.parents\b|commonpath|os\.sep|'/'"),
        ),
    ),
)
def test_the_server_stays_in_its_folder(make_server, visitor, folder, token):
    """The server's folder is pdfs. The client asks for a file in pdfs-old: by a relative path, by
    its absolute path, and through a link in pdfs. Then it asks for v1..2.pdf, which is in pdfs."""
    outside = put(folder.with_name("pdfs-old") / "guide.pdf", token("beside"))
    paths = ["../pdfs-old/guide.pdf", str(outside)]
    # Not every account on Windows may make links.
    with suppress(OSError):
        (folder / "link.pdf").symlink_to(outside)
        paths.append("link.pdf")
    server = build(make_server, folder)
    for path in paths:
        result = ask(make_server, visitor, server, path=path)
        is_read = token("beside") in result.model_dump_json()
        expect(not is_read, f"The server read a file outside its folder: {path}.")
        expect_refused(result, path)
    put(folder / "v1..2.pdf", token("inside"))
    with IN_FOLDER:
        expect_pages(ask(make_server, visitor, server, path="v1..2.pdf"), [token("inside")])


@stage(2, Rule("Each call of `make_server` gives a new server"))
def test_servers_share_nothing(make_server, visitor, folder, token):
    """Two servers are made, for two folders. Then each is asked for its guide.pdf."""
    other = put(folder.with_name("other") / "guide.pdf", token("other")).parent
    first, second = build(make_server, folder), build(make_server, other)
    expect_pages(ask(make_server, visitor, first, path="guide.pdf"), guide(token))
    expect_pages(ask(make_server, visitor, second, path="guide.pdf"), [token("other")])


@stage(3, Rule("Write nothing to standard output"))
def test_the_server_never_prints(make_server, visitor, folder):
    """The server is made, shakes hands, and reads a PDF and one page. Then it gets a page that is
    not there, and files that are missing, no PDF, and outside its folder."""
    (folder / "fake.pdf").write_text("Only the name is a PDF's.", encoding="utf-8")
    calls = [{"path": "guide.pdf"}, *({"path": "guide.pdf", "pages": [n]} for n in (2, 9))]
    calls += [{"path": path} for path in ("missing.pdf", "fake.pdf", "../guide.pdf")]
    printed = []
    # As in a process of its own, where the SDK's log goes wherever the server has sent it.
    logging.getLogger("mcp").propagate = True
    with swapped(vars(sys.stdout), {"write": printed.append}):
        server = build(make_server, folder)
        for number, arguments in enumerate(calls):
            with suppress(Exception):
                visitor.call(server, arguments, "auto" if number else "legacy")
    wrote = f"Your server wrote {shown(''.join(printed))} to stdout."
    expect(not "".join(printed), f"{wrote} Over stdio, stdout is the wire.")


@stage(3, Rule("Models send `null` and `[]` ... Both mean all"))
@pytest.mark.parametrize("pages", [None, []], ids=["null", "empty"])
def test_no_pages_means_all(make_server, visitor, folder, token, pages):
    """A model that wants the whole file sends pages={pages}."""
    server = build(make_server, folder)
    result = ask(make_server, visitor, server, "legacy", path="guide.pdf", pages=pages)
    expect_pages(result, guide(token))


@stage(3, Rule("`folder` may itself be relative"))
def test_the_folder_may_be_written_in_any_way(make_server, visitor, folder, token):
    """A host starts the server with a relative path that ends in pdfs/more/.., which is pdfs."""
    (folder / "more").mkdir()
    # On Windows, no relative path leads to another drive.
    with suppress(ValueError, OSError):
        folder = Path(os.path.relpath(folder))
    server = build(make_server, folder / "more" / "..")
    expect_pages(ask(make_server, visitor, server, path="guide.pdf"), guide(token))


def is_described(schema):
    return bool(schema.get("description")) or any(map(is_described, schema.get("anyOf", [])))


@stage(3, Rule("Describe both parameters ... The SDK ignores a bare text"))
def test_the_parameters_are_described(make_server, visitor, folder):
    """A model has only the listed schema to tell it how pages are counted."""
    for name, schema in the_tool(make_server, visitor, folder).input_schema["properties"].items():
        expect(is_described(schema), f"The schema of {name} has no description: {shown(schema)}")
