"""The given helpers and the reference parsers, on more shapes than the stages use."""

import pytest

from course import Action, Final, Todo, find_json, is_cut_off, strip_bullet, strip_think
from solutions.planning import parse_plan
from solutions.react import parse_step
from solutions.reflection import parse_verdict
from solutions.todo import parse_todos

SEARCH = Action("search", "Oslo")


@pytest.mark.parametrize(
    ("text", "step"),
    [
        ("**Action**: search[Oslo]", SEARCH),
        ("**Action: search[Oslo]**", SEARCH),
        ("__Action:__ **search**[Oslo]", SEARCH),
        ("### Action: search [Oslo]", SEARCH),
        ("  Action 12: search[Oslo]", SEARCH),
        ("1. Thought: Look.\n2. Action: search[Oslo]", SEARCH),
        ("- **Action:** search\n- **Action Input:** Oslo\n- **Observation:** cold", SEARCH),
        ("I could:\n- Action: x[y]\nAction: search[Oslo]", SEARCH),
        ("Action: none\nAction: search[Oslo]", SEARCH),
        ("ACTION: search[Oslo]", SEARCH),
        ("`Action: search[Oslo]`", SEARCH),
        ("Action: `search[Oslo]` should do it", SEARCH),
        ("Action:\n\nsearch[Oslo]", SEARCH),
        ("Action:\n```\nsearch[Oslo]\n```", SEARCH),
        ("Action: ```search[Oslo]```", SEARCH),
        ("**Action 1:** `search`\n**Action Input 1:** `Oslo`", SEARCH),
        ("Action 1: search\nAction 1 Input: Oslo", SEARCH),
        ("Action：search\r\nAction Input：Oslo\r\n", SEARCH),
        ("**Action：** search【Oslo】", SEARCH),
        ("Action: search\nAction Input:\n```text\nOslo\n```", SEARCH),
        ("Here:\n```text\nAction: search\nAction Input: Oslo\n```\nI hope that helps.", SEARCH),
        ("Thought: Go.\n```\nAction: search\nAction Input: Oslo\n```\nI will wait.", SEARCH),
        ("```\nAction: search\nAction Input: Oslo```", SEARCH),
        ("```\nAction: search\nAction Input: Oslo\n```\n```\nAction: x[y]\n```", SEARCH),
        ("Action: search\nAction Input: Oslo\n```", SEARCH),
        ("Action: search\nAction Input: Oslo\n**Observation:** cold", SEARCH),
        ("Action: x[y]\n</think>\nAction: search[Oslo]", SEARCH),
        ("Action: None\nAction: search[Oslo]", SEARCH),
        ("Action: None (no tool is needed)\nFinal Answer: 4", Final("4")),
        ("Action: None.\nFinal Answer: 4", Final("4")),
        ("Action: search［a［0］ b］", Action("search", "a［0］ b")),
        ("Action: search[时间：九点［早］]", Action("search", "时间：九点［早］")),
        ("Action: calculate[2 ** 3 * 4]", Action("calculate", "2 ** 3 * 4")),
        ("**Action:** calculate\n**Action Input:** 2 ** 3", Action("calculate", "2 ** 3")),
        ("Action: clock[]", Action("clock", "")),
        ("Action: NoneSuch[x]", Action("NoneSuch", "x")),
        ("Action: Finish\nAction Input: 4", Final("4")),
        ("**Final Answer: 42**", Final("42")),
        ("**Final Answer:** **42** in all", Final("**42** in all")),
        ("Final answer: 42", Final("42")),
        ("Final Answer: Run:\n```sh\nls\n```", Final("Run:\n```sh\nls\n```")),
        ("```\nFinal Answer: Run:\n```sh\nls\n```\n```", Final("Run:\n```sh\nls\n```")),
        ("Final Answer: Two:\n- Action: call\n- Rest", Final("Two:\n- Action: call\n- Rest")),
    ],
)
def test_a_decorated_step_is_read(text, step):
    assert parse_step(text) == step


@pytest.mark.parametrize(
    "text",
    [
        "Final Answer:",
        "Action:",
        "Action: search\nAction Input:",
        "Action: search［Os",
        "Action: [x]",
    ],
)
def test_a_cut_off_step_is_refused(text):
    with pytest.raises(ValueError, match="Action"):
        parse_step(text)


@pytest.mark.parametrize(
    ("text", "values", "cut_off"),
    [
        ('a {"b": [1, {"c": "}"}]} d [2]', [{"b": [1, {"c": "}"}]}, [2]], False),
        ('In [0, 10) it is {"a": 1}', [{"a": 1}], False),
        ('[see {"a": 1}] and {x} :-[ ok', [{"a": 1}], False),
        ('It\'s [Bob\'s] {"a": "it\'s"}', [{"a": "it's"}], False),
        ('{"a": "one\ntwo \\" ]"}', [{"a": 'one\ntwo " ]'}], False),
        ('{"a": ["x"],} [1]', [[1]], False),
        ("{'a': [\"x\"], 'b': '}'} [1]", [[1]], False),
        ('{a: ["x"]}', [], False),
        ('[1] {"a": ["x"], "b": "c', [[1]], True),
        ('```json\n{"a": [{"b": 1},\n```', [], True),
        ('[["x"], [', [], True),
        ("[" * 200 + "]" * 200, [], False),
    ],
)
def test_only_whole_outermost_json_is_found(text, values, cut_off):
    assert (find_json(text), is_cut_off(text)) == (values, cut_off)


def test_every_think_block_is_dropped():
    assert strip_think("<think>a</think> b <think>c</think>\n d ") == "d"
    with pytest.raises(ValueError, match="inside <think>"):
        strip_think("<think>a</think> b <think>c")


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("  * a", "a"),
        ("12) a", "a"),
        ("1. - [x] a", "[x] a"),
        ("-[ ] a", "[ ] a"),
        ("• a - b", "a - b"),
        ("-", ""),
    ],
)
def test_a_bullet_is_stripped(line, text):
    assert strip_bullet(line) == text


@pytest.mark.parametrize("line", ["-5 degrees", "1.5 litres", "2024. A year", "**bold**"])
def test_what_only_looks_like_a_bullet_stays(line):
    assert strip_bullet(line) == line


def test_a_plans_null_fields_are_absent():
    text = '[{"id": 1, "description": "Go", "tool": null, "args": null, "depends_on": null}]'
    [step] = parse_plan(text).steps
    assert (step.tool, step.args, step.depends_on) == (None, {}, [])


@pytest.mark.parametrize(
    ("score", "read"),
    [("7.5", 7.5), ('"8/10"', 8), ("85", 10), ("-1", 0), ('"good"', 0), ("[3]", 0), ("true", 0)],
)
def test_a_score_is_a_number_from_0_to_10(score, read):
    assert parse_verdict(f'{{"passed": true, "score": {score}}}').score == read


@pytest.mark.parametrize("text", ["[urgent] call", "[1] Read", "[] Read"])
def test_other_brackets_are_part_of_a_todo(text):
    assert parse_todos(text) == [Todo(text, False)]


@pytest.mark.parametrize("value", ["[", "[1, 2]", "['[x] a']", '[["a"]]', "[ ]", ("a",), 3, True])
def test_other_todo_values_are_refused(value):
    with pytest.raises(ValueError, match="list"):
        parse_todos(value)
