"""The rules of `read_document`, and what its checks expect of one call."""

from functools import partial

from autograder.checking.expect import expect_equal, expect_type, plain
from autograder.checking.rules import Cause, Rule, Wrote, lacks
from autograder.stages.ch07_tools.shared import (
    expect_refusal,
    unchecked,
    was_accepted,
    wrongly_raised,
)
from course import make_pdf
from solutions.tools import MAX_CHARACTERS

SHAPE = Rule("Return a dict with the file's")
READ = Rule("The type is the last suffix ... The text is what")
NO_FILE = Rule(
    "If the path leads to nothing",
    Cause(
        "A folder `exists()` too. Ask `is_file()`.",
        Wrote(r"\bexists\("),
        lacks(r"is_?file|is_?dir"),
        lambda seen: seen.arguments[0] == "old.txt",
    ),
)
OUTSIDE = Rule(
    "If the path leads outside `root`",
    Cause(
        "Nothing keeps the path inside the workspace: your code never raises PermissionError.",
        lacks("PermissionError|OSError"),
        was_accepted,
    ),
    Cause(
        'Your code compares the paths as text, and ".../ws-old" starts with ".../ws". '
        "`is_relative_to` compares whole names.",
        Wrote(r"\.startswith\((str\(|[\w.]+\))|str\(\w+\) (not )?in str\(|commonprefix"),
        lacks(r"relative_to|commonpath|\.parents"),
        lambda seen: seen.arguments[0] == "../ws-old/a.txt",
        was_accepted,
    ),
    Cause(
        "Your code never resolves the path, and `is_relative_to` goes by the spelling. "
        "`resolve()` the path first.",
        Wrote(r"is_relative_to\("),
        lacks(r"resolve|realpath|abspath|normpath|relpath"),
        lambda seen: seen.arguments[0].startswith("../"),
        was_accepted,
    ),
    Cause(
        "Nothing in your code follows a link before it tests the path. `abspath` and `normpath` "
        "do not, and `resolve()` does.",
        Wrote(r"abspath\(|normpath\("),
        lacks(r"resolve|realpath|link"),
        lambda seen: seen.arguments[0] == "near.txt",
        was_accepted,
    ),
)
WHERE_IT_LEADS = Rule("Only where a path leads counts, not how it is spelled. One that ends")
ANY_ROOT = Rule("One that ends up inside is fine ... `root` may have these")
TOO_LARGE = Rule("If the file has more than `MAX_BYTES`")
CONTENT = Rule("A `pdf` must start with ... Any other type must not ... Otherwise raise")
CUT = Rule("So keep only the text's first")


def put(folder, name, content):
    file = folder / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode("utf-8"))


def commented_pdf(text, comment):
    """A sound PDF with a comment near its end, which moves none of its parts."""
    return make_pdf([text]).replace(b"startxref", b"%" + comment + b"\nstartxref")


def expect_document(read_document, root, path, kind, text):
    """The answer gives the file's whole `text`, or its start if it is too long."""
    wanted = {"type": kind, "text": text[:MAX_CHARACTERS], "truncated": len(text) > MAX_CHARACTERS}
    try:
        document = unchecked(read_document, path, path, root)
    except (ValueError, OSError) as error:
        raise wrongly_raised(error, "read this file", wanted) from error
    with SHAPE:
        expect_type("read_document", document, dict)
        expect_equal("The list of your dict's keys", sorted(plain(document)), sorted(wanted))
    expect_equal('The "type"', document["type"], kind)
    if isinstance(document["text"], str) and len(text) >= MAX_CHARACTERS:
        expect_equal('The length of the "text"', len(document["text"]), MAX_CHARACTERS)
    expect_equal('The "text"', document["text"], wanted["text"])
    with CUT if len(text) > MAX_CHARACTERS // 2 else SHAPE:
        expect_equal('"truncated"', document["truncated"], wanted["truncated"])


def expect_unread(kind, read_document, root, path, also=()):
    """`also` has the errors of other rules that fit the same path."""
    action = partial(unchecked, read_document, path, path, root)
    return expect_refusal(kind, action, Rule("Every error needs a message"), also)
