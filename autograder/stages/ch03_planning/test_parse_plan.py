import json

from autograder.checking.expect import expect_equal, expect_rejected, stage
from autograder.checking.rules import Cause, Rule, Wrote, filled, lacks, raised
from autograder.stages.generated import cases_for
from autograder.stages.plans import read, search, step, written
from autograder.stages.scenes import cases
from course import Step

# In each case, @ stands for a seeded word.

STEPS = '[{"id": 1, "description": "Pack @"}, {"id": 2, "description": "Leave"}]'
PLAN = f'{{"steps": {STEPS}}}'
CUT = PLAN[:-20]
LIST = "1. Pack @\n2. Leave"
BOTH = ["Pack @", "Leave"]
MANY = [f"Visit room {n}" for n in range(12, 0, -1)]

OBJECTS = Rule("Read these forms ... with each step an object that has the fields of `Step`")
BARE = Rule("Read these forms ... A bare list of such objects")
TEXTS = Rule("Read these forms. Steps that are only texts ... A bare list of such objects")
NUMBERED = Rule("Read these forms. Steps that are only texts ... A numbered list.")
NO_STEPS = Rule("These are errors: ... no steps at all")
INVALID = Rule("These are errors: ... an item that is not a valid step")
EARLIER = Rule("These are errors: ... a `depends_on` that names anything but")
THINK = Rule("Drop a think block first")
FIRST = Rule(
    "Take the first JSON value that has a plan's shape",
    Cause(
        "`json.loads` wants nothing but JSON. `find_json` looks through the rest of a reply.",
        raised(json.JSONDecodeError),
        Wrote(r"json\.loads\("),
        lacks(r"find_json"),
    ),
)
FIRST_IS_BAD = Rule(
    "Take the first JSON value ... These are errors: ... no steps at all ... an item that is not"
)
LAST_RESORT = Rule("The numbered list is the last resort")
CUT_OFF = Rule("The numbered list is the last resort ... `is_cut_off`, raise instead")


def expect_plan(parse_plan, token, text, wanted):
    """`wanted` is ValueError, or the descriptions of steps whose ids count from 1."""
    if wanted is ValueError:
        expect_rejected(parse_plan, filled(text, token))
        return
    got = parse_plan(filled(text, token)).steps
    wanted = filled(wanted, token)
    expect_equal("Your list of the steps' descriptions", [one.description for one in got], wanted)
    steps = [Step(id=n, description=description) for n, description in enumerate(wanted, 1)]
    expect_equal("Your plan's list of steps", got, steps)


def full_steps(token):
    return [
        step(1, read(token("file"))),
        step(14, search("#1"), 1, description="2. Look it up"),
        step(0, search("[a] and {b}")),
        step(2, description="Do part 0"),
    ]


@stage(1, OBJECTS)
def test_a_plan_keeps_every_field(parse_plan, token):
    """The reply is the JSON that the prompt asks for, with ids that are not in order."""
    steps = full_steps(token)
    expect_equal("Your plan's list of steps", parse_plan(written(*steps)).steps, steps)


@stage(1, BARE)
def test_a_bare_list_keeps_every_field(parse_plan, token):
    """The reply is a bare list of steps, on many lines. A step without a tool has "tool": null."""
    steps = full_steps(token)
    text = json.dumps([one.model_dump() for one in steps], indent=1)
    expect_equal("Your plan's list of steps", parse_plan(text).steps, steps)


@stage(1)
@cases(
    ("The reply is a bare list of steps", STEPS, BOTH, BARE),
    ("The plan has one step", '{"steps": [{"id": 1, "description": "@"}]}', ["@"], OBJECTS),
    ("The reply is a list of texts", '["Pack @", "Leave"]', BOTH, TEXTS),
    ("The reply is a list of one text", '["3 eggs for 苏州."]', ["3 eggs for 苏州."], TEXTS),
    ("A text comes twice", '["Stir @", "Wait", "Stir @"]', ["Stir @", "Wait", "Stir @"], TEXTS),
    ("The reply is a numbered list", LIST, BOTH, NUMBERED),
    ("The numbered list has one line", "1. Pack @", ["Pack @"], NUMBERED),
    ("The list is numbered with brackets", "1) Pack @\n2) Leave", BOTH, NUMBERED),
    ("A line comes twice", "1. Stir\n2. Add @.\n3. Stir", ["Stir", "Add @.", "Stir"], NUMBERED),
    (
        "The numbered list has twelve lines",
        "\n".join(f"{n}. {text}" for n, text in enumerate(MANY, 1)),
        MANY,
        NUMBERED,
    ),
)
def test_the_plain_forms_are_read(parse_plan, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_plan(parse_plan, token, text, wanted)


def with_dependencies(*pairs):
    steps = [{"id": n, "description": f"Go {k}", "depends_on": d} for k, (n, d) in enumerate(pairs)]
    return json.dumps({"steps": steps})


def around(item):
    """A plan with this item between two sound steps."""
    return PLAN.replace("}, {", f"}}, {item}, {{")


@stage(2)
@cases(
    ("The plan has no steps", '{"steps": []}', ValueError, NO_STEPS),
    ("The reply is an empty list", "[]", ValueError, NO_STEPS),
    ("The reply is an object with no steps in it", '{"city": "Oslo"}', ValueError, NO_STEPS),
    ("Two steps have the same id", with_dependencies((1, []), (1, [])), ValueError, INVALID),
    ("A whole step comes twice", around('{"id": 2, "description": "Leave"}'), ValueError, INVALID),
    (
        "The first step and the third have the id 0",
        with_dependencies((0, []), (2, []), (0, []), (3, [])),
        ValueError,
        INVALID,
    ),
    ("A step depends on a missing one", with_dependencies((1, []), (2, [7])), ValueError, EARLIER),
    ("A step depends on a missing 0", with_dependencies((1, []), (2, [0])), ValueError, EARLIER),
    ("Two steps depend on each other", with_dependencies((1, [2]), (2, [1])), ValueError, EARLIER),
    ("A step depends on itself", with_dependencies((1, [1])), ValueError, EARLIER),
    (
        "A step depends on a lower id that is written later",
        with_dependencies((2, [1]), (1, [])),
        ValueError,
        EARLIER,
    ),
    (
        "A step in a bare list depends on a missing one",
        '[{"id": 1, "description": "Pack", "depends_on": [7]}]',
        ValueError,
        EARLIER,
    ),
    (
        "Two steps in a bare list have the same id",
        STEPS.replace('"id": 2', '"id": 1'),
        ValueError,
        INVALID,
    ),
    (
        "A step's id is not a number",
        around('{"id": "x", "description": "Go"}'),
        ValueError,
        INVALID,
    ),
    ("A step has no id", PLAN.replace('"id": 2, ', ""), ValueError, INVALID),
    ("A step has no description", around('{"id": 5, "tool": "search"}'), ValueError, INVALID),
    (
        "A step's args are a text",
        around('{"id": 5, "description": "Go", "args": "Oslo"}'),
        ValueError,
        INVALID,
    ),
    ("A step is a number", around("5"), ValueError, INVALID),
    ("A step is null", around("null"), ValueError, INVALID),
    (
        "The model apologises",
        "I am sorry, I cannot plan that.\nPlease tell me more.",
        ValueError,
        NO_STEPS,
    ),
    ("The reply is empty", "", ValueError, NO_STEPS),
)
def test_a_bad_plan_is_refused(parse_plan, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_plan(parse_plan, token, text, wanted)


def sound_steps(rng, size):
    """Steps with odd ids, each of which depends on up to three earlier ones."""
    steps = []
    for number in rng.sample([0, 1, 2, 3, 4, 7, 10, 12, 21], size + 1):
        needs = rng.sample([one.id for one in steps], min(len(steps), rng.randint(0, 3)))
        steps.append(step(number, rng.choice([None, read("a")]), *needs, description="Go"))
    return steps


@stage(2, Rule("These are errors: ... two steps with the same id ... a `depends_on` that names"))
def test_a_step_may_depend_on_any_earlier_ones(parse_plan, trace):
    """A generated plan is sound: its ids differ, and its steps depend only on earlier ones."""
    for rng, size in cases_for(parse_plan, trace, 16):
        steps = sound_steps(rng, size)
        parsed = parse_plan(written(*steps))
        with OBJECTS:
            expect_equal("Your plan's list of steps", parsed.steps, steps)


@stage(2, EARLIER)
def test_one_bad_dependency_spoils_a_plan(parse_plan, trace):
    """In a generated plan, one step depends on an id that is not written before it."""
    for rng, size in cases_for(parse_plan, trace, 48):
        steps = sound_steps(rng, size)
        place = rng.randrange(len(steps))
        bad = rng.choice([n for n in range(13) if n not in [one.id for one in steps[:place]]])
        needs = steps[place].depends_on
        needs.insert(rng.randint(0, len(needs)), bad)
        parse_plan.setting = f"Step {steps[place].id} depends on {bad}."
        expect_rejected(parse_plan, written(*steps))


@stage(3)
@cases(
    (
        "The plan is in a fence, with prose around it",
        f"Here you are:\n```json\n{PLAN}\n```\nShall I start?",
        BOTH,
        FIRST,
    ),
    (
        "The prose before the plan has JSON values of its own",
        f'Steps [1] and [2] need [] and {{}}, not [{{"city": "Oslo"}}].\n{PLAN}',
        BOTH,
        FIRST,
    ),
    (
        "Lists in which only some items could be steps come first",
        f'Not ["a", 1], [null, "b"], [["description"]] or [{{"description": "c"}}, {{}}].\n{PLAN}',
        BOTH,
        FIRST,
    ),
    (
        'Objects with no list under "steps" come first',
        '{"steps": 2} {"steps": "two"} {"steps": null} {"steps": {"a": 1}} {"cities": ["Oslo"]}\n'
        + PLAN,
        BOTH,
        FIRST,
    ),
    (
        "A lone step, and a list of objects with no description, come first",
        f'Like {{"id": 9, "description": "Rest"}}, for [{{"id": 9}}]:\n{PLAN}',
        BOTH,
        FIRST,
    ),
    ("The plan has other keys too", f'{{"for": ["Ann"], "steps": {STEPS}, "n": 2}}', BOTH, FIRST),
    ("There are two plans", f'{PLAN}\nOr, if you are lazy: ["Stay at home"]', BOTH, FIRST),
    ("A short list comes before a longer plan", f'["Rest @"]\nOr: {PLAN}', ["Rest @"], FIRST),
    ("An empty plan comes before a good one", f'{{"steps": []}}\n{PLAN}', ValueError, FIRST_IS_BAD),
    (
        "A plan with a bad item comes before a good one",
        f'{{"steps": [5]}}\n{PLAN}',
        ValueError,
        FIRST_IS_BAD,
    ),
    (
        "A list whose step has no id comes before a good plan",
        f'[{{"description": "Rest"}}]\n{PLAN}',
        ValueError,
        FIRST_IS_BAD,
    ),
    (
        "A numbered summary comes before the JSON",
        f"1. First things\n2. Other things\n{PLAN}",
        BOTH,
        LAST_RESORT,
    ),
    ("A numbered list follows an empty plan", f'{{"steps": []}}\n{LIST}', ValueError, LAST_RESORT),
    (
        "A numbered list holds JSON that is no plan",
        '1. Read [1]\n2. Send {"to": "@"}',
        ["Read [1]", 'Send {"to": "@"}'],
        LAST_RESORT,
    ),
    (
        "A think block holds a plan that the model dropped",
        f'<think>{{"steps": ["Stay at home"]}} No.</think>\n{PLAN}',
        BOTH,
        THINK,
    ),
    ("A think block holds a numbered list", f"<think>\n1. Rest\n</think>\n{LIST}", BOTH, THINK),
    ("A think block holds half a plan", f'<think>{{"steps": [</think>\n{LIST}', BOTH, THINK),
    ("The server left out the opening <think>", f'["Rest"] No.</think>\n{PLAN}', BOTH, THINK),
    ("The only plan is in a think block", f"<think>{PLAN}</think>", ValueError, THINK),
    ("The think block is never closed", f"<think>Perhaps {PLAN}", ValueError, THINK),
    (
        "The numbered list is indented, and a step holds a decimal",
        "My plan:\n  1. Pack @\n  2. Multiply by 1.8 and add 32\nThat is all.",
        ["Pack @", "Multiply by 1.8 and add 32"],
        NUMBERED,
    ),
    ("The plan is cut off after one whole step", CUT, ValueError, CUT_OFF),
    ("A whole plan comes first, and a second one is cut off", f"{PLAN}\nOr: {CUT}", BOTH, FIRST),
    (
        "A numbered remark comes before a plan that is cut off",
        f"1. I kept it short.\n{CUT}",
        ValueError,
        CUT_OFF,
    ),
    (
        "A numbered remark with JSON in it comes before a list that is cut off",
        '1. See [1].\n["Pack", "Lea',
        ValueError,
        CUT_OFF,
    ),
)
def test_real_plans_are_read(parse_plan, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_plan(parse_plan, token, text, wanted)
