import math
import random

from autograder.checking.expect import (
    Mismatch,
    expect,
    expect_type,
    shown,
    stage,
)
from autograder.stages.ch07_tools.shared import expect_refusal, unchecked
from autograder.stages.scenes import cases
from solutions.tools import MAX_EXPONENT, MAX_LENGTH, MAX_NUMBER


def number(token):
    return random.Random(token("number")).randrange(101, 1000)


def expect_value(safe_calculate, expression, wanted):
    try:
        value = unchecked(safe_calculate, repr(expression), expression)
    except ValueError as error:
        raise Mismatch(
            f"Your code raised ValueError: {error}\nIt should return {wanted}."
        ) from None
    expect_type("safe_calculate", value, int | float)
    expect(math.isclose(value, wanted), f"Your code returned {shown(value)}, and not {wanted}.")


def expect_no_value(safe_calculate, expression):
    given = repr(expression)
    return expect_refusal(ValueError, lambda: unchecked(safe_calculate, given, expression))


BINARY = "For a `BinOp`, work out `left` and `right`, and apply `OPERATORS[type(node.op)]`."


@stage(1)
@cases(
    ("The expression is one number.", "@", lambda n: n, "A `Constant` has its `value`."),
    ("There are brackets.", "(@ - 1.5) * 2", lambda n: 2 * n - 3, BINARY),
    ("There are two kinds of division.", "@ / 8 + @ // 8", lambda n: n / 8 + n // 8, BINARY),
    ("There is a power and a remainder.", "@ ** 2 % 97", lambda n: n**2 % 97, BINARY),
    (
        "Numbers have signs.",
        "-2 + 3*4 - +@",
        lambda n: 10 - n,
        "`-2` is not a `Constant`. It is a `UnaryOp`, whose `operand` is 2.",
    ),
)
def test_arithmetic_is_worked_out(safe_calculate, token, scenario, text, wanted, rule):
    """{scenario}"""
    expect_value(safe_calculate, text.replace("@", str(number(token))), wanted(number(token)))


EVAL = (
    "Is this `eval`? It runs any Python, even with its builtins emptied. Walk the tree yourself, "
    "and raise ValueError for every node but the three kinds that you know."
)
CONSTANT = "A `Constant` can hold a text too. Accept only a value that is an int or a float."
UNKNOWN = "Raise ValueError for an operator that is not in `OPERATORS`."


@stage(1)
@cases(
    ("The expression calls a method.", '"ab".count("a")', ValueError, EVAL),
    ("The expression calls a function.", 'len("ab")', ValueError, EVAL),
    ("The expression makes a text.", '"ab".upper()', ValueError, EVAL),
    ("The expression has only digits and signs, but is a list.", "[4, 5][0]", ValueError, EVAL),
    ("The expression holds a name.", "2 * nights", ValueError, EVAL),
    ("The expression repeats a text.", '"ab" * 3', ValueError, CONSTANT),
    ("The expression shifts bits.", "1 << 3", ValueError, UNKNOWN),
    ("The expression flips bits.", "~5", ValueError, UNKNOWN),
)
def test_what_is_not_arithmetic_is_refused(safe_calculate, scenario, text, wanted, rule):
    """{scenario}"""
    expect_no_value(safe_calculate, text)


POWER = (
    "Nothing bounds your powers. This one is quick, but `9 ** 9 ** 9` would freeze the kernel. "
    "Compare the exponent with `MAX_EXPONENT` before you raise anything to it."
)
EVERY_VALUE = "Compare `abs` of every value with `MAX_NUMBER`, at each node of the tree."


@stage(2)
@cases(
    ("The exponent is huge.", "1 ** 100000000", ValueError, POWER),
    (
        "The exponent is huge, and is itself a calculation.",
        "1 ** (10 ** 8)",
        ValueError,
        "An exponent can be a whole tree. Work out its value, and check that.",
    ),
    ("The exponent is far below zero.", "1 ** -5000", ValueError, "Check `abs` of the exponent."),
    ("Small exponents pile up.", "(10.0 ** 60) ** 3", ValueError, EVERY_VALUE),
    ("The result is far below zero.", "-(10 ** 60) * 10 ** 60", ValueError, EVERY_VALUE),
    ("Only a value on the way is too large.", "10 ** 150 // 10 ** 149", ValueError, EVERY_VALUE),
    ("A number is too large as it is written.", "1e200", ValueError, EVERY_VALUE),
)
def test_large_numbers_are_refused(safe_calculate, scenario, text, wanted, rule):
    """{scenario}"""
    expect_no_value(safe_calculate, text)


@stage(2, cause="Compare the text's length with `MAX_LENGTH` before you parse it.")
def test_a_long_expression_is_refused(safe_calculate):
    """The expression is one character too long."""
    expect_no_value(safe_calculate, "1+" * (MAX_LENGTH // 2) + "1")


@stage(2, cause="Refuse only what is above a limit. A value at the limit is allowed.")
def test_the_limits_are_not_too_tight(safe_calculate):
    """The expression comes as near to a limit as it may."""
    expect_value(safe_calculate, f"1 ** {MAX_EXPONENT}", 1)
    expect_value(safe_calculate, "10 ** 99 / 10 ** 98", 10)
    expect_value(safe_calculate, f"{MAX_NUMBER} - {MAX_NUMBER}", 0)
    expect_value(safe_calculate, "1+" * (MAX_LENGTH // 2 - 1) + "10", MAX_LENGTH // 2 + 9)


@stage(3, cause="`ast.parse` takes a leading space for an indent. Strip the text first.")
def test_space_around_the_expression_is_ignored(safe_calculate, token):
    """The model puts a space before the expression, and a line break after it."""
    expect_value(safe_calculate, f" {number(token)} + 1\n", number(token) + 1)


@stage(3, cause="In Python, `^` is not a power. Refuse it, and tell the model to write `**`.")
def test_a_caret_gets_advice(safe_calculate):
    """The model writes a power as it would on paper."""
    message = expect_no_value(safe_calculate, "2^10")
    expect("**" in message, f"Your message is {shown(message)}.\nIt should hold **.")


SYNTAX = "`ast.parse` raises SyntaxError. Catch it, and raise ValueError with advice."
ARITHMETIC = "Catch ZeroDivisionError and OverflowError, and raise ValueError in their place."
REAL = "Check the type of every value, a result too: only `int` and `float` will do."


@stage(3)
@cases(
    ("The model writes words.", "15% of 80", ValueError, SYNTAX),
    ("The model sends an empty text.", "", ValueError, SYNTAX),
    (
        "The model writes a thousand with a comma.",
        "1,200 + 5",
        ValueError,
        "Python reads this as a tuple, and 1,200 is 1.2 in much of the world. Do not guess.",
    ),
    ("The model divides by zero.", "7 / (2 - 2)", ValueError, ARITHMETIC),
    ("A float overflows.", "1e99 ** 50", ValueError, ARITHMETIC),
    ("The result is a complex number.", "(-8) ** 0.5", ValueError, REAL),
    (
        "The model adds True.",
        "True + 1",
        ValueError,
        "`isinstance(True, int)` holds in Python. Test `type(value)` instead.",
    ),
)
def test_every_failure_is_a_value_error(safe_calculate, scenario, text, wanted, rule):
    """{scenario}"""
    expect_no_value(safe_calculate, text)
