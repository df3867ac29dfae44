"""Practice for chapter 01."""

import json
from collections.abc import Callable

from course import Chat, Message, Result, Toolbox, ToolCall, Trace, call, get_weather, say, scripted


# %% mend_one_round
def mend_one_round(chat: Chat, task: str, tools: Toolbox) -> str:
    """Let the model ask for tools once, and then have it answer."""
    messages: list[Message] = [{"role": "user", "content": task}]
    reply = chat(messages=messages, tools=tools.schemas).choices[0].message
    requests: list[ToolCall] = reply.tool_calls or []
    if not requests:
        return reply.content or ""

    results = {}
    for request in requests:
        arguments = json.loads(request.function.arguments)
        results[request.id] = str(tools[request.function.name](**arguments))

    messages.append(reply)
    for request in requests:
        content = results[request.id]
        messages.append({"role": "tool", "tool_call_id": request.id, "content": content})
    return chat(messages=messages).choices[0].message.content or ""


# %% break_run_agent
def break_run_agent(agent: Callable[..., Result]) -> None:
    """Run `agent` on scripts of your own, and assert what a right `run_agent` would do."""
    tools = Toolbox([get_weather])
    ### BEGIN SOLUTION
    oslo, lima = call("get_weather", city="Oslo"), call("get_weather", city="Lima")
    with Trace() as trace:
        result = agent(scripted(say("Let me look.", oslo, lima), "Lima."), "Warmer?", tools)
    assert result == Result("Lima.", "answered")
    assert [run.arguments["city"] for run in trace.tool_runs] == ["Oslo", "Lima"]

    with Trace() as trace:
        result = agent(scripted(oslo, repeat=True), "Oslo?", tools, max_steps=2)
    assert (result.status, len(trace.model_calls)) == ("limit", 2)

    assert agent(scripted(say(None)), "Oslo?", tools) == Result("", "empty")
    ### END SOLUTION


# %% read_wrong_count
def read_wrong_count() -> tuple[int, str]:
    """The number of the call at which the run went wrong, and the kind of failure."""
    ### BEGIN SOLUTION
    return 1, "invented"
    ### END SOLUTION
