import pytest

from autograder.checking.expect import (
    expect,
    expect_equal,
    expect_raises,
    stage,
)
from course import Todo, Toolbox


def expect_held(todo_list, wanted, cause=""):
    expect(hasattr(todo_list, "todos"), "The list has no attribute todos.", "Set it in `__init__`.")
    expect_equal(".todos", todo_list.todos, wanted, cause)


def expect_counts(got, saved, remaining, following):
    wanted = {"saved": saved, "remaining": remaining, "next": following}
    known = {key: got[key] for key in wanted if key in got} if isinstance(got, dict) else got
    cause = (
        "Return a dict. `saved` counts all items, `remaining` the open ones, and `next` is the "
        "first open item's text, or None."
    )
    expect_equal("What update_todos returned", known, wanted, cause)


@stage(1, cause="A new list starts with `self.todos = []`.")
def test_a_new_list_is_empty(TodoList):
    """A list is made."""
    expect_held(TodoList(), [])


@stage(1, cause="Store what `parse_todos` gives in `self.todos`.")
def test_an_update_is_stored_and_counted(TodoList, token):
    """The model sends three items. The first is done."""
    todo_list, pack = TodoList(), f"Pack {token('item')}"
    counts = todo_list.update_todos(["[x] Plan", f"[ ] {pack}", "[ ] Leave"])
    expect_held(todo_list, [Todo("Plan", True), Todo(pack, False), Todo("Leave", False)])
    expect_counts(counts, 3, 2, pack)


@stage(1, cause="Each update replaces the whole list. Nothing is appended or merged.")
def test_an_update_replaces_the_list(TodoList):
    """The model sends two open items, then a new list with one item, which is done."""
    todo_list = TodoList()
    todo_list.update_todos(["[ ] Pack", "[ ] Leave"])
    counts = todo_list.update_todos(["[x] Stay"])
    expect_held(todo_list, [Todo("Stay", True)])
    expect_counts(counts, 1, 0, None)


@stage(2, cause="Parse first and store after, and let the ValueError out: the loop reports it.")
@pytest.mark.parametrize(
    "bad", [[], None, '["[x] Pack", "[ ] Lea'], ids=["empty", "null", "cut off"]
)
def test_an_error_leaves_the_old_list(TodoList, bad):
    """The model sends a good list, and then {bad!r}."""
    todo_list = TodoList()
    todo_list.update_todos(["[ ] Pack"])
    expect_raises(ValueError, lambda: todo_list.update_todos(bad))
    expect_held(todo_list, [Todo("Pack", False)])


@stage(
    2,
    cause="A list made in the class body, or as a default argument, is shared by every "
    "instance. Make it in `__init__`.",
)
def test_lists_share_nothing(TodoList):
    """Two lists are made, and only the first is updated. Then a third is made."""
    first, second = TodoList(), TodoList()
    first.update_todos(["[ ] Pack"])
    expect_held(second, [])
    expect_held(TodoList(), [])
    expect_held(first, [Todo("Pack", False)])


@stage(
    3,
    cause="The toolbox holds the model to your type hint, and shows it the docstring. Keep the "
    "stub's `todos: list[str] | str`, and pass the value to `parse_todos` as it is.",
)
@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("a list", ["- [x] Pack", "- [ ] Leave"]),
        ("one text", "[x] Pack\n[ ] Leave"),
        ("JSON text", '["[x] Pack", "[ ] Leave"]'),
    ],
    ids=["list", "text", "json"],
)
def test_it_works_as_a_tool(TodoList, form, value):
    """update_todos is put in a Toolbox, and the model sends its items as {form}."""
    tool = Toolbox([TodoList().update_todos])["update_todos"]
    expect(tool.description, "The tool has no description.")
    expect_counts(tool(todos=value), 2, 1, "Leave")
