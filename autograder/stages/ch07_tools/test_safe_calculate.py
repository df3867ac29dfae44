"""Every expression here is harmless and quick, even for an answer that is `eval` with no limits."""

import math
import operator
import random
import traceback
from contextlib import suppress
from functools import partial

import pytest

from autograder.checking.difference import short
from autograder.checking.expect import Mismatch, expect, expect_type, stage
from autograder.checking.rules import Cause, Rule, Wrote, lacks, raised
from autograder.stages.ch07_tools.shared import (
    builtins_watched,
    expect_holds,
    expect_refusal,
    unchecked,
    was_accepted,
    wrongly_raised,
)
from autograder.stages.generated import cases_for
from autograder.stages.scenes import cases
from solutions.tools import MAX_EXPONENT, MAX_LENGTH, MAX_NUMBER

HOW = "Whatever it refuses, it refuses by raising"
EVAL = Cause(
    "Your code uses `eval`, which runs any Python, even with its builtins emptied. Walk the tree "
    "yourself, and refuse every node but the three kinds that you know.",
    Wrote(r"(?<![\w.])eval\("),
    lacks(r"^def eval\("),
    lambda seen: came_from_eval(seen.error) or was_accepted(seen),
)
WORK_OUT = Rule(
    "Work out a `Constant` that is a number",
    Cause(
        "`-2` is not a `Constant`. It is a `UnaryOp`, and your code has no branch for that.",
        Wrote("BinOp"),
        lacks(r"UnaryOp|operand"),
        lambda seen: seen.arguments[0].startswith("-2"),
    ),
)
NOTHING_ELSE = Rule(
    f"Refuse every other node ... {HOW}",
    EVAL,
    Cause(
        "This operator is not in `OPERATORS`, so looking it up raises KeyError. Test that first.",
        Wrote(r"OPERATORS\["),
        raised(KeyError, r"ast\.(LShift|RShift|Bit\w+|MatMult|Invert|Not)'"),
    ),
)
LENGTH = Rule(f"Refuse a text longer than ... {HOW}")
EXPONENT = Rule(
    f"Refuse an exponent whose ... {HOW}",
    Cause(
        "Your code never reads `MAX_EXPONENT`. This power is quick, but with no bound "
        "`9 ** 9 ** 9` would freeze the kernel.",
        lacks(rf"MAX_EXPONENT|\b({MAX_EXPONENT}|1_000)\b"),
        was_accepted,
    ),
)
SIZE = Rule(f"Refuse any value whose ... {HOW}")
AT_THE_LIMIT = Rule("A value that is exactly at its limit is fine")
NO_RESULT = Rule("Text that does not parse")
REAL = Rule(
    f"Every value is an `int` or a `float`. Refuse `True` ... {HOW}",
    Cause(
        "`isinstance(True, int)` holds in Python, so that test lets a bool through.",
        Wrote(r"isinstance\(.*\bint\b"),
        lacks(r"\bbool\b|\bTrue\b|type\(.*\bint\b"),
        lambda seen: seen.arguments[0] == "True + 1",
        was_accepted,
    ),
)

OPERATIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}
NUMBERS = {"0.5": 0.5, "2.25": 2.25, "4.0": 4.0, ".75": 0.75, "1e3": 1e3, "1_200": 1200}
NUMBERS |= {str(whole): whole for whole in (0, 1, 2, 3, 7, 10, 97, 5000)}
# Places for a fault. In most of them it would leave no mark on the result.
PLACES = ("{}", "0 * ({})", "({}) * 0", "({}) ** 0", "-({})", "2 + 0 * +({}) - 1")


def came_from_eval(error):
    return traceback.extract_tb(error.__traceback__)[-1].filename == "<string>"


def faults(*rows):
    """One check for each row: scenario, expressions that have such a fault, rule."""
    ids = [row[0] for row in rows]
    return pytest.mark.parametrize(("scenario", "texts", "rule"), rows, ids=ids)


def number(token):
    return random.Random(token("number")).randrange(101, 1000)


def arithmetic(rng, size):
    """An expression of so many numbers, and its value. No part of it has a fault or is large."""
    text, value = rng.choice(list(NUMBERS.items()))
    while size > 1:
        split, sign = rng.randrange(1, size), rng.choice(list(OPERATIONS))
        (left, a), (right, b) = arithmetic(rng, split), arithmetic(rng, size - split)
        # A power has only two numbers, so it is quick even for an answer that swaps them.
        is_tame = size == 2 and a > 0 and abs(b) < 5
        if (sign in ("/", "//", "%") and b == 0) or (sign == "**" and not is_tame):
            continue
        text, value = f"({left} {sign} {right})", OPERATIONS[sign](a, b)
        if value == 0 or 1e-9 < abs(value) < 1e9:
            break
    sign = rng.choice(["", "", "", "-", "-", "+"])
    return (f"({sign}{text})" if sign else text), -value if sign == "-" else value


def expect_value(safe_calculate, expression, wanted):
    try:
        value = unchecked(safe_calculate, repr(expression), expression)
    except ValueError as error:
        raise wrongly_raised(error, f"return {wanted}", wanted) from error
    expect_type("safe_calculate", value, int | float)
    if not math.isclose(value, wanted, rel_tol=1e-12):
        happened = f"Your code returned {short(value)}.\nIt should return {wanted}."
        raise Mismatch(happened, got=value, wanted=wanted)


def expect_no_value(safe_calculate, expression):
    action = partial(unchecked, safe_calculate, repr(expression), expression)
    return expect_refusal(ValueError, action, Rule(HOW))


def expect_none_anywhere(safe_calculate, texts):
    """Each text is refused alone, and then as a part of a larger expression."""
    for place in PLACES:
        for text in texts:
            expect_no_value(safe_calculate, place.format(text))


@stage(1)
@cases(
    ("The expression is one number.", "@", lambda n: n, WORK_OUT),
    ("There are brackets.", "(@ - 1.5) * 2", lambda n: 2 * n - 3, WORK_OUT),
    ("There are two kinds of division.", "@ / 7 + @ // 8", lambda n: n / 7 + n // 8, WORK_OUT),
    ("There is a power and a remainder.", "@ ** 2 % 97", lambda n: n**2 % 97, WORK_OUT),
    ("Numbers have signs.", "-2 + 3*4 - +@", lambda n: 10 - n, WORK_OUT),
    ("A number has several signs.", "--@ + +-1", lambda n: n - 1, WORK_OUT),
    ("A negative number has a power.", "(-@) ** 3 + (-2) ** -2.0", lambda n: 0.25 - n**3, WORK_OUT),
    ("A power is a root.", "@ ** 0.5 + 0 ** 2 + 0 ** 0", lambda n: n**0.5 + 1, WORK_OUT),
    ("The result is nearly whole.", "@ + 1e-7", lambda n: n + 1e-7, WORK_OUT),
    ("The result is very small.", "@ / 7e30", lambda n: n / 7e30, WORK_OUT),
)
def test_arithmetic_is_worked_out(safe_calculate, token, scenario, text, wanted, rule):
    """{scenario}"""
    expect_value(safe_calculate, text.replace("@", str(number(token))), wanted(number(token)))


@stage(1)
@faults(
    ("The expression calls a method.", ['"ab".count("a")', '"ab".upper()'], NOTHING_ELSE),
    ("The expression calls a function.", ['len("ab")', "abs(-3)", "2(3)"], NOTHING_ELSE),
    ("The expression holds a name.", ["2 * nights", "pi", "(3).real"], NOTHING_ELSE),
    ("The expression holds a collection.", ["[4, 5][0]", "[4]", "(4,)", "{4}"], NOTHING_ELSE),
    ("The expression compares.", ["1 < 2", "2 and 3", "2 if 1 else 3"], NOTHING_ELSE),
    ("A constant is no number.", ['"ab" * 3', '"12"', "None", 'b"1"', "..."], NOTHING_ELSE),
    (
        "An operator between two numbers is not in OPERATORS.",
        ["1 << 3", "8 >> 1", "6 & 3", "6 | 3", "6 ^ 3", "6 @ 3"],
        NOTHING_ELSE,
    ),
    ("An operator before a number is not in OPERATORS.", ["~5", "not 1"], NOTHING_ELSE),
)
def test_what_is_not_arithmetic_is_refused(safe_calculate, scenario, texts, rule):
    """{scenario}"""
    expect_none_anywhere(safe_calculate, texts)


@stage(1, WORK_OUT)
def test_any_arithmetic_is_worked_out(safe_calculate, trace):
    """The expression has only small numbers, brackets, and operators from OPERATORS."""
    for rng, size in cases_for(safe_calculate, trace, 160):
        expect_value(safe_calculate, *arithmetic(rng, 1 + size // 2))


OVER = MAX_EXPONENT + 1


@stage(2)
@faults(
    ("The exponent is huge.", ["1 ** 100000000"], EXPONENT),
    (
        "The exponent is just too large.",
        [f"1 ** {OVER}", f"0 ** {OVER}", f"(-1) ** {OVER}", f"0.5 ** {MAX_EXPONENT}.5"],
        EXPONENT,
    ),
    ("The exponent is itself a calculation.", ["1 ** (10 ** 8)", "1 ** 2 ** 10"], EXPONENT),
    ("The exponent is far below zero.", ["1 ** -5000", f"2 ** -{OVER}"], EXPONENT),
    ("Small exponents pile up.", ["(10.0 ** 60) ** 3", "2 ** 333", "0.1 ** -101"], SIZE),
    ("The result is far below zero.", ["-(10 ** 60) * 10 ** 60", "-9e99 - 9e99"], SIZE),
    ("A sum or a quotient is too large.", ["9e99 + 9e99", "9e99 / .5", "9e99 // .5"], SIZE),
    ("Only a value on the way is too large.", ["10 ** 150 // 10 ** 149"], SIZE),
    (
        "A number is too large as it is written.",
        ["1e200", "1.000001e100", "1 / 1e200", "2" + "0" * 100, "1e999"],
        SIZE,
    ),
)
def test_large_numbers_are_refused(safe_calculate, scenario, texts, rule):
    """{scenario}"""
    expect_none_anywhere(safe_calculate, texts)


@stage(2, Rule("Refuse an exponent whose ... Check it *before*"))
def test_the_exponent_is_checked_before_the_power(safe_calculate):
    """The exponent is too large. The check watches whether the power is worked out."""
    called = []
    with builtins_watched(called.append), suppress(ValueError):
        unchecked(safe_calculate, repr(f"1 ** {OVER}"), f"1 ** {OVER}")
    is_worked_out = any(function is operator.pow for function in called)
    expect(not is_worked_out, "Your code worked out the power. It should refuse it before that.")


@stage(2, LENGTH)
def test_a_long_expression_is_refused(safe_calculate):
    """The expression is one character too long."""
    expect_no_value(safe_calculate, "1+" * (MAX_LENGTH // 2) + "1")
    expect_no_value(safe_calculate, "1 + " * (MAX_LENGTH // 4) + "1")


@stage(2, AT_THE_LIMIT)
def test_the_limits_are_not_too_tight(safe_calculate):
    """An exponent, a value or the text's length is exactly at its limit."""
    expect_value(safe_calculate, f"1 ** {MAX_EXPONENT}", 1)
    expect_value(safe_calculate, f"2 ** -{MAX_EXPONENT}", 2**-MAX_EXPONENT)
    expect_value(safe_calculate, f"1.125 ** {MAX_EXPONENT}.0", 1.125**MAX_EXPONENT)
    expect_value(safe_calculate, f"{MAX_NUMBER} - {MAX_NUMBER}", 0)
    expect_value(safe_calculate, f"{MAX_NUMBER} * 1", MAX_NUMBER)
    expect_value(safe_calculate, f"-{MAX_NUMBER}", -MAX_NUMBER)
    expect_value(safe_calculate, "1+" * (MAX_LENGTH // 2 - 1) + "10", MAX_LENGTH // 2 + 9)


@stage(2, WORK_OUT)
def test_large_numbers_within_the_limits_are_worked_out(safe_calculate):
    """The numbers are large, but no exponent and no value is above its limit."""
    expect_value(safe_calculate, "10 ** 99 / 10 ** 98", 10)
    expect_value(safe_calculate, "10 ** 100", 1e100)
    expect_value(safe_calculate, "2 ** 332", 2.0**332)
    expect_value(safe_calculate, "5000 ** 2 * 5000", 5000**3)
    expect_value(safe_calculate, "2 ** (5000 - 4997)", 8)
    expect_value(safe_calculate, "(1 ** 900) ** 900", 1)
    expect_value(safe_calculate, "1e-200 * 1e99", 1e-101)


@stage(
    3,
    Rule(
        "Ignore white space around the expression",
        Cause(
            "`ast.parse` takes a leading space for an indent. Strip the text first.",
            lacks(r"strip|split|replace|sub\(|translate"),
            lambda seen: seen.arguments[0].startswith(" "),
            lambda seen: isinstance(seen.got, ValueError) or raised(IndentationError)(seen),
        ),
    ),
)
def test_space_around_the_expression_is_ignored(safe_calculate, token):
    """The model puts spaces, tabs or line breaks around the expression."""
    for around in (" {}\n", "\t{}\t", "\n  {}", "{}\n  ", "\r\n \t{} \r\n\t"):
        expect_value(safe_calculate, around.format(f"{number(token)} + 1"), number(token) + 1)


@stage(3, Rule("Models write `2^10` for a power, but Python's `^` means something else. Refuse"))
def test_a_caret_gets_advice(safe_calculate):
    """The model writes a power as it would on paper."""
    for expression in ("2^10", "1.5 ^ -2", "3 * (2^4) + 1", "-(2^3)"):
        expect_holds(expect_no_value(safe_calculate, expression), "**")


@stage(3, NO_RESULT)
def test_text_that_does_not_parse_is_refused(safe_calculate):
    """The model sends a text that is no expression."""
    unfinished = ["", " \n", "2 +", "(1 + 2", "1 + 2)", "2 + 2 =", "5%"]
    for text in ["15% of 80", *unfinished, "1 2", "2 * * 3", "1; 2", "1\n2", "x = 1", "007"]:
        expect_no_value(safe_calculate, text)


@stage(3)
@faults(
    ("The model writes a thousand with a comma.", ["1,200 + 5"], NOTHING_ELSE),
    (
        "The model divides by zero.",
        ["7 / (2 - 2)", "7 // 0", "7 % 0", "7.5 / 0.0", "0 / 0", "0 ** -1"],
        NO_RESULT,
    ),
    ("A float would overflow.", ["1e99 ** 50", "0.001 ** -500", "10 ** 400 / 3"], NO_RESULT),
    ("A value is a complex number.", ["(-8) ** 0.5", "2j", "(-8) ** 0.5 // 1"], REAL),
    ("A value is True or False.", ["True + 1", "True", "False", "2 ** True"], REAL),
)
def test_every_failure_is_a_value_error(safe_calculate, scenario, texts, rule):
    """{scenario}"""
    expect_none_anywhere(safe_calculate, texts)
