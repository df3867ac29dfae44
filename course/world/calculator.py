"""Arithmetic for a model, without `eval`."""

import ast
import math
import operator
import warnings
from collections.abc import Callable
from typing import Annotated

MAX_LENGTH = 500
MAX_EXPONENT = 1000
MAX_SIZE = 1e300

_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def calculate(expression: Annotated[str, "Numbers and operators only, no words"]) -> float:
    """Work out an arithmetic expression with + - * / // % ** and round brackets."""
    if len(expression) > MAX_LENGTH:
        raise ValueError(f"the expression is longer than {MAX_LENGTH} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(" ".join(expression.split()), mode="eval")
        value = _evaluate(tree.body)
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(f"{expression!r} is not an arithmetic expression") from None
    except ZeroDivisionError:
        raise ValueError("division by zero") from None
    except OverflowError:
        raise ValueError("the result is too large") from None
    if isinstance(value, int):
        return value
    # Twelve digits hide the noise of binary fractions: 0.1 + 0.2 gives 0.3.
    value = float(f"{value:.12g}")
    return int(value) if value.is_integer() and abs(value) < 1e12 else value


def _evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            value: float = number
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            value = _OPERATORS[type(op)](_evaluate(operand))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            first, second = _evaluate(left), _evaluate(right)
            if isinstance(op, ast.Pow) and abs(second) > MAX_EXPONENT:
                raise ValueError(f"an exponent may be at most {MAX_EXPONENT}")
            value = _OPERATORS[type(op)](first, second)
        case _:
            raise ValueError("only numbers, + - * / // % ** and round brackets are allowed")
    if isinstance(value, complex):
        raise ValueError("the result is not a real number")
    if abs(value) > MAX_SIZE or math.isnan(value):
        raise OverflowError
    return value
