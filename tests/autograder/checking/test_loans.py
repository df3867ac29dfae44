"""One bug costs once, by whichever way another answer reaches it."""

import pytest

from autograder import grade
from tests.notebooks import answer, edited, reference

BAD_CALL = edited("run_tool_call", "call.id", "name")
BAD_LIST = edited("TodoList", "self.todos = parse_todos(todos)", "self.todos += parse_todos(todos)")
OPEN = "[todo.text for todo in todo_list.todos if not todo.done]"


@pytest.mark.parametrize(
    ("before", "used_as"),
    [
        ("def each(call, tools):\n    return run_tool_call(call, tools)", "each"),
        ("each = run_tool_call", "each"),
        ("each = lambda call, tools: run_tool_call(call, tools)", "each"),
        (
            "class Do:\n    @staticmethod\n    def each(*a):\n        return run_tool_call(*a)",
            "Do.each",
        ),
        (
            "class Do:\n    def each(self, *a):\n        return run_tool_call(*a)\ndo = Do()",
            "do.each",
        ),
        ("WAYS = {'one': lambda *a: run_tool_call(*a)}", "WAYS['one']"),
        (
            "def loud(f):\n    return lambda *a: f(*a)\n"
            "@loud\ndef each(*a):\n    return run_tool_call(*a)",
            "each",
        ),
    ],
)
def test_a_bug_behind_a_helper(before, used_as):
    source = f"{before}\n" + edited("run_agent", "run_tool_call(", f"{used_as}(")
    made = answer("run_agent", source, run_tool_call=BAD_CALL)
    names = dict(made.__globals__)
    report = grade("run_agent", made)
    assert (report.points, report.borrowed) == (3, ["run_tool_call"])
    assert made.__globals__ == names


@pytest.mark.parametrize(
    ("more", "changes"),
    [
        ("", ()),
        (f"\n    def left(todo_list):\n        return {OPEN}", (OPEN, "todo_list.left()")),
        (f"\n    left = property(lambda todo_list: {OPEN})", (OPEN, "todo_list.left")),
        ("\nclass Board(TodoList):\n    pass", ("TodoList()", "Board()")),
    ],
    ids=["as it is", "a method of its own", "a property", "a subclass"],
)
def test_a_bug_in_a_class(more, changes):
    made = answer("run_todo_agent", edited("run_todo_agent", *changes), TodoList=BAD_LIST + more)
    theirs = made.__globals__["TodoList"]
    members = dict(vars(theirs))
    assert grade("run_todo_agent", made).points == 3
    assert vars(theirs) == members
    assert grade("TodoList", theirs).points < 3


def test_a_sound_answer_with_an_argument_of_its_own_is_not_borrowed():
    steps = edited("run_steps", "tools: Toolbox)", "tools: Toolbox, loud=False)")
    source = edited(
        "run_plan_and_execute", "run_steps(plan, tools)", "run_steps(plan, tools, loud=True)"
    )
    broken = "def make_plan(*_, **__):\n    return None"
    report = grade(
        "run_plan_and_execute",
        answer("run_plan_and_execute", source, run_steps=steps, make_plan=broken),
    )
    assert (report.points, report.borrowed) == (3, ["make_plan"])


def test_a_loan_does_not_hide_the_answers_own_bug():
    source = edited("run_todo_agent", "sent_back == 2", "sent_back == 1")
    alone = grade(
        "run_todo_agent", answer("run_todo_agent", source, TodoList=reference("TodoList"))
    )
    both = grade("run_todo_agent", answer("run_todo_agent", source, TodoList=BAD_LIST))
    assert both.points == alone.points < 3
