"""The primer's parts stand alone, and its reports name the usual slips."""

import re

import pytest

from autograder import grade
from autograder.authoring.assemble import assemble
from autograder.catalogue import all_chapters
from autograder.notebooks.stubs import solved
from tests.mistakes.wrong import wrong
from tests.notebooks import answer, namespace

# Chapters link to these headings.
PARTS = [
    "Keyword arguments",
    "Exceptions",
    "Types",
    "Regular expressions",
    "Closures",
    "Classes",
    "Threads and pools",
    "Recursion",
    "Pipes",
    "Shorthand",
]
CALL, MAP = "function(**arguments)", "list(pool.map(look_up, cities))"
FLUSH, READ = "process.stdin.flush()", "process.stdout.readline()"
MERGE = "{**usual, **changes}"
WRONG = [
    wrong("primer_call_with", "no stars", "Put `**` before", CALL, "function(arguments)"),
    wrong("primer_call_with", "both", "one name twice", CALL, "function(**usual, **changes)"),
    wrong("primer_call_with", "order", "in `changes` wins", MERGE, "changes | usual"),
    wrong("primer_call_with", "update", "caller's dict", MERGE, "usual\n    usual.update(changes)"),
    wrong("primer_complaints", "no str", "the error itself", "str(error)", "error"),
    wrong("primer_complaints", "all kinds", "Name only", "except ValueError", "except Exception"),
    wrong(
        "primer_fetch_number", "wide", "in its place", "= fetch()", "= ''", "t(text", "t(fetch()"
    ),
    wrong("primer_fetch_number", "no call", "call it", "= fetch()", "= fetch"),
    wrong(
        "primer_fetch_number", "return", "Write `raise`", "raise V", "return V", " from None", ""
    ),
    wrong(
        "primer_as_list",
        "class",
        "isinstance(value, str)",
        "isinstance(value, str)",
        "value == str",
    ),
    wrong("primer_as_list", "falsy", "For anything else", "value is None", "not value"),
    wrong("primer_as_list", "return", "It should raise ValueError", "raise V", "return V"),
    wrong("primer_Basket", "method", "needs `self` as its first", "add(self, ", "add("),
    wrong("primer_as_list", "any", "For anything else", "all(", "any("),
    wrong("primer_Basket", "no self", "only `self.items`", "self.items: list[str]", "items"),
    wrong("primer_Basket", "read", "share is `self.items`", "len(self.items)", "len(items)"),
    wrong("primer_Basket", "shared", "share nothing", "self.items: list[str]", "type(self).items"),
    wrong(
        "primer_work_out",
        "flat",
        "call `primer_work_out` on",
        "primer_work_out(node[2])",
        "node[2]",
    ),
    wrong("primer_work_out", "endless", "without end", "(node[1])", "(node)"),
    wrong("primer_minutes", "search", "wants all of it", "fullmatch", "search"),
    wrong("primer_minutes", "text", "A group is text", "int(found[", "(found["),
    wrong("primer_minutes", "no test", "Test for that", "not found", "not text"),
    wrong("primer_renumber", "no flag", "Without `flags=re.M`", ", flags=re.M", ""),
    wrong("primer_renumber", "count", "fourth argument", "flags=", ""),
    wrong("primer_renumber", "dot", "any character", r")\.", ")."),
    wrong("primer_renumber", "anywhere", "Leave all the rest", "^", ""),
    wrong("primer_renumber", "int", "must return text", 'f"{int(found[1]) + 1}."', "int(found[1])"),
    wrong("primer_make_limit", "called", "no brackets", "return fits", "return fits()"),
    wrong("primer_make_limit", "no return", "return a function", "return fits", "pass"),
    wrong("primer_make_limit", "less", "at most", "<=", "<"),
    wrong("primer_numbered", "local", "nonlocal count", "nonlocal count", "pass"),
    wrong("primer_numbered", "no stars", "in the call too", "(**kwargs)}", "(kwargs)}"),
    wrong(
        "primer_numbered",
        "global",
        "one for all",
        "nonlocal",
        "global",
        "count = 0",
        "global count; count = 0",
    ),
    wrong("primer_look_up_all", "one worker", "started 1 of the 4", "=4", "=1"),
    wrong(
        "primer_look_up_all", "called", "function itself", "map(look_up,", "map(look_up(cities),"
    ),
    wrong(
        "primer_look_up_all",
        "submit",
        "function itself",
        MAP,
        "[pool.submit(look_up(c)).result() for c in cities]",
    ),
    wrong(
        "primer_look_up_all",
        "in turn",
        "and then waited",
        MAP,
        "[pool.submit(look_up, c).result() for c in cities]",
    ),
    wrong(
        "primer_look_up_all",
        "no pool",
        "starts no thread",
        "with ThreadPoolExecutor(max_workers=4) as pool",
        "if cities",
        "pool.map",
        "map",
    ),
    wrong("primer_exchange", "no newline", "has no newline", ' + "\\n"', ""),
    wrong("primer_exchange", "no flush", "held back until", FLUSH, "process.stdin.flush"),
    wrong("primer_exchange", "read", "use `readline()`", "readline", "read"),
    wrong("primer_exchange", "two reads", "no unanswered line", "line.remove", f"{READ}.remove"),
    wrong("primer_exchange", "closed", "closed `process.stdin`", "flush", "close"),
    wrong("primer_exchange", "communicate", "pipes open", READ, "process.communicate()[0]"),
    wrong("primer_exchange", "stripped", "newline off afterwards", READ, f"{READ}.strip()"),
    wrong("primer_exchange", "None", "never `None`", '== ""', "is None"),
    wrong(
        "primer_exchange",
        "caught",
        "held back until",
        FLUSH,
        f"try: {READ}\n    except Exception: return None",
    ),
]


def parts():
    found, cells = {}, []
    for cell in assemble(all_chapters()["python_primer"], solved).cells:
        if cell.cell_type == "markdown" and (heading := re.search(r"(?m)^## (.*)", cell.source)):
            cells = found[heading[1]] = []
        elif cell.id.startswith(("demo-", "answer-")):
            cells.append(cell.source)
    return found


def test_the_parts_keep_their_headings():
    assert list(parts()) == PARTS


@pytest.mark.parametrize("part", PARTS)
def test_a_part_needs_only_the_set_up(part):
    namespace("python_primer", "ready = lambda name: True", *parts()[part])


@pytest.mark.parametrize("wrong", WRONG, ids=lambda wrong: f"{wrong.exercise}: {wrong.mistake}")
def test_the_slip_is_named(wrong):
    report = grade(wrong.exercise, answer(wrong.exercise, wrong.source))
    assert report.status == "failed"
    assert wrong.says in " ".join(str(report).split()), str(report)
