from autograder.checking.expect import stage
from autograder.checking.rules import Rule
from autograder.stages.scenes import cases, expect_parsed

INSIDE = Rule("Return what stands between")
NESTING = Rule("Return what stands between ... Other brackets may")
UNCLOSED = Rule("If there is no `[`")


@stage(1)
@cases(
    ("The text has one pair of brackets", "search[@]", "@", INSIDE),
    ("There are spaces inside the brackets", "search[ Tiger Hill @ ]", "Tiger Hill @", INSIDE),
    ("A second pair follows the first", "search[@], search[Lima]", "@", NESTING),
    ("One pair is inside the other", "search[rows[0] in @]", "rows[0] in @", NESTING),
    ("The brackets are three deep", "search[a[b[0]][1] in @] or [", "a[b[0]][1] in @", NESTING),
    ("The brackets hold two lines", "Finish[Pack:\n- a @]", "Pack:\n- a @", INSIDE),
    ("The brackets hold nothing", "search[] for @", "", INSIDE),
    ("The bracket is never closed", "search[@", ValueError, UNCLOSED),
    ("Only the inner bracket is closed", "search[rows[0] in @", ValueError, UNCLOSED),
    ("The text has no bracket", "search @", ValueError, UNCLOSED),
)
def test_the_closing_bracket_is_found(warmup_brackets, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_parsed(warmup_brackets, token, text, wanted)
