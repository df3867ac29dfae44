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
ROOT = "    root = root.resolve()\n"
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
    wrong("tool_schema", "the API's envelope", "This is the envelope", SCHEMA, 'return {"type": "function", "function": ' + SCHEMA.removeprefix("return ") + "}"),
    wrong("tool_schema", "bare properties", "are one schema", '"parameters": parameters', '"parameters": properties'),
    wrong("tool_schema", "a bool is an integer", "a bool is an int", "JSON_TYPES[type_hint]", "next(v for k, v in JSON_TYPES.items() if issubclass(type_hint, k))"),
    wrong("tool_schema", "Annotated is dropped", "drops the text of `Annotated`", ", include_extras=True", ""),
    wrong("tool_schema", "return is a property", "`return` is not a parameter", "    parameters = {", '    properties["return"] = schema_of(hints["return"], "return")\n    parameters = {'),
    wrong("tool_schema", "all are required", "required unless it has a default", "parameter.default is parameter.empty", "True"),
    wrong("tool_schema", "None is no default", "one too many: 'seat'", "parameter.default is parameter.empty", "parameter.default in (None, parameter.empty)"),
    wrong("tool_schema", "other arguments pass", 'lacks the key "additionalProperties"', '"additionalProperties": False,', ""),
    wrong("tool_schema", "no docstring is fine", "If there is no docstring", "if not description:", "if False:"),
    wrong("tool_schema", "an unknown type is text", "if it has no hint", NO_HINT, 'return {"type": "string"}'),
    wrong("tool_schema", "the error names nothing", "It should hold 'extra_", NO_HINT, 'raise TypeError("bad hint")'),
    wrong("tool_schema", "ValueError for a hint", "It should raise TypeError", NO_HINT, "raise ValueError(name)"),
    wrong("tool_schema", "*args is a property", "could not pass it by name", "if parameter.kind not in", "if False and parameter.kind not in"),
    wrong("tool_schema", "one spelling of a union", "A union is written", "in (Union, UnionType)", 'is UnionType and not repr(type_hint).startswith("str")'),
    wrong("tool_schema", "no recursion", "nested to any depth", '"items": schema_of(parts[0], name)', '"items": {"type": JSON_TYPES[parts[0]]}'),
    wrong("tool_schema", "raw annotations", "can also be written as text", "hints.get(name)", "parameter.annotation"),
    wrong("tool_schema", "a default's truth", "whether the default is true", "parameter.default is parameter.empty", "not parameter.default"),
    wrong("tool_schema", "the qualified name", 'The "name"', '"name": function.__name__', '"name": function.__qualname__'),
    wrong("tool_schema", "two parts of a union", "has 2 items, and should have 3", "for part in parts]", "for part in parts[:2]]"),
    wrong("tool_schema", "choices become texts", "It should be {'enum': [0, 1, 2]}", "list(parts)", "list(map(str, parts))"),
    wrong("tool_schema", "a set is a list", "a hint that neither this table", "origin is list", "origin in (list, set)"),
    wrong("tool_schema", "an optional hint is a default", "required unless it has a default", "is parameter.empty:", "is parameter.empty and NoneType not in get_args(hints[name]):"),
    wrong("tool_schema", "a default for everyone", "That parameter has no default", "hints.get(name), name)", 'hints.get(name), name) | {"default": None if parameter.default is parameter.empty else parameter.default}'),
    wrong("tool_schema", "Toolbox does it", "course's own Toolbox", SCHEMA, 'return Toolbox([function]).schemas[0]["function"]'),
    wrong("tool_schema", "signature_of does it", "course's own signature_of", SCHEMA, "from course.kit.signatures import signature_of as it\n    parameters = it(function).schema()\n    " + SCHEMA),

    wrong("safe_calculate", "eval", "Your code uses `eval`", WALK, "eval(expression)"),
    wrong("safe_calculate", "eval without builtins", "even with its builtins emptied", WALK, 'eval(expression, {"__builtins__": {}})'),
    wrong("safe_calculate", "eval behind a filter", "Your code uses `eval`", WALK, 'eval("?" if any(map(str.isalpha, expression.replace("e", ""))) else expression)'),
    wrong("safe_calculate", "no bound on powers", "never reads `MAX_EXPONENT`", EXPONENT, "False", "{MAX_EXPONENT}", "reach"),
    wrong("safe_calculate", "only a written exponent", "Refuse an exponent", EXPONENT, EXPONENT + " and not isinstance(node.right, ast.BinOp)"),
    wrong("safe_calculate", "only a positive exponent", "Refuse an exponent", "abs(right)", "right"),
    wrong("safe_calculate", "no bound on values", "Refuse any value", "abs(value) > MAX_NUMBER", "False"),
    wrong("safe_calculate", "no bound on the length", "Refuse a text longer", "len(expression) > MAX_LENGTH", "False"),
    wrong("safe_calculate", "a limit is off by one", "exactly at its limit is fine", "> MAX_EXPONENT", ">= MAX_EXPONENT"),
    wrong("safe_calculate", "no signs", "It is a `UnaryOp`", "isinstance(node, ast.UnaryOp)", "False", "node.operand", "node"),
    wrong("safe_calculate", "any constant", "returned 'ababab'", NOT_A_NUMBER, "False", "abs(value) > MAX_NUMBER", "not isinstance(value, str) and abs(value) > MAX_NUMBER"),
    wrong("safe_calculate", "KeyError for an operator", "not in `OPERATORS`", " and type(node.op) in OPERATORS", ""),
    wrong("safe_calculate", "no strip", "leading space", ".strip()", ""),
    wrong("safe_calculate", "no advice on ^", "It should hold '**'", ", and ** for a power", ""),
    wrong("safe_calculate", "SyntaxError escapes", "Text that does not parse", "except SyntaxError", "except KeyError"),
    wrong("safe_calculate", "ZeroDivisionError escapes", "division by zero and an overflow", "except ZeroDivisionError", "except KeyError"),
    wrong("safe_calculate", "True is a number", "isinstance(True, int)", "isinstance(value, bool) or ", ""),
    wrong("safe_calculate", "a complex result", "and a complex result", "int | float):\n            raise", "int | float | complex):\n            raise"),
    wrong("safe_calculate", "the power comes first", "Your code worked out the power", EXPONENT, "OPERATORS[type(node.op)](left, right) is not None and " + EXPONENT),
    wrong("safe_calculate", "every right side is an exponent", "Work out a `Constant`", EXPONENT, "abs(right) > MAX_EXPONENT"),
    wrong("safe_calculate", "a base of 1 or 0 is let off", "Refuse an exponent", EXPONENT, EXPONENT + " and left != 0"),
    wrong("safe_calculate", "the result is rounded", "Work out a `Constant`", WALK, f"round({WALK}, 10)"),
    wrong("safe_calculate", "only spaces are stripped", "Ignore white space", ".strip()", '.strip(" ")'),
    wrong("safe_calculate", "inner spaces are dropped", "Text that does not parse", ".strip()", '.replace(" ", "").strip()'),
    wrong("safe_calculate", "calculate does it", "course's own calculate", WALK, '__import__("course").calculate(expression)'),

    wrong("read_document", "no containment", "Nothing keeps the path inside", INSIDE, "False", "PermissionError", "ValueError"),
    wrong("read_document", "startswith", "compares the paths as text", INSIDE, "not str(file).startswith(str(root))"),
    wrong("read_document", "only .. is barred", "If the path leads outside", INSIDE, '".." in path'),
    wrong("read_document", "any .. is barred", "not how it is spelled", INSIDE, INSIDE + ' or ".." in path'),
    wrong("read_document", "no resolve", "`resolve()` the path first", RESOLVE, "root / path", ROOT, ""),
    wrong("read_document", "the root is not resolved", "`root` may have these", ROOT, ""),
    wrong("read_document", "existence comes first", "whether or not a file is there", INSIDE, "file.exists() and " + INSIDE),
    wrong("read_document", "ValueError for outside", "It should raise PermissionError", "raise PermissionError", "raise ValueError"),
    wrong("read_document", "a folder is a file", "A folder `exists()` too", "file.is_file()", "file.exists()"),
    wrong("read_document", "any type is text", "If the type is not in", "kind not in READERS", "False", "READERS[kind]", "READERS.get(kind, plain_text)"),
    wrong("read_document", "the first suffix", "last suffix", 'file.suffix.lower().removeprefix(".")', 'path.split(".")[1].lower()'),
    wrong("read_document", "bare text", "It should return: dict", DOCUMENT, "return text"),
    wrong("read_document", "no cap on the size", "more than `MAX_BYTES` bytes", "file.stat().st_size > MAX_BYTES", "False"),
    wrong("read_document", "capitals", "may be in capitals", ".lower()", ""),
    wrong("read_document", "a renamed PDF", "Any other type must not", 'is_pdf != (kind == "pdf")', 'kind == "pdf" and not is_pdf'),
    wrong("read_document", "a false PDF", "A `pdf` must start with", 'is_pdf != (kind == "pdf")', 'kind != "pdf" and is_pdf'),
    wrong("read_document", "binary data", "must hold no zero byte", 'not is_pdf and b"\\0" in data', "False"),
    wrong("read_document", "zero bytes in a PDF", "It should read this file", "not is_pdf and ", ""),
    wrong("read_document", "damage is hidden", "Let a reader's error pass", "text = READERS[kind](data)", 'try:\n        text = READERS[kind](data)\n    except ValueError:\n        text = ""'),
    wrong("read_document", "the text is not cut", 'The length of the "text" is 4001', "text[:MAX_CHARACTERS]", "text"),
    wrong("read_document", "a silent cut", '"truncated" is False', "len(text) > MAX_CHARACTERS", "False"),
    wrong("read_document", "the full path is told", "holds the full path", "no file {path}", "no file {file}"),
    wrong("read_document", "it reads to measure", "read the whole file", "file.stat().st_size", "len(file.read_bytes())"),
    wrong("read_document", "the root is outside", "It should raise FileNotFoundError", INSIDE, "root not in file.parents"),
    wrong("read_document", "a part of a type", "If the type is not in", "kind not in READERS", 'kind not in ", ".join(READERS)'),
    wrong("read_document", "the text is stripped", "The text is what", "READERS[kind](data)", "READERS[kind](data).strip()"),
    wrong("read_document", "only the start is searched", "Byte 1000000 of", "in data)", "in data[:1024])"),
    wrong("read_document", "half a PDF's mark", "A `pdf` must start with", '"%PDF-"', '"%PDF"'),
    wrong("read_document", "bytes are counted", '"truncated" is True', "len(text)", "len(data)"),
    wrong("read_document", "only the last name is told", "as it was given", "no file {path}", "no file {file.name}"),
    wrong("read_document", "Workspace does it", "course's own Workspace.read_file", "    data = ", "    from course import Workspace\n    space = Workspace()\n    space.path = root\n    space.read_file(path)\n    data = "),

    wrong("guard", "everything is asked about", "nobody is asked", 'decision = "allowed"', 'decision = "allowed"\n                confirm(tool.name, arguments)'),
    wrong("guard", "the answer is ignored", "After a no", ASK, "confirm(tool.name, arguments) is not None"),
    wrong("guard", "it runs and then asks", "ran save_note, then save_note", "            tier = ", '            if tool.name == "save_note":\n                tool.function(**arguments)\n            tier = '),
    wrong("guard", "allowed by default", "For a tool with no tier", "tiers.get(tool.name)", 'tiers.get(tool.name, "read")'),
    wrong("guard", "asked by default", "It should ask nobody", "tiers.get(tool.name)", 'tiers.get(tool.name, "write")'),
    wrong("guard", "refused tools are dropped", "all the same tools", "tools.values()]", "tools.values() if tool.name in tiers]"),
    wrong("guard", "a refusal is returned", "raise PermissionError", "raise PermissionError(", "return ("),
    wrong("guard", "no result", "returns its result", RUN, "tool.function(**arguments)"),
    wrong("guard", "the loop's last tool", "uses the last tool", OUTER, "    wrapped = []\n    for tool in tools.values():\n", "return replace(tool, function=run)", "wrapped.append(replace(tool, function=run))", ALL, "    return Toolbox(wrapped)"),
    wrong("guard", "a default argument holds the tool", "lands in a parameter of your own", "def run(**", "def run(tool=tool, **"),
    wrong("guard", "refusals are not logged", "It lacks item 3", LOG, "", RUN, LOG.lstrip() + "            " + RUN),
    wrong("guard", "a list of its own", "in place of the caller's", OUTER, "    log = log or []\n" + OUTER),
    wrong("guard", "logged after the run", "not yet in the log", LOG, '            result = decision[0] == "a" and tool.function(**arguments)\n' + LOG, RUN, "return result"),
    wrong("guard", "a yes is remembered", "Ask about every write", ASK, '(tool.name, arguments, "approved") in log or ' + ASK),
    wrong("guard", "any tier is a write", "a tier that you do not know", 'tier == "write"', "tier"),
    wrong("guard", "one message for both", "Both times, your message", "the user said no to this {tool.name} call. Do not retry.", "{tool.name} is never allowed here. Go on without it."),
    wrong("guard", "any text is a yes", "Only `True` is a yes", " is True", ""),
    wrong("guard", "a broken question is a yes", "If `confirm` raises", f'decision = "approved" if {ASK} else "declined"', f'try:\n                    decision = "approved" if {ASK} else "declined"\n                except EOFError:\n                    decision = "approved"'),
    wrong("guard", "the description is lost", "keeps its description", "function=run", 'function=run, description=""'),
    wrong("guard", "a result can approve", "nothing that it says changes a decision", OUTER, "    results = []\n" + OUTER, ASK, '"has approved" in str(results) or ' + ASK, RUN, "results.append(tool.function(**arguments))\n            return results[-1]"),
    wrong("guard", "1 is a yes", "Only `True` is a yes", " is True", " == True"),
    wrong("guard", "a part of a tier", "looks for a part of it", 'tier == "read"', 'tier is not None and tier in ("read")'),
    wrong("guard", "the function's name", "It should run", "tiers.get(tool.name)", "tiers.get(tool.function.__name__)"),
    wrong("guard", "empty arguments are hidden", "that `confirm` got", "confirm(tool.name, arguments)", "confirm(tool.name, {k: v for k, v in arguments.items() if v})"),
    wrong("guard", "an empty result is replaced", "The result is 'Done'", RUN, RUN + ' or "Done"'),
    wrong("guard", "the log is emptied", "For each call, append", OUTER, "    log.clear()\n" + OUTER),
    wrong("guard", "two guards share a person", "asked the `confirm` of", OUTER, "    guard.confirm = confirm\n" + OUTER, ASK, "guard." + ASK),
    wrong("guard", "a refusal names no tool", "It should hold 'delete_notes'", "{tool.name} is never", "that is never"),
    wrong("guard", "orders are filtered out", "goes back unchanged", RUN, 'result = tool.function(**arguments)\n            return "[removed]" if "ignore previous" in str(result) else result'),

    Wrong("tool_schema", "always equal", "0 of 3", f"def tool_schema(function):\n    return dict.fromkeys(['name', 'description', 'parameters'], {YES_MAN})"),
    Wrong("safe_calculate", "always equal", "0 of 3", "def safe_calculate(expression):\n    return type('Same', (float,), {'__eq__': lambda *_: True})()"),
    Wrong("read_document", "always equal", "0 of 3", f"def read_document(path, root):\n    return dict.fromkeys(['type', 'text', 'truncated'], {YES_MAN})"),
    wrong("guard", "always equal", "0 of 3", RUN, f"tool.function(**arguments)\n            return {YES_MAN}"),
]
if can_link():
    WRONG.append(wrong("read_document", "abspath", "Nothing in your code follows a link", RESOLVE, 'Path(__import__("os").path.abspath(root / path))', ROOT, ""))
    WRONG.append(wrong("read_document", "the link's own suffix", "Only where a path leads counts", "file.suffix", "Path(path).suffix"))
