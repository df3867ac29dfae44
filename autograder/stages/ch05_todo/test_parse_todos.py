from autograder.checking.expect import (
    stage,
)
from autograder.stages.scenes import cases, expect_parsed
from course import Todo

# In each case, @ stands for a seeded word.

BOTH = [Todo("Pack @", True), Todo("Leave", False)]


@stage(1)
@cases(
    (
        "The list has a done item and an open one",
        ["[x] Pack @", "[ ] Leave"],
        BOTH,
        "The box sets `done`, and is no part of the text.",
    ),
    ("The X is a capital", ["[X] Pack @", "[ ] Leave"], BOTH, "`[X]` means done too."),
    (
        "A line has no box",
        ["[x] Pack @", "Leave"],
        BOTH,
        "Only a ticked box means done. A line that you do not recognise is open.",
    ),
    (
        "The items come as one text",
        "[x] Pack @\n[ ] Leave",
        BOTH,
        "Split a text into lines first. A loop over the text itself goes letter by letter.",
    ),
)
def test_plain_lists_are_read(parse_todos, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_parsed(parse_todos, token, text, wanted)


TYPES = "Do not trust the argument's type. Anything but a text or a list of texts is an error."


@stage(2)
@cases(
    (
        "There are blank lines and stray spaces",
        ["", "  [x]  Pack @ ", "   ", "[ ] Leave"],
        BOTH,
        "Skip blank lines, and strip the spaces around each line and its text.",
    ),
    (
        "An open item mentions a ticked box",
        ["[ ] Ask what [x] means", "Tick [x] on form @"],
        [Todo("Ask what [x] means", False), Todo("Tick [x] on form @", False)],
        "A box counts only at the start of the line. Elsewhere it is part of the text.",
    ),
    (
        "An item's text starts with an x, and a done item mentions a ticked box",
        ["[ ] x-ray @", "[x] Explain [x]"],
        [Todo("x-ray @", False), Todo("Explain [x]", True)],
        "Take off the first box and nothing else. `lstrip` and `replace` both take too much.",
    ),
    ("The list is empty", [], ValueError, "An empty list would wipe the plan. It is an error."),
    ("The text is blank", " \n", ValueError, "Test for an empty list after you skip blank lines."),
    ("The argument is null", None, ValueError, TYPES),
    ("The argument is a patch, not the list", {"index": 2, "done": True}, ValueError, TYPES),
    ("An item is not text", ["[x] Pack", {"text": "Leave"}], ValueError, TYPES),
)
def test_odd_lists_are_read_or_refused(parse_todos, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_parsed(parse_todos, token, text, wanted)


BULLETS = "Take the bullet off with `strip_bullet` before you look for the box."


@stage(3)
@cases(
    ("The items have dashes", ["- [x] Pack @", "- [ ] Leave"], BOTH, BULLETS),
    ("The items are numbered, in one text", "1. [x] Pack @\r\n2. Leave\r\n", BOTH, BULLETS),
    (
        "An item starts with a number of its own",
        ["[ ] 2 tickets for @", "1.5 litres of water"],
        [Todo("2 tickets for @", False), Todo("1.5 litres of water", False)],
        "Do not strip digits yourself. `strip_bullet` can tell a bullet from a number.",
    ),
    (
        "The list is sent as JSON text",
        '["[x] Pack @", "[ ] Leave"]',
        BOTH,
        "Models often send a list inside a text. When `looks_like_json` says so, decode it.",
    ),
    (
        "The JSON text is cut off",
        '["[x] Pack @", "[ ] Lea',
        ValueError,
        "JSON that cannot be decoded is an error, not a text of one line.",
    ),
    ("The JSON text is an empty list", "[]", ValueError, "An empty list is an error in any form."),
    (
        "The JSON text is an object",
        '{"index": 2}',
        ValueError,
        "Check the type after decoding too.",
    ),
)
def test_real_lists_are_read(parse_todos, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_parsed(parse_todos, token, text, wanted)
