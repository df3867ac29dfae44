"""Chapter 05: the plan as a tool."""

__all__ = ["TodoList", "parse_todos", "run_todo_agent"]

# %% imports
import json
import re

from course import Chat, Message, Result, Todo, Toolbox, strip_bullet
from solutions.loop import run_tool_call


# %% looks_like_json
def looks_like_json(text: str) -> bool:
    """Tell JSON, whole or cut off, from a text of lines, which can also start with `[`."""
    start = r"""\{ | \[\s*+(["'{\[]|$) | \[(true|false|null|[-\d.,\s])*+\]?\s*$"""
    return re.match(rf"\s*+({start})", text, re.VERBOSE) is not None


# %% parse_todos
def parse_todos(value: object) -> list[Todo]:
    """Read a todo list in any form that a model sends, or raise ValueError to tell it why not."""
    # First get a list of lines, whatever came in. Then read each line's bullet, box and text.
    ### BEGIN SOLUTION
    if isinstance(value, str) and looks_like_json(value):
        try:
            value = json.loads(value, strict=False)
        except (ValueError, RecursionError):
            raise ValueError("The list is cut off, or is not valid JSON. Send it again.") from None
    elif isinstance(value, str):
        value = value.splitlines()
    if not isinstance(value, list) or not all(isinstance(line, str) for line in value):
        raise ValueError('Send a list of strings, each beginning with "[ ] " or "[x] ".')
    todos = []
    for line in map(strip_bullet, value):
        box = line[:3] if line[:3] in ("[ ]", "[x]", "[X]") else ""
        if text := line.removeprefix(box).strip():
            todos.append(Todo(text, done=box.lower() == "[x]"))
    if not todos:
        raise ValueError("The list is empty. Send every item, the finished ones too.")
    return todos
    ### END SOLUTION


# %% TodoList
class TodoList:
    """A todo list that a model rewrites through one tool."""

    def __init__(self) -> None:
        # Start with no items, in `self.todos`.
        ### BEGIN SOLUTION
        self.todos: list[Todo] = []
        ### END SOLUTION

    def update_todos(self, todos: list[str] | str) -> dict[str, object]:
        """Replace your todo list. `todos` is a list of strings, one for each step of the task.

        Begin a step with "[ ] " while it is open, and with "[x] " once it is done.
        """
        # Parse, store, and tell the model where it stands.
        ### BEGIN SOLUTION
        self.todos = parse_todos(todos)
        remaining = [todo.text for todo in self.todos if not todo.done]
        return {
            "saved": len(self.todos),
            "remaining": len(remaining),
            "next": remaining[0] if remaining else None,
        }
        ### END SOLUTION


# %% todo_prompts
KEEP_A_LIST = (
    "If the task takes several steps, first write them down with update_todos. "
    "Tick each one when it is done, and change the list when you learn something new."
)


def reminder(open_items: list[str]) -> Message:
    """A user message that names the open items."""
    names = "".join(f"\n- {text}" for text in open_items)
    return {"role": "user", "content": f"Still open:{names}\nDo these, or update your list."}


# %% run_todo_agent
def run_todo_agent(chat: Chat, task: str, tools: Toolbox, *, max_steps: int = 15) -> Result:
    """The tool loop with a todo list, which the loop holds the model to."""
    messages: list[Message] = [
        {"role": "system", "content": KEEP_A_LIST},
        {"role": "user", "content": task},
    ]
    # Add a new list's tool. Then loop as before, but count quiet replies and early answers.
    ### BEGIN SOLUTION
    todo_list = TodoList()
    tools = tools | Toolbox([todo_list.update_todos])

    def open_items() -> list[str]:
        return [todo.text for todo in todo_list.todos if not todo.done]

    quiet = sent_back = 0
    for _ in range(max_steps):
        reply = chat(messages=messages, tools=tools.schemas).choices[0].message
        if reply.tool_calls:
            before = list(todo_list.todos)
            messages.append(reply)
            messages += [run_tool_call(call, tools) for call in reply.tool_calls]
            quiet = quiet + 1 if open_items() and todo_list.todos == before else 0
            if quiet == 3:
                messages.append(reminder(open_items()))
                quiet = 0
        elif not reply.content:
            return Result("", "empty")
        elif not open_items():
            return Result(reply.content, "answered")
        elif sent_back == 2:
            return Result(reply.content, "unfinished")
        else:
            # The text alone: an answer may carry `tool_calls: []`, which servers refuse.
            messages.append({"role": "assistant", "content": reply.content})
            messages.append(reminder(open_items()))
            quiet, sent_back = 0, sent_back + 1
    return Result("", "limit")
    ### END SOLUTION
