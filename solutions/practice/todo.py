"""Practice for chapter 05."""

from collections.abc import Callable

from course import Chat, Result, Todo, Toolbox, Trace, call, get_weather, say, scripted
from solutions.loop import run_agent


# %% mend_work_through
def mend_work_through(chat: Chat, items: list[Todo], tools: Toolbox) -> list[Todo]:
    """Give each open item to a worker, and return the list as it stands afterwards."""
    updated = []
    for item in items:
        if item.done:
            updated.append(item)
            continue
        result = run_agent(chat, item.text, tools, max_steps=3)
        if result.status == "answered":
            updated.append(Todo(item.text, done=True))
        else:
            updated.append(item)
    return updated


# %% break_run_todo_agent
def break_run_todo_agent(agent: Callable[..., Result]) -> None:
    """Run `agent` on scripts of your own, and assert what a right `run_todo_agent` would do."""
    tools = Toolbox([get_weather])
    ### BEGIN SOLUTION
    plan = call("update_todos", todos=["[x] Pack", "[ ] Leave"])
    with Trace() as trace:
        result = agent(scripted(plan, "One.", "Two.", "Three."), "Go.", tools)
    assert result == Result("Three.", "unfinished")
    sent_back = trace.model_calls[2].messages[-1]["content"]
    assert "Leave" in sent_back and "Pack" not in sent_back

    with Trace() as trace:
        agent(
            scripted(plan, call("get_weather", city="Oslo"), repeat=True), "Go.", tools, max_steps=8
        )
    roles = [message["role"] for message in trace.model_calls[7].messages]
    assert roles.count("user") == 3  # the task and two reminders

    assert agent(scripted(plan, say(None)), "Go.", tools) == Result("", "empty")
    ### END SOLUTION


# %% read_seven_cities
def read_seven_cities() -> tuple[int, str]:
    """The number of the call at which the run went wrong, and the kind of failure."""
    ### BEGIN SOLUTION
    return 5, "incomplete"
    ### END SOLUTION
