import json

from autograder.checking.expect import (
    expect_equal,
    expect_rejected,
    stage,
)
from autograder.stages.plans import read, search, step, written
from autograder.stages.scenes import cases, filled

# In each case, @ stands for a seeded word.

STEPS = '[{"id": 1, "description": "Pack @"}, {"id": 2, "description": "Leave"}]'
PLAN = f'{{"steps": {STEPS}}}'
BOTH = [(1, "Pack @"), (2, "Leave")]


def expect_plan(parse_plan, token, text, wanted):
    if wanted is ValueError:
        expect_rejected(parse_plan, filled(text, token))
        return
    steps = [(one.id, one.description) for one in parse_plan(filled(text, token)).steps]
    expect_equal("Your plan, as (id, description),", steps, filled(wanted, token))


@stage(1, cause="`Step.model_validate(item)` makes a step with all its fields.")
def test_a_plan_keeps_every_field(parse_plan, token):
    """The reply is the JSON that the prompt asks for."""
    steps = [step(4, read(token("file"))), step(9, search("#4"), 4), step(2)]
    expect_equal("Your plan's steps", parse_plan(written(*steps)).steps, steps)


@stage(1)
@cases(
    ("The reply is a bare list of steps", STEPS, BOTH, "A list can be the plan itself."),
    (
        "The reply is a list of texts",
        '["Pack @", "Leave"]',
        BOTH,
        "Make a `Step` of each text, with ids counted from 1.",
    ),
    (
        "The reply is a numbered list",
        "1. Pack @\n2. Leave",
        BOTH,
        "When there is no JSON plan, try `NUMBERED.findall`.",
    ),
)
def test_the_plain_forms_are_read(parse_plan, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_plan(parse_plan, token, text, wanted)


def with_dependencies(*pairs):
    steps = [{"id": n, "description": "Go", "depends_on": needs} for n, needs in pairs]
    return json.dumps({"steps": steps})


EARLIER = "Walk through the steps in order. Each may depend only on ids that you have already seen."


@stage(2)
@cases(
    ("The plan has no steps", '{"steps": []}', ValueError, "An empty plan is an error."),
    (
        "Two steps have the same id",
        with_dependencies((1, []), (1, [])),
        ValueError,
        "`Plan` checks only types. Check the ids yourself: one result would overwrite the other.",
    ),
    ("A step depends on a missing one", with_dependencies((1, []), (2, [7])), ValueError, EARLIER),
    ("Two steps depend on each other", with_dependencies((1, [2]), (2, [1])), ValueError, EARLIER),
    ("A step depends on itself", with_dependencies((1, [1])), ValueError, EARLIER),
    (
        "A step depends on a lower id that is written later",
        with_dependencies((2, [1]), (1, [])),
        ValueError,
        EARLIER,
    ),
    (
        "A step's id is not a number",
        '{"steps": [{"id": "first", "description": "Pack"}]}',
        ValueError,
        "`Step.model_validate` raises a kind of ValueError. Let it through.",
    ),
    (
        "A step is a number",
        '{"steps": [1, 2]}',
        ValueError,
        "`Step.model_validate(item)` raises a kind of ValueError for anything that is no step.",
    ),
    (
        "The model apologises",
        "I am sorry, I cannot plan that.\nPlease tell me more.",
        ValueError,
        "Lines of prose are not steps. Take only the numbered ones.",
    ),
    ("The reply is empty", "", ValueError, "Raise ValueError whenever you find no steps."),
)
def test_a_bad_plan_is_refused(parse_plan, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_plan(parse_plan, token, text, wanted)


@stage(3)
@cases(
    (
        "The plan is in a fence, with prose around it",
        f"Here you are:\n```json\n{PLAN}\n```\nShall I start?",
        BOTH,
        "`json.loads` wants nothing but JSON. `find_json` looks through the rest.",
    ),
    (
        "The prose before the plan has JSON values of its own",
        f'Steps [1] and [2] need [] and {{}}, not [{{"city": "Oslo"}}].\n{PLAN}',
        BOTH,
        "Take the first value that has the shape of a plan, not the first value.",
    ),
    (
        "There are two plans",
        f'{PLAN}\nOr, if you are lazy: ["Stay at home"]',
        BOTH,
        "The first plan wins.",
    ),
    (
        "A numbered summary comes before the JSON",
        f"1. First things\n2. Other things\n{PLAN}",
        BOTH,
        "A numbered list is the last resort. Look for JSON first.",
    ),
    (
        "A think block holds a plan that the model dropped",
        f'<think>{{"steps": ["Stay at home"]}} No.</think>\n{PLAN}',
        BOTH,
        "Call `strip_think` first.",
    ),
    (
        "The numbered list is indented, and a step holds a decimal",
        "My plan:\n  1. Pack @\n  2. Multiply by 1.8 and add 32\nThat is all.",
        [(1, "Pack @"), (2, "Multiply by 1.8 and add 32")],
        "Only a number at the start of a line begins a step. `NUMBERED` matches just those.",
    ),
    (
        "The plan is cut off after one whole step",
        PLAN[:-20],
        ValueError,
        "Half a plan is not a shorter plan. `find_json` gives nothing from inside a cut-off value.",
    ),
    (
        "A whole plan comes first, and a second one is cut off",
        f"{PLAN}\nOr: {PLAN[:-20]}",
        BOTH,
        "Ask `is_cut_off` only when you have found no plan.",
    ),
    (
        "A numbered remark comes before a plan that is cut off",
        f"1. I kept it short.\n{PLAN[:-20]}",
        ValueError,
        "Ask `is_cut_off` before you fall back on the numbered list.",
    ),
)
def test_real_plans_are_read(parse_plan, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_plan(parse_plan, token, text, wanted)
