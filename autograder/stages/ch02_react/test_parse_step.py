from autograder.checking.expect import (
    stage,
)
from autograder.stages.scenes import cases, expect_parsed
from course import Action, Final

# In each case, @ stands for a seeded word.


@stage(1)
@cases(
    (
        "The reply has a thought and an action with brackets",
        "Thought: I need the weather.\nAction: get_weather[@]",
        Action("get_weather", "@"),
        "Find the line that starts with `Action:`. The tool is before `[`, and the input inside.",
    ),
    (
        "The action is Finish",
        "Thought: That is all.\nAction: Finish[It is @.]",
        Final("It is @."),
        "`Finish` is not a tool: it gives a `Final`.",
    ),
    (
        "The input is on a line of its own",
        "Thought: Look it up.\nAction: search\nAction Input: the @ pagoda",
        Action("search", "the @ pagoda"),
        "When an action has no bracket, its input follows `Action Input:`.",
    ),
    (
        "The thought before such an action is empty",
        "Thought:\nAction: search\nAction Input: @",
        Action("search", "@"),
        "A thought may be empty. Only the action and its input matter.",
    ),
    (
        "The reply has a Final Answer",
        "Thought: I know enough.\nFinal Answer: Go to @.",
        Final("Go to @."),
        "`Final Answer:` is the second way to finish.",
    ),
    (
        "There is no thought, and there are capitals and spaces",
        "Action: Search[ Tiger Hill @ ]\n",
        Action("Search", "Tiger Hill @"),
        "Keep the case of the name and the input, and strip the spaces around the input.",
    ),
    (
        "The reply has a thought and nothing else",
        "Thought: Next I should look at @.",
        ValueError,
        "A search that finds nothing gives None. Raise ValueError when there is no action.",
    ),
)
def test_the_four_forms_are_read(parse_step, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_parsed(parse_step, token, text, wanted)


COUNT_BRACKETS = "Count the brackets, and stop at the one that closes the first."


@stage(2)
@cases(
    (
        "The reply has two actions",
        "Action: get_weather[@]\nAction: get_weather[Lima]",
        Action("get_weather", "@"),
        f"The first action wins. A greedy `.*` runs on to the last `]`. {COUNT_BRACKETS}",
    ),
    (
        "Two actions share a line",
        "Action: search[@], search[Lima]",
        Action("search", "@"),
        f"The first action wins. A greedy `.*` runs on to the last `]`. {COUNT_BRACKETS}",
    ),
    (
        "The input has brackets of its own",
        "Action: search[what rows[0][1] means in @]",
        Action("search", "what rows[0][1] means in @"),
        f"A lazy `.*?` stops at the first `]`. {COUNT_BRACKETS}",
    ),
    (
        "The answer spans lines",
        "Action: Finish[Pack:\n- a coat [@]\n- a hat]",
        Final("Pack:\n- a coat [@]\n- a hat"),
        "Brackets can span lines. In a regex, `.` stops at a line's end without `re.DOTALL`.",
    ),
    (
        "An Action Input spans lines, and an Observation follows",
        "Action: search\nAction Input: first [line]\nand @\nObservation: nothing",
        Action("search", "first [line]\nand @"),
        "An input runs over any number of lines, up to the next label.",
    ),
    (
        "The model acts, invents the result, and answers",
        "Action: get_weather[@]\nObservation: 31 C\nFinal Answer: It is 31 C.",
        Action("get_weather", "@"),
        "Whichever comes first wins. Do you look for an answer before you look for an action?",
    ),
    (
        "The model answers in two lines, then makes up a new question",
        "Final Answer: Cold.\nTake @.\nQuestion: And Lima?\nAction: get_weather[Lima]",
        Final("Cold.\nTake @."),
        "Whichever comes first wins, and an answer ends at the next label.",
    ),
    (
        "The word Finish is part of a query",
        "Action: search[Finish line of the @ marathon]",
        Action("search", "Finish line of the @ marathon"),
        "Finding the word `Finish` somewhere does not mean done. It has to be the action's name.",
    ),
    (
        "A thought mentions two labels in passing",
        "Thought: no Final Answer: yet, and no Action: search[x] either.\nAction: read_file[@]",
        Action("read_file", "@"),
        "A label counts only at the start of a line.",
    ),
    (
        "The model writes Action: None, then answers",
        "Action: None\nAction Input: None\nFinal Answer: Hello, @.",
        Final("Hello, @."),
        "`Action: None` is no action. Skip it and read on.",
    ),
    (
        "The word None is part of an answer",
        "Action: Finish[None of the @]",
        Final("None of the @"),
        "Skip an action only when `None` stands where the tool's name would.",
    ),
    (
        "An action has no input, but a later one has",
        "Action: search\nThought: No.\nAction: read_file\nAction Input: @",
        ValueError,
        "An `Action Input:` belongs only to the action directly before it.",
    ),
    (
        "The model writes Action: None and stops",
        "Thought: No tool is needed.\nAction: None",
        ValueError,
        "`Action: None` is no action, and nothing else follows.",
    ),
    (
        "The reply is cut off inside the brackets",
        "Action: search[rows[0] of @",
        ValueError,
        "Never guess at a cut-off input: the rest could change its meaning.",
    ),
    (
        "The action is a sentence",
        "Action: I will look up [@] online.",
        ValueError,
        "A tool's name is one word.",
    ),
    (
        "The action has no input at all",
        "Thought: Look it up.\nAction: search",
        ValueError,
        "Without brackets or an `Action Input:`, the reply may have been cut off. Do not guess.",
    ),
    ("The reply is empty", "", ValueError, "Raise ValueError whenever you find no step."),
)
def test_a_step_ends_in_the_right_place(parse_step, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_parsed(parse_step, token, text, wanted)


DECORATED = "Pass the text through `plain_labels` before you read it."
THINKING = "Call `strip_think` first, and let its ValueError through."


@stage(3)
@cases(
    (
        "The labels are bold",
        "**Thought:** Hm.\n**Action:** search[@]",
        Action("search", "@"),
        DECORATED,
    ),
    ("The labels are numbered", "Thought 2: Hm.\nAction 2: Finish[@]", Final("@"), DECORATED),
    (
        "The action is in backticks",
        "Action: `read_file[@.txt]`",
        Action("read_file", "@.txt"),
        DECORATED,
    ),
    (
        "The whole reply is in a fence",
        "```\nThought: Look.\nAction: search\nAction Input: @\n```",
        Action("search", "@"),
        DECORATED,
    ),
    (
        "The colons and brackets are full-width",
        "Thought：先查天气。\nAction：get_weather［苏州 @］",
        Action("get_weather", "苏州 @"),
        DECORATED,
    ),
    (
        "The answer has bold text and code of its own",
        "Final Answer: Run `ls`, **twice**, in @.",
        Final("Run `ls`, **twice**, in @."),
        "Do not delete `*` or backticks everywhere. `plain_labels` leaves the answer alone.",
    ),
    (
        "Blank lines and a remark surround the labels",
        "I will read it first.\n\nAction: read_file\n\nAction Input: @.txt\n",
        Action("read_file", "@.txt"),
        "Text before the first label is ignored, and blank lines between labels are allowed.",
    ),
    (
        "A think block holds an action that the model dropped",
        "<think>\nAction: search[Oslo]\nNo, not that.\n</think>\nAction: get_weather[@]",
        Action("get_weather", "@"),
        THINKING,
    ),
    (
        "A think block is never closed",
        "<think>\nPerhaps\nAction: search[@]\nor",
        ValueError,
        THINKING,
    ),
)
def test_real_replies_are_read(parse_step, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_parsed(parse_step, token, text, wanted)
