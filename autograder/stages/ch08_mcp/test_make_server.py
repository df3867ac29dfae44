import json
import logging
import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from autograder.checking.expect import (
    expect,
    expect_equal,
    shown,
    stage,
)
from autograder.process import swapped
from autograder.stages.ch08_mcp.shared import warm_up
from autograder.stages.ch08_mcp.visit import visiting
from course import make_pdf

PAGE_COUNT = 13


@pytest.fixture(autouse=True)
def warm():
    warm_up()


@pytest.fixture
def folder(token):
    """A server's folder. Beside it is another, whose name begins in the same way."""
    with tempfile.TemporaryDirectory(prefix="loopbook-") as root:
        folder, beside = Path(root).resolve() / "pdfs", Path(root) / "pdfs-old"
        (folder / "more").mkdir(parents=True)
        beside.mkdir()
        (folder / "guide.pdf").write_bytes(make_pdf([token(f"page {n}") for n in (1, 2, 3)]))
        (folder / "long.pdf").write_bytes(make_pdf(["A page."] * PAGE_COUNT))
        (folder / "fake.pdf").write_text("Only the name is a PDF's.", encoding="utf-8")
        (beside / "guide.pdf").write_bytes(make_pdf([token("beside")]))
        yield folder


@pytest.fixture
def visitor():
    with visiting() as opened:
        yield opened


def build(make_server, folder):
    try:
        return make_server(folder)
    finally:
        make_server.given = ""


def texts_of(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


def ask(make_server, visitor, server, mode="auto", **arguments):
    make_server.given = f"read_pdf {json.dumps(arguments)}"
    return visitor.call(server, arguments, mode)


def expect_pages(result, token, numbers):
    expect(not result.is_error, f"The result is an error: {shown(texts_of(result))}")
    pages = [{"number": number, "text": token(f"page {number}")} for number in numbers]
    typed = "Return a `PdfText`, and say so with `-> PdfText`: the SDK goes by the type hint."
    got, cause = result.structured_content, ""
    if not isinstance(got, dict) or "page_count" not in got:
        cause = typed
    elif got["page_count"] != 3:
        cause = "`page_count` counts the pages of the file, also those that were not asked for."
    expect_equal("The structured result", got, {"page_count": 3, "pages": pages}, cause)


def expect_failure(result, wanted, what, cause=""):
    told = texts_of(result)
    raises = "Raise `ToolError`. What a tool returns counts as a success, whatever it says."
    expect(result.is_error, f"The result is {shown(told)}, without isError.", cause or raises)
    happened = f"The model would be told {shown(told)}.\nThat should hold {what}."
    prompt = "An error message is a prompt. Say enough for the next call to be right."
    expect(re.search(wanted, told), happened, prompt)


def the_tool(make_server, visitor, folder):
    tools = visitor.tools(build(make_server, folder))
    decorated = "Put `@server.tool()` on `read_pdf`, and on nothing else."
    expect_equal("The list of tools", [tool.name for tool in tools], ["read_pdf"], decorated)
    return tools[0]


@stage(1)
def test_read_pdf_is_listed(make_server, visitor, folder):
    """The official client lists the server's tools."""
    tool = the_tool(make_server, visitor, folder)
    schema, signature = tool.input_schema, "Write `read_pdf(path, pages=None)`, with type hints."
    expect_equal(
        "The list of parameters", sorted(schema["properties"]), ["pages", "path"], signature
    )
    expect_equal("The list of required ones", schema.get("required"), ["path"], signature)
    expect(tool.description, "The tool has no description.", "The SDK takes it from the docstring.")
    typed = "The SDK makes it from the type hint: `-> PdfText`."
    expect(tool.output_schema, "The tool has no output schema.", typed)


@stage(
    1,
    cause="Look for `path` inside `folder`, and with no `pages`, give them all. Pages count from "
    "1, so page `n` is at index `n - 1`.",
)
def test_a_whole_pdf_is_read(make_server, visitor, folder, token):
    """The official client asks for a PDF of three pages."""
    result = ask(make_server, visitor, build(make_server, folder), path="guide.pdf")
    expect_pages(result, token, [1, 2, 3])


@stage(1, cause="Pages count from 1, and a list from 0. Give them in the order that was asked for.")
def test_chosen_pages_are_read(make_server, visitor, folder, token):
    """The official client asks for pages 3 and 1 of three."""
    result = ask(make_server, visitor, build(make_server, folder), path="guide.pdf", pages=[3, 1])
    expect_pages(result, token, [3, 1])


HIDDEN = (
    "The SDK hides a crash: the model would read only `Error executing tool read_pdf`. Raise a "
    "`ToolError`, whose text gets through."
)


@stage(2, cause=HIDDEN)
@pytest.mark.parametrize(
    ("scenario", "path"),
    [("does not exist", "missing.pdf"), ("is not a PDF", "fake.pdf"), ("is a folder", "more")],
    ids=["missing", "fake", "folder"],
)
def test_a_bad_file_is_a_tool_error(make_server, visitor, folder, scenario, path):
    """The client asks for a file that {scenario}."""
    result = ask(make_server, visitor, build(make_server, folder), path=path)
    expect_failure(result, re.escape(path), "the file's name")


@stage(2, cause=HIDDEN)
@pytest.mark.parametrize("page", [PAGE_COUNT + 1, 0, -1])
def test_a_bad_page_is_a_tool_error(make_server, visitor, folder, page):
    """The client asks for pages 1 and {page} of a PDF that has 13."""
    result = ask(make_server, visitor, build(make_server, folder), path="long.pdf", pages=[1, page])
    wraps = "Raise `ToolError` for a page below 1 too: Python reads a negative index from the end."
    expect_failure(result, str(PAGE_COUNT), "the number of pages", wraps if page < 1 else "")


@stage(2, cause=HIDDEN)
@pytest.mark.parametrize("form", ["by a relative path", "by its absolute path"])
def test_the_server_stays_in_its_folder(make_server, visitor, folder, token, form):
    """The server's folder is pdfs. The client asks for a file in pdfs-old, {form}."""
    outside = folder.with_name("pdfs-old") / "guide.pdf"
    path = "../pdfs-old/guide.pdf" if "relative" in form else str(outside)
    result = ask(make_server, visitor, build(make_server, folder), path=path)
    expect(
        token("beside") not in result.model_dump_json(),
        "The server read a file outside its folder.",
        "`resolve` the path, and then ask `is_relative_to`. Comparing texts lets `pdfs-old` pass.",
    )
    expect_failure(result, re.escape("guide.pdf"), "the file's name")


@stage(2, cause="Make a new `MCPServer` in each call, and keep its folder out of any global.")
def test_servers_share_nothing(make_server, visitor, folder, token):
    """Two servers are made, for two folders. Then each is asked for its guide.pdf."""
    first, second = build(make_server, folder), build(make_server, folder.with_name("pdfs-old"))
    expect_pages(ask(make_server, visitor, first, path="guide.pdf"), token, [1, 2, 3])
    told = texts_of(ask(make_server, visitor, second, path="guide.pdf"))
    expect(token("beside") in told, f"The second server did not read its own file: {shown(told)}")


@stage(3)
def test_the_server_never_prints(make_server, visitor, folder):
    """The server is made, shakes hands, reads a PDF, and fails to read another."""
    printed = []
    # As in a process of its own, where the SDK's log goes wherever the server has sent it.
    logging.getLogger("mcp").propagate = True
    with swapped(vars(sys.stdout), {"write": printed.append}):
        server = build(make_server, folder)
        for path in "guide.pdf", "missing.pdf":
            with suppress(Exception):
                visitor.call(server, {"path": path}, "legacy")
    expect(
        not "".join(printed),
        f"Your server wrote {shown(''.join(printed))} to stdout.",
        "Over stdio, stdout is the wire, and every line on it must be JSON-RPC. Log to stderr: "
        "`print(..., file=sys.stderr)`.",
    )


@stage(3, cause="Type it as `list[int] | None`, and treat an empty list as you treat None.")
@pytest.mark.parametrize("pages", [None, []], ids=["null", "empty"])
def test_no_pages_means_all(make_server, visitor, folder, token, pages):
    """A model that wants the whole file sends pages={pages}."""
    server = build(make_server, folder)
    result = ask(make_server, visitor, server, "legacy", path="guide.pdf", pages=pages)
    expect_pages(result, token, [1, 2, 3])


@stage(3, cause="`resolve` the folder as well as the file, before you compare them.")
def test_the_folder_may_be_written_in_any_way(make_server, visitor, folder, token):
    """A host starts the server with the folder pdfs/more/.., which is pdfs."""
    server = build(make_server, folder / "more" / "..")
    expect_pages(ask(make_server, visitor, server, path="guide.pdf"), token, [1, 2, 3])


def is_described(schema):
    return bool(schema.get("description")) or any(map(is_described, schema.get("anyOf", [])))


@stage(3, cause='Write `Annotated[str, Field(description="...")]`. The SDK needs the `Field`.')
def test_the_parameters_are_described(make_server, visitor, folder):
    """A model has only the listed schema to tell it how pages are counted."""
    for name, schema in the_tool(make_server, visitor, folder).input_schema["properties"].items():
        expect(is_described(schema), f"The schema of {name} has no description: {shown(schema)}")
