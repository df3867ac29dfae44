import json

import pytest

from autograder.checking.difference import same, short
from autograder.checking.expect import (
    Mismatch,
    expect,
    expect_equal,
    expect_raises,
    has_message,
    stage,
)
from autograder.checking.rules import Cause, Rule, Wrote, filled, lacks, raised
from autograder.stages.ch04_reflection.shared import written
from autograder.stages.generated import cases_for
from autograder.stages.scenes import cases
from course import Verdict

# In each case, @ stands for a seeded word.

PASS, FAIL = Verdict(True, 5, "See @."), Verdict(False, 5, "See @.")
LONG = f"{'It needs more facts. ' * 15}See @."
COPIED = Rule("The `Verdict` holds the object's")
MISSING = Rule("A missing `score` is 0")
ALONE = Rule("that field alone decides")


def expect_read(parse_verdict, token, text, wanted):
    """The verdict that is wanted, or a ValueError that says why there is none."""
    if wanted is not ValueError:
        expect_equal("Your verdict", parse_verdict(filled(text, token)), filled(wanted, token))
        return
    error = expect_raises(ValueError, lambda: parse_verdict(filled(text, token)))
    with Rule("raises `ValueError` with a message"):
        expect(has_message(error), "Your ValueError has no message.")


@stage(1)
@cases(
    ("The draft passes", written(True, 10), Verdict(True, 10, "See @."), COPIED),
    ("The draft fails", written(False, 3.25, LONG), Verdict(False, 3.25, LONG), COPIED),
    (
        "The fields come in another order, with one more",
        '{"feedback": "Say \\"@\\".\\nAdd 苏州.", "tone": "dry", "score": 0, "passed": false}',
        Verdict(False, 0, 'Say "@".\nAdd 苏州.'),
        COPIED,
    ),
    ("The verdict has only passed", '{"passed": true}', Verdict(True, 0, ""), MISSING),
    (
        "The verdict has no score",
        '{"passed": false, "feedback": "@"}',
        Verdict(False, 0, "@"),
        MISSING,
    ),
    ("The verdict has no feedback", '{"passed": false, "score": 4}', Verdict(False, 4), MISSING),
    ("The draft fails with a high score", written(False, 10), Verdict(False, 10, "See @."), ALONE),
    ("The draft passes with a low score", written(True, 1), Verdict(True, 1, "See @."), ALONE),
)
def test_a_plain_verdict_is_read(parse_verdict, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_read(parse_verdict, token, text, wanted)


QUOTED = Rule(
    "or one of those words in quotes",
    Cause(
        '`bool("false")` is True, like any text that is not empty. Compare the word.',
        lambda seen: seen.got.passed is True and not seen.wanted.passed,
        Wrote(r"\bbool\(\w+(\['passed'\]|\.get\('passed'.*\))\)"),
    ),
)
OTHER = Rule("`passed` is JSON's `true` or `false` ... any other value there")
NUMBER = Rule(
    OTHER.words,
    Cause(
        "In Python, `1 == True` and `0 == False`, so your test with `in` lets them through.",
        lambda seen: isinstance(seen.got, Verdict),
        Wrote(r" in [(\[{](True, False|False, True)\b"),
        lacks(r"\bbool\b"),
    ),
)
NO_VERDICT = Rule(
    "A verdict is a JSON object with `passed` ... A reply with no such object",
    Cause(
        "Your code searches the reply for a word. `pass` is also in `does not pass`.",
        lambda seen: "does not pass" in seen.arguments[0] and seen.got.passed,
        Wrote(r"(?i)'pass(ed)?' in (text|reply)\b"),
    ),
)
DISAGREE = Rule("A reply with no such object ... two verdicts that disagree")
ECHO = Rule(
    DISAGREE.words,
    Cause(
        "Your code reads only the first JSON in the reply, so an echoed example passes the draft.",
        lambda seen: seen.got.feedback == "Good.",
        Wrote(r"find_json\(.*\)\[(0|:1)\]"),
    ),
)


@stage(2)
@cases(
    ("false is in quotes", written("false"), FAIL, QUOTED),
    ("True is in quotes", written("True"), PASS, QUOTED),
    ("FALSE is in quotes", written("FALSE"), FAIL, QUOTED),
    ("tRUE is in quotes", written("tRUE"), PASS, QUOTED),
    ("passed is neither true nor false", written("mostly"), ValueError, OTHER),
    ("passed is a number", written(1), ValueError, NUMBER),
    ("passed is 0", written(0), ValueError, NUMBER),
    ("passed is null", written(None), ValueError, OTHER),
    ("The object is empty", "{}", ValueError, NO_VERDICT),
    ("The reply is empty", "", ValueError, NO_VERDICT),
    ("The reply is one word", "true", ValueError, NO_VERDICT),
    ("The object has a score and no passed", '{"score": 9}', ValueError, NO_VERDICT),
    (
        "The judge writes prose",
        "This does not pass. The last draft passed, true, but this one is wrong.",
        ValueError,
        NO_VERDICT,
    ),
    ("The judge fails the draft in prose", "FAIL. passed: false", ValueError, NO_VERDICT),
    (
        "Failing feedback is full of passing words",
        written(False, 4, 'It has "passed": true in it, but @ is wrong.'),
        Verdict(False, 4, 'It has "passed": true in it, but @ is wrong.'),
        ALONE,
    ),
    (
        "The judge repeats a passing example, then fails the draft",
        f"You asked for {written(True, 10, 'Good.')}. Mine:\n{written(False)}",
        ValueError,
        ECHO,
    ),
    (
        "The judge fails the draft, then shows what a pass would look like",
        f"{written(False)}\nOnce mended: {written(True)}",
        ValueError,
        DISAGREE,
    ),
    (
        "Of three verdicts, the one in the middle disagrees",
        f'{written(True)}\n{{"passed": "false"}}\n{written(True)}',
        ValueError,
        DISAGREE,
    ),
)
def test_only_a_clear_verdict_counts(parse_verdict, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_read(parse_verdict, token, text, wanted)


@stage(2, OTHER)
def test_a_value_that_is_nearly_true_or_false_is_no_verdict(parse_verdict, token):
    """passed has a value that is like true or false, and is neither."""
    for value in "yes", "no", "pass", "1", "", "t", "not true", "true or false", [True], {}, 1.0:
        expect_read(parse_verdict, token, written(value), ValueError)


THROUGH = Rule(
    "Look through fences and prose",
    Cause(
        "`json.loads` takes nothing but JSON. `find_json` looks through the rest.",
        raised(json.JSONDecodeError),
        Wrote(r"json\.loads\("),
        lacks(r"find_json"),
    ),
)
THINK = Rule("Drop a think block")
SCORE = Rule("Read the score with `read_score`")
NULL = Rule("A null score or feedback ... A missing `score` is 0")
CUT_OFF = Rule("A reply whose JSON is cut off")
AGREE = Rule("If several verdicts agree")
CODE = "Write ```f({@: [1``` so."


@stage(3)
@cases(
    (
        "The verdict is in a fence, with prose around it",
        f"My review:\n```json\n{written(True)}\n```\nAnything else?",
        PASS,
        THROUGH,
    ),
    (
        "Other JSON comes before the verdict",
        f'It gives ["passed"], {{}} and {{"city": "Oslo", "score": 9}}.\n{written(False)}',
        FAIL,
        THROUGH,
    ),
    (
        "The verdict comes first, and then other JSON in a fence",
        f'{written(True)}\nIt gives:\n```json\n{{"feedback": "passed"}}\n```',
        PASS,
        THROUGH,
    ),
    (
        "The feedback holds a fence and open brackets",
        written(False, 5, CODE),
        Verdict(False, 5, CODE),
        COPIED,
    ),
    (
        "The judge says the same thing twice",
        f"{written(False)}\nAgain: {written('false')}",
        FAIL,
        AGREE,
    ),
    (
        "A think block holds the opposite verdict",
        f"<think>{written(True)}\nNo, wait.</think>\n{written(False)}",
        FAIL,
        THINK,
    ),
    (
        "A think block holds JSON that breaks off",
        f'<think>I could send {{"passed": false, "feedback": "No</think>\n{written(True)}',
        PASS,
        THINK,
    ),
    (
        "The only verdict is in a think block",
        f"<think>{written(True)}</think>",
        ValueError,
        Rule("Drop a think block ... A reply with no such object"),
    ),
    ("The score is written as 8/10", written(True, "8/10"), Verdict(True, 8, "See @."), SCORE),
    ("The score is in quotes", written(True, "7.5"), Verdict(True, 7.5, "See @."), SCORE),
    ("The score is a word", written(True, "high"), Verdict(True, 0, "See @."), SCORE),
    ("The score and the feedback are null", written(False, None, None), Verdict(False), NULL),
    ("The score is null", written(True, None), Verdict(True, 0, "See @."), NULL),
    ("The feedback is null", written(True, 5, None), Verdict(True, 5, ""), NULL),
    ("The only verdict is cut off", written(True)[:-1], ValueError, CUT_OFF),
    (
        "A passing example comes before a verdict that is cut off",
        f"In the form {written(True)}:\n{written(False)[:-8]}",
        ValueError,
        CUT_OFF,
    ),
    (
        "A failing verdict comes before other JSON that is cut off",
        f'{written(False)}\n[{{"line": 1}}',
        ValueError,
        CUT_OFF,
    ),
)
def test_real_verdicts_are_read(parse_verdict, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_read(parse_verdict, token, text, wanted)


# A notebook may have an earlier `read_score`, which does not scale. So any score in range will do.
@stage(3, Rule("Read the score with `read_score` ... with a score from 0 to 10"))
@pytest.mark.parametrize("score", [85, "40/100"])
def test_a_score_on_another_scale_stays_in_range(parse_verdict, score):
    """The score is {score!r}."""
    got = parse_verdict(written(False, score, "No.")).score
    if not (isinstance(got, int | float) and 0 <= got <= 10):
        happened = f"Your verdict's score is {short(got)}. It should be a number from 0 to 10."
        raise Mismatch(happened, got=got)


BETWEEN = ("Hm.", "See [1].", '{"score": 1}', '["passed", true]', "{}", "It fails {in part}.")


def generated_reply(rng, words):
    """A reply with a verdict for each word, among prose, fences and other JSON."""
    scores = rng.sample(range(11), len(words))
    parts = [
        written(word, score, f"Note {score}.") for word, score in zip(words, scores, strict=True)
    ]
    parts = [rng.choice(["{}", "```json\n{}\n```"]).format(part) for part in parts]
    for other in rng.sample(BETWEEN, rng.randint(0, 2)):
        parts.insert(rng.randint(0, len(parts)), other)
    return rng.choice([" ", "\n"]).join(parts), scores


def spelled(rng, passed):
    return rng.choice([passed, passed, str(passed), str(passed).lower()])


@stage(3, Rule("If several verdicts agree ... skip JSON that is not a verdict"))
def test_one_of_the_verdicts_that_agree_is_returned(parse_verdict, trace):
    """Several verdicts agree about passed, and differ in their scores and feedback."""
    for rng, size in cases_for(parse_verdict, trace, 24):
        passed = rng.random() < 0.5
        text, scores = generated_reply(rng, [spelled(rng, passed) for _ in range(2 + size // 3)])
        got = parse_verdict(text)
        if not any(same(got, Verdict(passed, score, f"Note {score}.")) for score in scores):
            raise Mismatch(f"Your verdict is {short(got)}, which is none of those.", got=got)


@stage(3, DISAGREE)
def test_one_verdict_that_disagrees_is_found(parse_verdict, trace, token):
    """One of several verdicts disagrees with the others."""
    for rng, size in cases_for(parse_verdict, trace, 32):
        passed = rng.random() < 0.5
        words = [spelled(rng, passed) for _ in range(1 + size // 3)]
        words.insert(rng.randint(0, len(words)), spelled(rng, not passed))
        expect_read(parse_verdict, token, generated_reply(rng, words)[0], ValueError)
