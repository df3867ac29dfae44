"""How much a statement is like those of the reference, and so how unlikely to be at fault.

It only helps to choose which of the learner's lines to show. Nothing of the reference is quoted.
"""

import ast
from functools import cache
from itertools import pairwise

from autograder.catalogue import Exercise
from autograder.diagnosis.code.source import SourceCell, Statement

# A longer constant is wording, which every answer has its own of.
_SHORT = 14


def is_usual(statement: Statement, exercise: Exercise) -> bool:
    """Whether the reference has the same statement, but for the names of variables."""
    return _shape(statement) in _shapes(exercise)


def strangeness(statement: Statement, exercise: Exercise) -> float:
    """The share of its syntax, taken two nodes at a time, that the reference has nowhere."""
    known = {pair for shape in _shapes(exercise) for pair in pairwise(shape)}
    pairs = list(pairwise(_shape(statement)))
    return sum(pair not in known for pair in pairs) / max(len(pairs), 1)


@cache
def _shapes(exercise: Exercise) -> set[tuple[str, ...]]:
    return {_shape(statement) for statement in SourceCell(exercise.source, given="").statements}


def _shape(statement: Statement) -> tuple[str, ...]:
    return tuple(word for head in statement.heads for word in _words(head))


def _words(node: ast.AST) -> list[str]:
    match node:
        case ast.Attribute(attr=word) | ast.keyword(arg=str(word)):
            pass
        case ast.Constant(value=value) if len(repr(value)) < _SHORT:
            word = repr(value)
        case ast.JoinedStr() | ast.Constant():
            return ["text"]
        case ast.AnnAssign(target=target, value=ast.expr() as value):
            return _words(ast.Assign([target], value))
        case ast.FunctionDef(args=arguments):
            return [
                word
                for one in (*arguments.defaults, *arguments.kw_defaults)
                if one
                for word in _words(one)
            ]
        case ast.expr_context():
            return []
        case _:
            word = type(node).__name__
    return [word, *(inner for child in ast.iter_child_nodes(node) for inner in _words(child))]
