"""Which values a statement may change in place, as far as its text can tell."""

import ast
from collections.abc import Iterator

from autograder.notebooks.program import DECLARATIONS

# Stands for `os.environ` among the names, since no notebook defines that.
ENVIRONMENT = "<environment>"
# A statement that only calls one of these changes nothing.
_SHOWING = {"print", "pprint", "display", "help", "len", "type", "show_json"}


def changed_by(statement: ast.stmt) -> set[str]:
    """As in `table["a"]["b"] = 1`, `rows.clear()` or `shuffle(rows)`."""
    names = set[str]()
    for node in [] if isinstance(statement, DECLARATIONS) else ast.walk(statement):
        match node:
            case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
                names.update(_roots(node))
            case ast.Expr(ast.Call(ast.Name("load_dotenv") | ast.Attribute(attr="load_dotenv"))):
                names.add(ENVIRONMENT)
            case ast.Expr(ast.Call(called, given, named)) if not only_shows(node):
                held = [called.value] if isinstance(called, ast.Attribute) else []
                names.update(*map(_roots, [*held, *given, *(one.value for one in named)]))
    return names


def only_shows(statement: ast.stmt) -> bool:
    """Whether it is a `print(...)` or the like."""
    match statement:
        case ast.Expr(ast.Call(ast.Name(name))):
            return name in _SHOWING
    return False


def second_names(statement: ast.stmt) -> Iterator[tuple[str, set[str]]]:
    """Each name that it gives to a part of other values, with the names of those."""
    for node in [] if isinstance(statement, DECLARATIONS) else ast.walk(statement):
        match node:
            case ast.Assign([target], value) | ast.For(target, value):
                for one in ast.walk(target):
                    if isinstance(one, ast.Name) and isinstance(one.ctx, ast.Store):
                        yield one.id, set(_roots(value))


def reads_the_environment(statement: ast.stmt) -> bool:
    """Whether it names `environ` or `getenv` anywhere."""
    words = (getattr(one, "attr", None) or getattr(one, "id", None) for one in ast.walk(statement))
    return not {"environ", "getenv"}.isdisjoint(words)


def _roots(node: ast.expr) -> Iterator[str]:
    """The names whose values, or parts of them, an expression may stand for."""
    match node:
        case ast.Name("environ") | ast.Attribute(attr="environ"):
            yield ENVIRONMENT
        case ast.Name(name):
            yield name
        case ast.Subscript(inner) | ast.Attribute(inner) | ast.Starred(inner):
            yield from _roots(inner)
        case ast.Call(ast.Attribute(inner, "get" | "setdefault" | "values" | "items")):
            yield from _roots(inner)
        case ast.Tuple(items) | ast.List(items):
            for item in items:
                yield from _roots(item)
