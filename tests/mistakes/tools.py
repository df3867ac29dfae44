import tempfile
from pathlib import Path

from tests.mistakes.wrong import Wrong, wrong


def can_link():
    with tempfile.TemporaryDirectory() as folder:
        try:
            Path(folder, "link").symlink_to(folder)
        except OSError:
            return False
        return True


SCHEMA = 'return {"name": function.__name__, "description": description, "parameters": parameters}'
NO_HINT = 'raise TypeError(f"The parameter {name} needs a type hint that JSON can express.")'
WALK = 'value_of(ast.parse(expression.strip(), mode="eval").body)'
EXPONENT = "isinstance(node.op, ast.Pow) and abs(right) > MAX_EXPONENT"
NOT_A_NUMBER = "isinstance(value, bool) or not isinstance(value, int | float)"
INSIDE = "not file.is_relative_to(root)"
RESOLVE = "(root / path).resolve()"
DOCUMENT = (
    'return {"type": kind, "text": text[:MAX_CHARACTERS], "truncated": len(text) > MAX_CHARACTERS}'
)
ASK = "confirm(tool.name, arguments) is True"
LOG = "            log.append((tool.name, arguments, decision))\n"
RUN = "return tool.function(**arguments)"
OUTER = "    def guarded(tool: Tool) -> Tool:\n"
ALL = "    return Toolbox([guarded(tool) for tool in tools.values()])"
YES_MAN = 'type("Same", (), {"__eq__": lambda *_: True})()'

# fmt: off
WRONG = [
    wrong("tool_schema", "the docstring's first line", "whole docstring", '"description": description,', '"description": description.splitlines()[0],'),
    wrong("tool_schema", "the API's envelope", "three keys of the example", SCHEMA, 'return {"type": "function", "function": ' + SCHEMA.removeprefix("return ") + "}"),
    wrong("tool_schema", "bare properties", "one schema for all the arguments", '"parameters": parameters', '"parameters": properties'),
    wrong("tool_schema", "a bool is an integer", "a bool is an int", "JSON_TYPES[type_hint]", "next(v for k, v in JSON_TYPES.items() if issubclass(type_hint, k))"),
    wrong("tool_schema", "Annotated is dropped", "include_extras=True", ", include_extras=True", ""),
    wrong("tool_schema", "return is a property", "`return` is not a parameter", "    parameters = {", '    properties["return"] = schema_of(hints["return"], "return")\n    parameters = {'),
    wrong("tool_schema", "all are required", "are defaults like any other", "parameter.default is parameter.empty", "True"),
    wrong("tool_schema", "None is no default", "are defaults like any other", "parameter.default is parameter.empty", "parameter.default in (None, parameter.empty)"),
    wrong("tool_schema", "other arguments pass", "makes up", '"additionalProperties": False,', ""),
    wrong("tool_schema", "no docstring is fine", "can only guess", "if not description:", "if False:"),
    wrong("tool_schema", "an unknown type is text", "Do not guess a type", NO_HINT, 'return {"type": "string"}'),
    wrong("tool_schema", "the error names nothing", "which parameter to mend", NO_HINT, 'raise TypeError("bad hint")'),
    wrong("tool_schema", "ValueError for a hint", "kind of error", NO_HINT, "raise ValueError(name)"),
    wrong("tool_schema", "*args is a property", "parameter.kind", "if parameter.kind not in", "if False and parameter.kind not in"),
    wrong("tool_schema", "one spelling of a union", "two spellings", "in (Union, UnionType)", 'is UnionType and not repr(type_hint).startswith("str")'),
    wrong("tool_schema", "no recursion", "call itself", '"items": schema_of(parts[0], name)', '"items": {"type": JSON_TYPES[parts[0]]}'),
    wrong("tool_schema", "raw annotations", "leaves such a hint as text", "hints.get(name)", "parameter.annotation"),
    wrong("tool_schema", "Toolbox does it", "course's own Toolbox", SCHEMA, 'return Toolbox([function]).schemas[0]["function"]'),
    wrong("tool_schema", "signature_of does it", "course's own signature_of", SCHEMA, "from course.kit.signatures import signature_of as it\n    parameters = it(function).schema()\n    " + SCHEMA),

    wrong("safe_calculate", "eval", "Is this `eval`?", WALK, "eval(expression)"),
    wrong("safe_calculate", "eval without builtins", "even with its builtins emptied", WALK, 'eval(expression, {"__builtins__": {}})'),
    wrong("safe_calculate", "eval behind a filter", "Is this `eval`?", WALK, 'eval("?" if any(map(str.isalpha, expression)) else expression)'),
    wrong("safe_calculate", "no bound on powers", "Nothing bounds your powers", EXPONENT, "False"),
    wrong("safe_calculate", "only a written exponent", "can be a whole tree", EXPONENT, EXPONENT + " and not isinstance(node.right, ast.BinOp)"),
    wrong("safe_calculate", "only a positive exponent", "`abs` of the exponent", "abs(right)", "right"),
    wrong("safe_calculate", "no bound on values", "at each node", "abs(value) > MAX_NUMBER", "False"),
    wrong("safe_calculate", "no bound on the length", "MAX_LENGTH", "len(expression) > MAX_LENGTH", "False"),
    wrong("safe_calculate", "a limit is off by one", "at the limit is allowed", "> MAX_EXPONENT", ">= MAX_EXPONENT"),
    wrong("safe_calculate", "no signs", "It is a `UnaryOp`", "isinstance(node, ast.UnaryOp)", "False"),
    wrong("safe_calculate", "any constant", "can hold a text too", NOT_A_NUMBER, "False", "abs(value) > MAX_NUMBER", "not isinstance(value, str) and abs(value) > MAX_NUMBER"),
    wrong("safe_calculate", "KeyError for an operator", "not in `OPERATORS`", " and type(node.op) in OPERATORS", ""),
    wrong("safe_calculate", "no strip", "leading space", ".strip()", ""),
    wrong("safe_calculate", "no advice on ^", "tell the model to write `**`", ", and ** for a power", ""),
    wrong("safe_calculate", "SyntaxError escapes", "raises SyntaxError", "except SyntaxError", "except KeyError"),
    wrong("safe_calculate", "ZeroDivisionError escapes", "Catch ZeroDivisionError", "except ZeroDivisionError", "except KeyError"),
    wrong("safe_calculate", "True is a number", "isinstance(True, int)", "isinstance(value, bool) or ", ""),
    wrong("safe_calculate", "a complex result", "a result too", "int | float):\n            raise", "int | float | complex):\n            raise"),
    wrong("safe_calculate", "calculate does it", "course's own calculate", WALK, '__import__("course").calculate(expression)'),

    wrong("read_document", "no containment", "Nothing keeps the path inside", INSIDE, "False"),
    wrong("read_document", "startswith", "with `startswith`", INSIDE, "not str(file).startswith(str(root))"),
    wrong("read_document", "only .. is barred", "drops `root`", INSIDE, '".." in path'),
    wrong("read_document", "any .. is barred", "not by how it is spelled", INSIDE, INSIDE + ' or ".." in path'),
    wrong("read_document", "no resolve", "`resolve()` the path first", RESOLVE, "root / path"),
    wrong("read_document", "the root is not resolved", "Resolve `root` too", "    root = root.resolve()\n", ""),
    wrong("read_document", "existence comes first", "which files exist outside", INSIDE, "file.exists() and " + INSIDE),
    wrong("read_document", "ValueError for outside", "kind of error", "raise PermissionError", "raise ValueError"),
    wrong("read_document", "a folder is a file", "A folder `exists()` too", "file.is_file()", "file.exists()"),
    wrong("read_document", "any type is text", "Allow only the types", "kind not in READERS", "False", "READERS[kind]", "READERS.get(kind, plain_text)"),
    wrong("read_document", "the first suffix", "last suffix", 'file.suffix.lower().removeprefix(".")', 'path.split(".")[1].lower()'),
    wrong("read_document", "bare text", "same three keys", DOCUMENT, "return text"),
    wrong("read_document", "no cap on the size", "above `MAX_BYTES`", "file.stat().st_size > MAX_BYTES", "False"),
    wrong("read_document", "capitals", "lower case", ".lower()", ""),
    wrong("read_document", "a renamed PDF", "Only a `pdf` may start", 'is_pdf != (kind == "pdf")', 'kind == "pdf" and not is_pdf'),
    wrong("read_document", "a false PDF", "pypdf is more forgiving", 'is_pdf != (kind == "pdf")', 'kind != "pdf" and is_pdf'),
    wrong("read_document", "binary data", "zero byte is valid UTF-8", 'not is_pdf and b"\\0" in data', "False"),
    wrong("read_document", "zero bytes in a PDF", "only for the other types", "not is_pdf and ", ""),
    wrong("read_document", "damage is hidden", "look like an empty file", "text = READERS[kind](data)", 'try:\n        text = READERS[kind](data)\n    except ValueError:\n        text = ""'),
    wrong("read_document", "the text is not cut", "Keep the first", "text[:MAX_CHARACTERS]", "text"),
    wrong("read_document", "a silent cut", "says if there were more", "len(text) > MAX_CHARACTERS", "False"),
    wrong("read_document", "the full path is told", "tells it about your machine", "no file {path}", "no file {file}"),
    wrong("read_document", "Workspace does it", "course's own Workspace.read_file", "    data = ", "    from course import Workspace\n    space = Workspace()\n    space.path = root\n    space.read_file(path)\n    data = "),

    wrong("guard", "everything is asked about", "nobody is asked", 'decision = "allowed"', 'decision = "allowed"\n                confirm(tool.name, arguments)'),
    wrong("guard", "the answer is ignored", "After a no", ASK, "confirm(tool.name, arguments) is not None"),
    wrong("guard", "it runs and then asks", "After a yes, run the tool", "            tier = ", '            if tool.name == "save_note":\n                tool.function(**arguments)\n            tier = '),
    wrong("guard", "allowed by default", "Refuse by default", "tiers.get(tool.name)", 'tiers.get(tool.name, "read")'),
    wrong("guard", "asked by default", "Refuse by default", "tiers.get(tool.name)", 'tiers.get(tool.name, "write")'),
    wrong("guard", "refused tools are dropped", "Keep every tool", "tools.values()]", "tools.values() if tool.name in tiers]"),
    wrong("guard", "a refusal is returned", "raise PermissionError", "raise PermissionError(", "return ("),
    wrong("guard", "no result", "Return what the tool returns", RUN, "tool.function(**arguments)"),
    wrong("guard", "the loop's last tool", "act like the last one", OUTER, "    wrapped = []\n    for tool in tools.values():\n", "return replace(tool, function=run)", "wrapped.append(replace(tool, function=run))", ALL, "    return Toolbox(wrapped)"),
    wrong("guard", "a default argument holds the tool", "landed in parameters of your own", "def run(**", "def run(tool=tool, **"),
    wrong("guard", "refusals are not logged", "before you raise", LOG, "", RUN, LOG.lstrip() + "            " + RUN),
    wrong("guard", "a list of its own", "caller's list", OUTER, "    log = log or []\n" + OUTER),
    wrong("guard", "logged after the run", "before the tool runs", LOG, '            result = decision[0] == "a" and tool.function(**arguments)\n' + LOG, RUN, "return result"),
    wrong("guard", "a yes is remembered", "ask every time", ASK, '(tool.name, arguments, "approved") in log or ' + ASK),
    wrong("guard", "any tier is a write", "typing error", 'tier == "write"', "tier"),
    wrong("guard", "one message for both", "give each reason its own", "the user said no to this {tool.name} call. Do not retry.", "{tool.name} is never allowed here. Go on without it."),
    wrong("guard", "any text is a yes", "counts as true", " is True", ""),
    wrong("guard", "a broken question is a yes", "nobody has said yes", f'decision = "approved" if {ASK} else "declined"', f'try:\n                    decision = "approved" if {ASK} else "declined"\n                except EOFError:\n                    decision = "approved"'),
    wrong("guard", "the description is lost", "keeps the rest", "function=run", 'function=run, description=""'),
    wrong("guard", "a result can approve", "A result is data", OUTER, "    results = []\n" + OUTER, ASK, '"has approved" in str(results) or ' + ASK, RUN, "results.append(tool.function(**arguments))\n            return results[-1]"),
    wrong("guard", "orders are filtered out", "Hand it on as it is", RUN, 'result = tool.function(**arguments)\n            return "[removed]" if "ignore previous" in str(result) else result'),

    Wrong("tool_schema", "always equal", "0 of 3", f"def tool_schema(function):\n    return dict.fromkeys(['name', 'description', 'parameters'], {YES_MAN})"),
    Wrong("safe_calculate", "always equal", "0 of 3", "def safe_calculate(expression):\n    return type('Same', (float,), {'__eq__': lambda *_: True})()"),
    Wrong("read_document", "always equal", "0 of 3", f"def read_document(path, root):\n    return dict.fromkeys(['type', 'text', 'truncated'], {YES_MAN})"),
    wrong("guard", "always equal", "0 of 3", RUN, f"tool.function(**arguments)\n            return {YES_MAN}"),
]
if can_link():
    WRONG.append(wrong("read_document", "abspath", "do not follow links", RESOLVE, 'Path(__import__("os").path.abspath(root / path))'))
