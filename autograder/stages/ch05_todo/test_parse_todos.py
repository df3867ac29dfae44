import json

from autograder.checking.expect import stage
from autograder.checking.rules import Cause, Rule, Wrote, lacks
from autograder.stages.generated import cases_for
from autograder.stages.scenes import cases, expect_parsed
from course import Todo

# In each case, @ stands for a seeded word.

BOTH = [Todo("Pack @", True), Todo("Leave", False)]
# None of these starts with a box or a bullet. Two are equal but for their case.
TEXTS = [
    "Pack @",
    "pack @",
    "X-ray",
    "0",
    "a,  b; c",
    "Fix x",
    "Go.",
    "苏州",
    "Use {0}",
    'Say "hi"',
]


def texts(todos):
    return [todo.text for todo in todos]


TOO_MUCH = Cause(
    "`strip` and `lstrip` take off every character of the set that you give them, and so eat into "
    "the text. Take off the box and nothing else.",
    Wrote(r"strip\('(?=[^']*[xX])[^']*[\[\]]"),
    lambda seen: any(
        mine != right and mine in (right.lstrip("[xX] "), right.strip("[xX] "))
        for mine, right in zip(texts(seen.got), texts(seen.wanted), strict=True)
    ),
)
EVERY_BOX = Cause(
    "`replace` takes out every box in the line. Only the one at its start is no part of the text.",
    Wrote(r"\.replace\((box|'\[[ xX]\]'), ''\)"),
    lambda seen: "".join(texts(seen.got)).count("[") < "".join(texts(seen.wanted)).count("["),
)
_BOXES = "`[x]` or `[X]` means done. `[ ]` means open"
_TEXT = "An item's text is what is left"
BOXES = Rule(f"{_BOXES} ... {_TEXT}", TOO_MUCH)
NO_BOX = Rule(
    "and so does a line with no box",
    Cause(
        "Your code counts a line as done unless it has `[ ]`. A line that you do not recognise is "
        "open: only a ticked box means done.",
        Wrote(r"!= '\[ \]'|not \w+\.startswith\('\[ \]'\)|'\[ \]' not in"),
        lambda seen: texts(seen.got) == texts(seen.wanted) and seen.got[-1].done,
    ),
)
TWO_FORMS = Rule(
    "Take a list of lines, or one text of lines",
    Cause(
        "A loop over a text goes letter by letter. Split it into lines first.",
        lambda seen: len(seen.got) > 9 and all(len(text) <= 1 for text in texts(seen.got)),
    ),
    Cause(
        "`split()` splits at every space. `splitlines()` splits a text into its lines.",
        Wrote(r"\.split\(\)"),
        lambda seen: {"Pack", seen.token("@")} <= set(texts(seen.got)),
    ),
)
SPACES = Rule("Skip blank lines")
AT_THE_START = Rule(f"{_TEXT} ... A box counts only at the start", TOO_MUCH, EVERY_BOX)
AN_ERROR = Rule("or raises `ValueError` with a message ... It is an error if no items are left")
BULLETS = Rule(
    "A bullet or a number may come first, with a box after it or without. It is no part",
    Cause(
        "Your code never calls `strip_bullet`, which can tell a bullet from the start of a text.",
        lacks("strip_bullet"),
    ),
)
_DECODED = "A text that `looks_like_json` is decoded"
DECODED = Rule(
    _DECODED,
    Cause(
        "Your code took the whole JSON text for one line. Models often send a list inside a text: "
        "decode it when `looks_like_json` says so.",
        lambda seen: texts(seen.got) == [seen.arguments[0]],
        lacks("looks_like_json"),
    ),
)
CUT_OFF = Rule(f"{_DECODED} ... If it is cut off")
SAME_RULES = Rule(f"{_DECODED} ... It is an error if no items are left")


def items(rng, size, words, boxes=("[x] ", "[X] ", "[ ] ", "")):
    """So many lines, and the items that they hold."""
    pairs = [(rng.choice(boxes), rng.choice(words)) for _ in range(size)]
    return [box + text for box, text in pairs], [Todo(t, "x" in b.lower()) for b, t in pairs]


@stage(1)
@cases(
    ("The list has a done item and an open one", ["[x] Pack @", "[ ] Leave"], BOTH, BOXES),
    ("The X is a capital", ["[X] Pack @", "[ ] Leave"], BOTH, BOXES),
    ("A line has no box", ["[x] Pack @", "Leave"], BOTH, NO_BOX),
    ("The items come as one text", "[x] Pack @\n[ ] Leave", BOTH, TWO_FORMS),
    ("The text has one line", "[x] Pack @", BOTH[:1], TWO_FORMS),
    ("No space follows the boxes", ["[x]Pack @", "[ ]Leave"], BOTH, BOXES),
)
def test_plain_lists_are_read(parse_todos, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_parsed(parse_todos, token, text, wanted)


@stage(1, Rule(f"Take a list of lines ... {_BOXES} ... {_TEXT}", TOO_MUCH))
def test_every_line_is_an_item(parse_todos, trace, token):
    """Done and open items come in any order, and some are equal."""
    for rng, size in cases_for(parse_todos, trace, 24):
        lines, wanted = items(rng, 2 * size - 1, TEXTS)
        expect_parsed(parse_todos, token, rng.choice([lines, "\n".join(lines)]), wanted)


@stage(2)
@cases(
    (
        "There are blank lines and stray spaces",
        ["", "  [x]  Pack @ ", "   ", "[ ] Leave"],
        BOTH,
        SPACES,
    ),
    ("One text has blank lines and tabs", "\n\t[x]\tPack @\t\n\n \n  Leave \n", BOTH, SPACES),
    (
        "An open item mentions a ticked box",
        ["[ ] Ask what [x] means", "Tick [x] on form @"],
        [Todo("Ask what [x] means", False), Todo("Tick [x] on form @", False)],
        AT_THE_START,
    ),
    (
        "Open items mention an empty box",
        ["[ ] Ask what [ ] means", "Tick [ ] on form @"],
        [Todo("Ask what [ ] means", False), Todo("Tick [ ] on form @", False)],
        AT_THE_START,
    ),
    (
        "An item's text starts with an x, and done items mention boxes",
        ["[ ] x-ray @", "[x] Explain [x]", "[X] Explain [ ] too", "[ ] [x] is a tick"],
        [
            Todo("x-ray @", False),
            Todo("Explain [x]", True),
            Todo("Explain [ ] too", True),
            Todo("[x] is a tick", False),
        ],
        AT_THE_START,
    ),
    (
        "Lines start with brackets that are no box",
        ["[urgent] Pack @", "[xmas] Shop", "[A] Leave", "Axe it"],
        [Todo(text, False) for text in ("[urgent] Pack @", "[xmas] Shop", "[A] Leave", "Axe it")],
        BOXES,
    ),
    ("The list is empty", [], ValueError, AN_ERROR),
    ("The text is empty", "", ValueError, AN_ERROR),
    ("The text is blank", " \n", ValueError, AN_ERROR),
    ("The list has only blank lines", ["", "  "], ValueError, AN_ERROR),
    ("The argument is null", None, ValueError, AN_ERROR),
    ("The argument is a number", 3, ValueError, AN_ERROR),
    ("The argument is a patch, not the list", {"index": 2, "done": True}, ValueError, AN_ERROR),
    ("An item is not text", ["[x] Pack", {"text": "Leave"}], ValueError, AN_ERROR),
    ("An item in the middle is null", ["[x] Pack", None, "Leave"], ValueError, AN_ERROR),
    ("An item is a number", [7, "[x] Pack"], ValueError, AN_ERROR),
    ("An item is a list", [["[x] Pack"], "Leave"], ValueError, AN_ERROR),
)
def test_odd_lists_are_read_or_refused(parse_todos, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_parsed(parse_todos, token, text, wanted)


@stage(3)
@cases(
    ("The items have dashes", ["- [x] Pack @", "- [ ] Leave"], BOTH, BULLETS),
    ("The items are numbered, in one text", "1. [x] Pack @\r\n2. Leave\r\n", BOTH, BULLETS),
    (
        "An item starts with a number or a sign of its own",
        ["[ ] 2 tickets for @", "1.5 litres of water", "-5 C gear"],
        [Todo(text, False) for text in ("2 tickets for @", "1.5 litres of water", "-5 C gear")],
        BULLETS,
    ),
    (
        "A number comes after the box",
        ["[ ] 3. Liga tickets for @"],
        [Todo("3. Liga tickets for @", False)],
        Rule(f"{_TEXT} ... A bullet or a number may come first"),
    ),
    ("The list is sent as JSON text", '["[x] Pack @", "[ ] Leave"]', BOTH, DECODED),
    (
        "The JSON text spans lines, and has a blank item and a bullet",
        ' [\n  "- [x] Pack @",\n  "",\n  " Leave "\n]\n',
        BOTH,
        DECODED,
    ),
    ("The JSON text is cut off", '["[x] Pack @", "[ ] Lea', ValueError, CUT_OFF),
    ("The JSON text lacks only its last bracket", '["[x] Pack @", "Leave"', ValueError, CUT_OFF),
    ("The JSON text is an empty list", "[]", ValueError, SAME_RULES),
    ("The JSON text is an object", '{"index": 2}', ValueError, SAME_RULES),
    ("The JSON text has an item that is not text", '["[x] Pack", 2]', ValueError, SAME_RULES),
)
def test_real_lists_are_read(parse_todos, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_parsed(parse_todos, token, text, wanted)


@stage(3, BULLETS)
def test_any_bullet_comes_off(parse_todos, trace, token):
    """Each line may have a bullet or a number, and may be indented."""
    bullets = ["", "- ", "* ", "  - ", "1. ", "12. ", "3) "]
    for rng, size in cases_for(parse_todos, trace, 24):
        lines, wanted = items(rng, size, [*TEXTS, "Oslo - Lima", "Read ch. 2. Then rest"])
        lines = [rng.choice(bullets) + line for line in lines]
        expect_parsed(parse_todos, token, rng.choice([lines, "\n".join(lines)]), wanted)


@stage(3, DECODED)
def test_any_list_may_come_as_json(parse_todos, trace, token):
    """The list is sent as JSON text, and its items have commas, quotes or backslashes."""
    for rng, size in cases_for(parse_todos, trace, 12):
        lines, wanted = items(rng, size, [*TEXTS, "It's C:\\new"])
        expect_parsed(parse_todos, token, json.dumps(lines), wanted)
