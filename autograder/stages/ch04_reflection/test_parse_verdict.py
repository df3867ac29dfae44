from autograder.checking.expect import (
    stage,
)
from autograder.stages.ch04_reflection.shared import (
    written,
)
from autograder.stages.scenes import cases, expect_parsed
from course import Verdict

# In each case, @ stands for a seeded word.

PASS, FAIL = Verdict(True, 5, "See @."), Verdict(False, 5, "See @.")
ALONE = "`passed` alone decides. The score and the feedback never change it."


@stage(1)
@cases(
    ("The draft passes", written(True), PASS, "Copy `passed`, `score` and `feedback`."),
    (
        "The draft fails",
        written(False, 3.5),
        Verdict(False, 3.5, "See @."),
        "Copy all three fields.",
    ),
    (
        "The verdict has only passed",
        '{"passed": true}',
        Verdict(True, 0, ""),
        'A missing score is 0, and missing feedback is `""`.',
    ),
    ("The draft fails with a high score", written(False, 9), Verdict(False, 9, "See @."), ALONE),
    ("The draft passes with a low score", written(True, 2), Verdict(True, 2, "See @."), ALONE),
)
def test_a_plain_verdict_is_read(parse_verdict, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_parsed(parse_verdict, token, text, wanted)


NO_VERDICT = "Without `passed` there is no verdict. Do not fall back on a default either way."


@stage(2)
@cases(
    (
        "false is in quotes",
        written("false"),
        FAIL,
        '`bool("false")` is True, like any text that is not empty. Compare the word.',
    ),
    ("True is in quotes", written("True"), PASS, "Accept `true` and `false` as text, in any case."),
    ("passed is neither true nor false", written("mostly"), ValueError, "Do not guess."),
    ("passed is a number", written(1), ValueError, "A 1 could be a score. Do not guess."),
    (
        "passed is null",
        written(None),
        ValueError,
        "A null is neither true nor false. Do not guess.",
    ),
    ("The object is empty", "{}", ValueError, NO_VERDICT),
    ("The object has a score and no passed", '{"score": 9}', ValueError, NO_VERDICT),
    (
        "The judge writes prose",
        "This does not pass. The last draft passed, true, but this one is wrong.",
        ValueError,
        "Never search prose for a word: `pass` is also in `does not pass`. Only JSON counts.",
    ),
    (
        "Failing feedback is full of passing words",
        written(False, 4, "It passed the length check, true, but @ is wrong."),
        Verdict(False, 4, "It passed the length check, true, but @ is wrong."),
        f"Never search the text for a word. {ALONE}",
    ),
    (
        "The judge repeats a passing example, then fails the draft",
        f"You asked for {written(True, 10, 'Good.')}. Mine:\n{written(False)}",
        ValueError,
        "If the first JSON wins, an echoed example passes the draft. Read them all, and raise "
        "ValueError when they disagree.",
    ),
    (
        "The judge fails the draft, then shows what a pass would look like",
        f"{written(False)}\nOnce mended: {written(True)}",
        ValueError,
        "The last JSON is no safer than the first. Raise ValueError when verdicts disagree.",
    ),
)
def test_only_a_clear_verdict_counts(parse_verdict, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_parsed(parse_verdict, token, text, wanted)


@stage(3)
@cases(
    (
        "The verdict is in a fence, with prose around it",
        f"My review:\n```json\n{written(True)}\n```\nAnything else?",
        PASS,
        "`json.loads` wants nothing but JSON. `find_json` looks through the rest.",
    ),
    (
        "Other JSON comes before the verdict",
        f'It gives ["passed"] and {{"city": "Oslo"}}.\n{written(False)}',
        FAIL,
        "Skip values that are not objects with `passed`.",
    ),
    (
        "The judge says the same thing twice",
        f"{written(False)}\nAgain: {written('false')}",
        FAIL,
        "Verdicts that agree are fine.",
    ),
    (
        "A think block holds the opposite verdict",
        f"<think>{written(True)} No, wait.</think>\n{written(False)}",
        FAIL,
        "Call `strip_think` first.",
    ),
    (
        "The score is written as 8/10",
        written(True, "8/10"),
        Verdict(True, 8, "See @."),
        "Scores get compared, so they must be numbers. `read_score` makes one.",
    ),
    (
        "The score and the feedback are null",
        written(False, None, None),
        Verdict(False, 0, ""),
        'A null counts as missing: the score is 0 and the feedback `""`.',
    ),
    (
        "A passing example comes before a verdict that is cut off",
        f"In the form {written(True)}:\n{written(False)[:-8]}",
        ValueError,
        "The verdict that was cut off may disagree. Ask `is_cut_off` first.",
    ),
)
def test_real_verdicts_are_read(parse_verdict, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_parsed(parse_verdict, token, text, wanted)
