import pytest

from autograder.checking.expect import expect, expect_equal, expect_raises, stage
from autograder.checking.rules import Cause, Rule
from autograder.stages.generated import cases_for
from course import Todo, Toolbox

STORED = Rule("`.todos` starts as an empty list")
COUNTS = Rule("An update returns a dict")
SIGNATURE = "Keep the signature and the docstring"


def expect_held(todo_list, wanted, what=".todos"):
    expect(hasattr(todo_list, "todos"), "The list has no attribute todos.")
    held = todo_list.todos
    expect_equal(what, held, wanted)
    expect(isinstance(held, list), f"{what} is a {type(held).__name__}. It should be a list.")


def expect_counts(got, saved, remaining, following):
    wanted = {"saved": saved, "remaining": remaining, "next": following}
    has_all = isinstance(got, dict) and all(key in got for key in wanted)
    with COUNTS:
        known = {key: got[key] for key in wanted} if has_all else got
        expect_equal("What update_todos returned", known, wanted)


@stage(1, STORED)
def test_a_new_list_is_empty(TodoList):
    """A list is made."""
    expect_held(TodoList(), [])


@stage(1, Rule("`.todos` starts as an empty list ... An update returns a dict"))
def test_an_update_is_stored_and_counted(TodoList, token):
    """The model sends three items. The first is done."""
    todo_list, pack = TodoList(), f"Pack {token('item')}"
    counts = todo_list.update_todos(["[x] Plan", f"[ ] {pack}", "[ ] Leave"])
    with STORED:
        expect_held(todo_list, [Todo("Plan", True), Todo(pack, False), Todo("Leave", False)])
    expect_counts(counts, 3, 2, pack)


@stage(1, Rule("`.todos` starts as an empty list ... An update returns a dict"))
def test_an_update_replaces_the_list(TodoList):
    """The model sends two open items, then a new list with one item, which is done."""
    todo_list = TodoList()
    todo_list.update_todos(["[ ] Pack", "[ ] Leave"])
    counts = todo_list.update_todos(["[x] Stay"])
    with STORED:
        expect_held(todo_list, [Todo("Stay", True)])
    expect_counts(counts, 1, 0, None)


@stage(1, Rule("`.todos` starts as an empty list ... An update returns a dict"))
def test_any_run_of_updates_is_followed(TodoList, trace):
    """One list gets several updates. Items repeat, move and open again, and one update repeats."""
    for rng, size in cases_for(TodoList, trace, 16):
        todo_list, names = TodoList(), ["Pack", "Leave", "Call Li", "0"]
        first, second = (
            [Todo(rng.choice(names), rng.random() < 0.5) for _ in range(rng.randint(1, size + 4))]
            for _ in range(2)
        )
        for todos in (first, second, second, second[::-1]):
            lines = [f"[{'x' if todo.done else ' '}] {todo.text}" for todo in todos]
            TodoList.setting += f"update_todos({lines!r})\n"
            counts = todo_list.update_todos(lines)
            with STORED:
                expect_held(todo_list, todos)
            left = [todo.text for todo in todos if not todo.done]
            expect_counts(counts, len(todos), len(left), left[0] if left else None)


@stage(
    2,
    Rule(
        "A bad update raises",
        Cause(
            "Your list is emptied although the update fails. Parse first, and store after.",
            lambda seen: seen.got == [] and isinstance(seen.wanted, list),
        ),
    ),
)
@pytest.mark.parametrize(
    "bad",
    [[], "", None, ["[x] Pack", 7], '["[x] Pack", "[ ] Lea'],
    ids=["empty", "blank", "null", "half", "cut off"],
)
def test_an_error_leaves_the_old_list(TodoList, bad):
    """The model sends a good list, then {bad!r}, and then a good list again."""
    todo_list = TodoList()
    todo_list.update_todos(["[x] Plan", "[ ] Pack"])
    expect_raises(ValueError, lambda: todo_list.update_todos(bad))
    expect_held(todo_list, [Todo("Plan", True), Todo("Pack", False)])
    expect_counts(todo_list.update_todos(["[ ] Leave"]), 1, 1, "Leave")


@stage(
    2,
    Rule(
        "Two lists share nothing",
        Cause(
            "Every instance starts with one and the same list. One that is made in the class body, "
            "or as a default argument, is made only once. Make it inside `__init__`.",
            lambda seen: "very same" in str(seen.error),
        ),
    ),
)
def test_lists_share_nothing(TodoList):
    """Two lists are made, and each is updated in turn. Then a third is made."""
    first, second = TodoList(), TodoList()
    is_shared = isinstance(first.todos, list) and first.todos is second.todos
    expect(not is_shared, "The .todos of two new lists are the very same object.")
    first.update_todos(["[ ] Pack"])
    expect_held(second, [], "After an update of the first list, the second's .todos")
    expect_counts(second.update_todos(["[ ] Leave"]), 1, 1, "Leave")
    expect_held(TodoList(), [], "The third list's .todos")
    expect_held(first, [Todo("Pack", False)], "In the end, the first list's .todos")


@stage(
    3,
    Rule(
        f"{SIGNATURE} ... In a `Toolbox`",
        Cause(
            "The toolbox holds the model to your parameter's name and type hint. Keep the stub's "
            "`todos: list[str] | str`.",
            lambda seen: str(seen.error).startswith("wrong arguments for update_todos"),
        ),
    ),
)
@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("a list", ["- [x] Pack", "", "- [ ] Leave"]),
        ("one text", "[x] Pack\n\n[ ] Leave"),
        ("JSON text", '["[x] Pack", "[ ] Leave"]'),
    ],
    ids=["list", "text", "json"],
)
def test_it_works_as_a_tool(TodoList, form, value):
    """update_todos is put in a Toolbox, and the model sends its items as {form}."""
    todo_list = TodoList()
    tool = Toolbox([todo_list.update_todos])["update_todos"]
    with Rule(SIGNATURE):
        expect(tool.description, "The tool has no description: update_todos has no docstring.")
        what = "The list of parameters that the model must give"
        expect_equal(what, tool.parameters.get("required", []), ["todos"])
    counts = tool(todos=value)
    with Rule("In a `Toolbox`"):
        expect_held(todo_list, [Todo("Pack", True), Todo("Leave", False)])
    expect_counts(counts, 2, 1, "Leave")
