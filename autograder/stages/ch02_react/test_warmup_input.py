from autograder.checking.expect import stage
from autograder.checking.rules import Rule
from autograder.stages.scenes import cases, expect_parsed

FOUND = Rule("If the pair just after")
MISSING = Rule("If the pair just after ... If that pair has another label")
ACTION, INPUT, THOUGHT = ("Action", "search"), ("Action Input", "@"), ("Thought", "Hm.")


@stage(1)
@cases(
    ("The index is 0, and the input comes next", ([ACTION, INPUT], 0), "@", FOUND),
    (
        "The index is 2, and an earlier action has an input too",
        ([ACTION, ("Action Input", "Lima"), ACTION, INPUT, THOUGHT], 2),
        "@",
        FOUND,
    ),
    (
        "The index is 0, and a thought comes next",
        ([ACTION, THOUGHT, INPUT], 0),
        ValueError,
        MISSING,
    ),
    ("The index is 0, and an action comes next", ([ACTION, ACTION, INPUT], 0), ValueError, MISSING),
    ("The index is 1, and that is the last pair", ([INPUT, ACTION], 1), ValueError, MISSING),
)
def test_only_the_next_pair_is_the_input(warmup_input, token, scenario, text, wanted, rule):
    """{scenario}."""
    sections, index = text
    expect_parsed(lambda pairs: warmup_input(pairs, index), token, sections, wanted)
