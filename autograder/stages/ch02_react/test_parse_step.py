from autograder.checking.expect import stage
from autograder.stages.ch02_react import shared_step_rules as rules
from autograder.stages.generated import cases_for
from autograder.stages.scenes import cases, expect_parsed
from course import Action, Final

# In each case, @ stands for a seeded word.

WORDS = ["@", "Tiger Hill", "0", "a,  b", "12:30", '"so"', "(it's", "x.", "{0}", "苏州"]


def forms(rng, text):
    """A step that holds the text, in each of the four forms, with what it should be read as."""
    tool = rng.choice(["search", "get_weather", "Wiki2", "sh"])
    return [
        (f"Action: {tool}[{text}]", Action(tool, text.strip())),
        (f"Action: Finish[{text}]", Final(text.strip())),
        (f"Action: {tool}\nAction Input: {text}", Action(tool, text.strip())),
        (f"Final Answer: {text}", Final(text.strip())),
    ]


@stage(1)
@cases(
    (
        "The reply has a thought and an action with brackets",
        "Thought: I need the weather.\nAction: get_weather[@]",
        Action("get_weather", "@"),
        rules.BRACKET_FORM,
    ),
    (
        "The action is Finish",
        "Thought: That is all.\nAction: Finish[It is @.]",
        Final("It is @."),
        rules.FINISH_FORM,
    ),
    (
        "The input is on a line of its own",
        "Thought: Look it up.\nAction: search\nAction Input: the @ pagoda",
        Action("search", "the @ pagoda"),
        rules.INPUT_FORM,
    ),
    (
        "The thought before such an action is empty",
        "Thought:\nAction: search\nAction Input: @",
        Action("search", "@"),
        rules.INPUT_FORM,
    ),
    (
        "The reply has a Final Answer",
        "Thought: I know enough.\nFinal Answer: Go to @.",
        Final("Go to @."),
        rules.ANSWER_FORM,
    ),
    (
        "There is no thought, and there are capitals and spaces",
        "Action: Search[ Tiger Hill @ ]\n",
        Action("Search", "Tiger Hill @"),
        rules.AS_WRITTEN,
    ),
    (
        "The reply has a thought and nothing else",
        "Thought: Next I should look at @.",
        ValueError,
        rules.NO_STEP,
    ),
    ("The reply has no label at all", "It is cold in @.", ValueError, rules.NO_STEP),
    ("An input has no action", "Thought: Hm.\nAction Input: @", ValueError, rules.NO_STEP),
)
def test_the_four_forms_are_read(parse_step, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_parsed(parse_step, token, text, wanted)


@stage(1, rules.AS_WRITTEN)
def test_any_words_are_read_as_they_are(parse_step, trace, token):
    """The input or answer has numbers, quotes or other marks, and spaces around it."""
    for word, (rng, _) in zip(WORDS, cases_for(parse_step, trace, len(WORDS)), strict=True):
        for text, wanted in forms(rng, f" {word}  "):
            expect_parsed(parse_step, token, rng.choice(["", "Thought: Hm.\n"]) + text, wanted)


@stage(2)
@cases(
    (
        "The reply has two actions",
        "Action: get_weather[@]\nAction: get_weather[Lima]",
        Action("get_weather", "@"),
        rules.FIRST_WINS,
    ),
    (
        "Two actions share a line",
        "Action: search[@], search[Lima]",
        Action("search", "@"),
        rules.BRACKETS,
    ),
    (
        "The input has brackets of its own",
        "Action: search[what rows[0][1] means in @]",
        Action("search", "what rows[0][1] means in @"),
        rules.BRACKETS,
    ),
    (
        "The answer spans lines",
        "Action: Finish[Pack:\n- a coat [@]\n- a hat]",
        Final("Pack:\n- a coat [@]\n- a hat"),
        rules.BRACKETS_SPAN_LINES,
    ),
    (
        "An Action Input spans lines, and an Observation follows",
        "Action: search\nAction Input: first [line]\nand @\nObservation: nothing",
        Action("search", "first [line]\nand @"),
        rules.NEXT_LABEL,
    ),
    (
        "The model acts, invents the result, and answers",
        "Action: get_weather[@]\nObservation: 31 C\nFinal Answer: It is 31 C.",
        Action("get_weather", "@"),
        rules.FIRST_WINS,
    ),
    (
        "An Action Input follows an action that has its brackets",
        "Action: search[@]\nAction Input: Lima",
        Action("search", "@"),
        rules.FIRST_WINS,
    ),
    (
        "The word Finish is part of a query",
        "Action: search[Finish line of the @ marathon]",
        Action("search", "Finish line of the @ marathon"),
        rules.BRACKET_FORM,
    ),
    (
        "A tool's name starts with Finish",
        "Action: FinishOrder[@]",
        Action("FinishOrder", "@"),
        rules.BRACKET_FORM,
    ),
    (
        "A thought mentions two labels in passing",
        "Thought: no Final Answer: yet, and no Action: search[x] either.\nAction: read_file[@]",
        Action("read_file", "@"),
        rules.LINE_START,
    ),
    (
        "An answer mentions two labels in passing",
        "Final Answer: Write Action: and then Observation: in @.",
        Final("Write Action: and then Observation: in @."),
        rules.LINE_START,
    ),
    (
        "The only action is in the middle of a line",
        "I could write Action: search[@] now.",
        ValueError,
        rules.LINE_START,
    ),
    (
        "The model writes Action: None, then answers",
        "Action: None\nAction Input: None\nFinal Answer: Hello, @.",
        Final("Hello, @."),
        rules.NONE,
    ),
    (
        "The model writes Action: None twice, then acts",
        "Action: None\nAction Input: no\nAction: None\nAction: search\nAction Input: @",
        Action("search", "@"),
        rules.NONE,
    ),
    (
        "The word None is part of an answer",
        "Action: Finish[None of the @]",
        Final("None of the @"),
        rules.ONLY_NONE,
    ),
    (
        "A tool's name starts with None",
        "Action: Nonetheless[@]",
        Action("Nonetheless", "@"),
        rules.ONLY_NONE,
    ),
    (
        "The input is the word None",
        "Action: search[None]",
        Action("search", "None"),
        rules.ONLY_NONE,
    ),
    (
        "The Action Input is the word None",
        "Action: search\nAction Input: None",
        Action("search", "None"),
        rules.ONLY_NONE,
    ),
    ("The answer is the word None", "Final Answer: None", Final("None"), rules.ONLY_NONE),
    (
        "The model writes Action: None and stops",
        "Thought: No tool is needed.\nAction: None",
        ValueError,
        rules.ONLY_NONE_LEFT,
    ),
    ("The reply is empty", "", ValueError, rules.NO_STEP),
)
def test_a_step_ends_in_the_right_place(parse_step, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_parsed(parse_step, token, text, wanted)


@stage(2, rules.NEVER_GUESS)
def test_a_broken_step_is_refused(parse_step, token):
    """The first action has an open bracket, no input, or a name of several words."""
    broken = [
        "Action: search[rows[0] of @",
        "Action: Finish[It is @",
        "Action: search[rows[0]",
        "Action: search[",
        "Thought: Look it up.\nAction: search",
        "Action: Finish",
        "Action: I will look up [@] online.",
        "Action: web search[@]",
        "Action: web search\nAction Input: @",
    ]
    for following in ("", "\nAction: read_file[notes]", "\nFinal Answer: Cold."):
        for text in broken:
            expect_parsed(parse_step, token, text + following, ValueError)


@stage(2, rules.VERY_NEXT)
def test_an_input_belongs_to_the_action_just_before_it(parse_step, token):
    """An action has no brackets, and the reply's Action Input is not the next label."""
    for text in [
        "Action: search\nThought: No.\nAction: read_file\nAction Input: @",
        "Action: search\nThought: What for?\nAction Input: @",
        "Action: search\nObservation: Nothing.\nAction Input: @",
        "Action Input: @\nAction: search",
    ]:
        expect_parsed(parse_step, token, text, ValueError)


def nested(rng, depth):
    """Words and lines, with brackets nested so deep."""
    before, after = (rng.choice(["", *WORDS]) for _ in range(2))
    if not depth:
        return before
    return f"{before}[{nested(rng, depth - 1)}]" + rng.choice(["", " ", "\n", "[]"]) + after


@stage(2, rules.BRACKETS)
def test_brackets_nest_to_any_depth(parse_step, trace, token):
    """Brackets nest inside a step, and there may be others before it and after it."""
    for rng, size in cases_for(parse_step, trace, 40):
        text, wanted = rng.choice(forms(rng, nested(rng, (size + 1) // 2))[:2])
        before = rng.choice(["", "Thought: See [1].\n", "Thought: a] or [b]\n"])
        after = rng.choice(["", ".", " and [2]", "]", " or [", "\nThat is all."])
        expect_parsed(parse_step, token, before + text + after, wanted)


@stage(2, rules.NEXT_LABEL)
def test_a_text_runs_up_to_any_label(parse_step, trace, token):
    """An Action Input or a Final Answer has any number of lines, and a label may follow it."""
    lines = [*WORDS, "", "  indented", "Note: cold", "Actions count", "[a]", "b]", "[c"]
    labels = ["Question", "Thought", "Action", "Action Input", "Observation", "Final Answer"]
    for rng, size in cases_for(parse_step, trace, 60):
        body = [rng.choice(["", *WORDS]), *rng.choices(lines, k=size - 1), "@"]
        text, wanted = rng.choice(forms(rng, "\n".join(body))[2:])
        after = rng.choice(["", *(f"\n{label}: more[Lima]" for label in labels)])
        if after and "\n[c\n" in text:
            # A label inside open brackets may count as text, so none follows an open one.
            after = ""
        expect_parsed(parse_step, token, text + after, wanted)


@stage(2, rules.FIRST_WINS)
def test_the_first_step_wins_in_every_form(parse_step, trace, token):
    """A second step follows the first, and may be a broken one."""
    broken = ["Action: search[Li", "Action: look it up", "Action: None"]
    for rng, _ in cases_for(parse_step, trace, 2):
        before = rng.choice(["Question: Where?\nThought: Hm.\n", "Thought: Hm.\nThought: So.\n"])
        for first, wanted in forms(rng, "@"):
            for second in [*(text for text, _ in forms(rng, "Lima")), *broken]:
                expect_parsed(parse_step, token, f"{before}{first}\n{second}", wanted)


@stage(3)
@cases(
    (
        "The labels are bold",
        "**Thought:** Hm.\n**Action:** search[@]",
        Action("search", "@"),
        rules.DECORATED,
    ),
    ("The labels are numbered", "Thought 2: Hm.\nAction 2: Finish[@]", Final("@"), rules.DECORATED),
    (
        "The label after an input is bold too",
        "**Action:** search\n**Action Input:** @\n**Observation:** nothing",
        Action("search", "@"),
        rules.DECORATED,
    ),
    (
        "The action is in backticks",
        "Action: `read_file[@.txt]`",
        Action("read_file", "@.txt"),
        rules.DECORATED,
    ),
    (
        "The whole reply is in a fence",
        "```\nThought: Look.\nAction: search\nAction Input: @\n```",
        Action("search", "@"),
        rules.DECORATED,
    ),
    (
        "The colons and brackets are full-width",
        "Thought：先查天气。\nAction：get_weather［苏州 @］",
        Action("get_weather", "苏州 @"),
        rules.DECORATED,
    ),
    (
        "The answer has bold text and code of its own",
        "Final Answer: Run `ls`, **twice**, in @.",
        Final("Run `ls`, **twice**, in @."),
        rules.NEXT_LABEL,
    ),
    (
        "Blank lines and a remark surround the labels",
        "I will read it first.\n\nAction: read_file\n\nAction Input: @.txt\n",
        Action("read_file", "@.txt"),
        rules.INPUT_FORM,
    ),
    (
        "A think block holds an action that the model dropped",
        "<think>\nAction: search[Oslo]\nNo, not that.\n</think>\nAction: get_weather[@]",
        Action("get_weather", "@"),
        rules.THINKING,
    ),
    (
        "The server has left out the tag that opens the think block",
        "Final Answer: Hot.\nNo, look first.\n</think>\nAction: get_weather[@]",
        Action("get_weather", "@"),
        rules.THINKING,
    ),
    (
        "A bold label comes straight after a think block",
        "<think>Hm.</think>**Final Answer:** @",
        Final("@"),
        rules.THINKING,
    ),
    (
        "The only action is inside a think block",
        "<think>\nAction: search[@]\n</think>",
        ValueError,
        rules.THINKING,
    ),
    (
        "A think block is never closed",
        "<think>\nPerhaps\nAction: search[@]\nor",
        ValueError,
        rules.UNCLOSED,
    ),
)
def test_real_replies_are_read(parse_step, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_parsed(parse_step, token, text, wanted)
