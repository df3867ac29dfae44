import copy
import os
import pathlib
from collections import deque


def tool_schema(function):
    if not (function.__doc__ or "").strip():
        raise TypeError("Undocumented function: please write a doc string for it.")
    hints = get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters
    properties = {name: {} for name in parameters}
    todo = deque()
    for name, p in parameters.items():
        if p.kind.name not in {"POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY"}:
            raise TypeError(f"<{p}> is {p.kind.description}")
        todo.append((name, hints.get(name, p.empty), properties[name]))
        if p.default is not p.empty:
            with_json = type(p.default) in JSON_TYPES
            properties[name].update({"default": p.default} if with_json else {})
    while todo:
        name, hint_, slot = todo.popleft()
        origin, parts = get_origin(hint_), get_args(hint_)
        if origin is Annotated and isinstance(parts[-1], str):
            slot.setdefault("description", parts[-1])
            todo.append((name, parts[0], slot))
        elif origin is list and len(parts) == 1:
            slot.update(items={}, type="array")
            todo.append((name, parts[0], slot["items"]))
        elif origin is Literal:
            slot["enum"] = [*parts]
        elif origin is Union or origin is UnionType:
            slot["anyOf"] = [{} for _ in parts]
            todo.extend((name, part, sub) for part, sub in zip(parts, slot["anyOf"]))
        elif any(hint_ is plain for plain in JSON_TYPES):
            slot["type"] = JSON_TYPES[hint_]
        else:
            raise TypeError(f"No schema for <{name}>.")
    return dict(
        parameters=dict(
            additionalProperties=False,
            required=sorted(n for n, p in parameters.items() if p.default is p.empty),
            properties=properties,
            type="object",
        ),
        description=function.__doc__,
        name=function.__name__,
    )


class Refusal(ValueError):
    pass


class Calculator(ast.NodeVisitor):
    def generic_visit(self, node):
        raise Refusal(f"{type(node).__name__} is no arithmetic.")

    def visit(self, node):
        match super().visit(node):
            case bool():
                raise Refusal("No truth values.")
            case int(value) | float(value) if -MAX_NUMBER <= value <= MAX_NUMBER:
                return value
        raise Refusal("Stay with real numbers up to 1e100.")

    def apply(self, op, *nodes):
        if type(op) not in OPERATORS:
            self.generic_visit(op)
        values = [*map(self.visit, nodes)]
        if type(op) is ast.Pow and not -MAX_EXPONENT <= values[1] <= MAX_EXPONENT:
            raise Refusal("That power is too much.")
        return OPERATORS[type(op)](*values)

    def visit_Expression(self, node):
        return self.visit(node.body)

    def visit_Constant(self, node):
        return node.value

    def visit_UnaryOp(self, node):
        return self.apply(node.op, node.operand)

    def visit_BinOp(self, node):
        return self.apply(node.op, node.left, node.right)


def safe_calculate(expression: Annotated[str, "For example (3 + 4) * 2"]) -> int | float:
    """Work out arithmetic with numbers, round brackets and + - * / // % **."""
    text = expression.strip()
    print("calculating", text[:20])
    if text[MAX_LENGTH:]:
        raise Refusal("Shorter, please.")
    if "^" in text:
        raise Refusal("Write a**b.")
    try:
        return Calculator().visit(compile(text, "<sum>", "eval", ast.PyCF_ONLY_AST))
    except (SyntaxError, ArithmeticError) as error:
        raise Refusal(type(error).__name__) from error


def read_document(path, root):
    base = os.path.realpath(root)
    real = os.path.realpath(os.path.join(base, path))
    if os.path.commonpath([base, real]) != base:
        raise PermissionError(13, "Out of bounds")
    if not pathlib.Path(real).is_file():
        raise FileNotFoundError(2, "No such document", path)
    kind = os.path.splitext(real)[1].casefold().removeprefix(".")
    try:
        reader = READERS[kind]
    except KeyError:
        raise ValueError("Unknown format.") from None
    with pathlib.Path(real).open("rb") as stream:
        if os.fstat(stream.fileno()).st_size > MAX_BYTES:
            raise ValueError("Too big.")
        data = stream.read()
    match kind, data[:5] == b"%PDF-", 0 in data:
        case ("pdf", True, _):
            pass
        case ("pdf", False, _) | (_, True, _) | (_, _, True):
            raise ValueError("The content belies the name.")
    text = io.StringIO(reader(data), newline="")
    return dict(text=text.read(MAX_CHARACTERS), truncated=bool(text.read(1)), type=kind)


class Gate:
    WHY = {"declined": "Your human vetoed `{}`.", "refused": "`{}` is off limits."}

    def __init__(self, tool, tiers, confirm, log):
        self.tool, self.tiers, self.confirm, self.log = tool, tiers, confirm, log

    def decide(self, arguments):
        match self.tiers.get(self.tool.name):
            case "read":
                return "allowed"
            case "write":
                try:
                    answer = self.confirm(self.tool.name, copy.deepcopy(arguments))
                except Exception as error:
                    print("could not ask:", error)
                    answer = False
                return "approved" if answer is True else "declined"
        return "refused"

    def __call__(self, /, **arguments):
        decision = self.decide(arguments)
        self.log += [(self.tool.name, copy.deepcopy(arguments), decision)]
        if decision in self.WHY:
            raise PermissionError(self.WHY[decision].format(self.tool.name))
        return self.tool(**arguments)


def guard(tools, tiers, *, confirm, log):
    frozen = dict(tiers)
    return Toolbox(
        [
            Tool(name, t.description, copy.deepcopy(t.parameters), Gate(t, frozen, confirm, log))
            for name, t in tools.items()
        ]
    )
