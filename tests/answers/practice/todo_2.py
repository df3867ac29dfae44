def mend_work_through(chat, items, tools):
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


def break_run_todo_agent(agent):
    tools = Toolbox([get_weather])
    plan = call("update_todos", todos=["[ ] Pack"])
    result = agent(scripted(plan, "Done.", "Done.", "Done."), "Get ready.", tools)
    assert result == Result("Done.", "unfinished")
    plan = call("update_todos", todos=["[x] Wash", "[ ] Pack"])
    with Trace() as trace:
        agent(scripted(plan, "Done.", "Done.", "Done."), "Get ready.", tools)
    assert "Wash" not in trace.model_calls[2].messages[-1]["content"]
    w = call("get_weather", city="Oslo")
    with Trace() as trace:
        agent(scripted(plan, w, repeat=True), "Get ready.", tools, max_steps=8)
    roles = [m["role"] for m in trace.model_calls[7].messages]
    assert roles.count("user") == 3
    assert agent(scripted(plan, say(None)), "Go", tools) == Result("", "empty")


def read_seven_cities():
    return 5, "incomplete"
