from autograder.checking.expect import expect_equal, stage
from autograder.checking.rules import Rule, filled
from autograder.stages.scenes import cases

PAIRS = Rule("Return a list with one pair")


@stage(1)
@cases(
    ("The reply has one label", "Thought:@", [("Thought", "@")], PAIRS),
    (
        "The reply has two labels, and their bodies have spaces and line breaks around them",
        "Thought: Look it up.\nAction: search[@]\n",
        [("Thought", "Look it up."), ("Action", "search[@]")],
        Rule("Strip each body"),
    ),
    (
        "A remark comes before the first label",
        "Let me see.\nAction: search\nAction Input: @",
        [("Action", "search"), ("Action Input", "@")],
        Rule("Leave out the text before the first label"),
    ),
    ("The reply has no label", "It is cold in @.", [], Rule("With no label, the list is empty")),
    (
        "One label comes twice",
        "Action: None\nThought: Or do I?\nAction: search[@]",
        [("Action", "None"), ("Thought", "Or do I?"), ("Action", "search[@]")],
        PAIRS,
    ),
    (
        "The first label has nothing after it",
        "Thought:\nFinal Answer: @",
        [("Thought", ""), ("Final Answer", "@")],
        Rule("even if nothing is left of it"),
    ),
    (
        "A body has two lines",
        "Final Answer: Pack:\n- a coat for @",
        [("Final Answer", "Pack:\n- a coat for @")],
        Rule("is the text after it, up to the next label"),
    ),
)
def test_each_label_is_paired_with_its_body(warmup_sections, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_equal("What you returned", warmup_sections(filled(text, token)), filled(wanted, token))
