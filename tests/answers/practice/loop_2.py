def break_run_agent(agent):
    tools = Toolbox([get_weather])
    chat = scripted(call("get_weather", city="Oslo"), "Cold.")
    with Trace() as trace:
        result = agent(chat, "Oslo?", tools)
    assert result == Result("Cold.", "answered")
    result = agent(scripted(say(None)), "Oslo?", tools)
    assert result == Result("", "empty")
    result = agent(
        scripted(call("get_weather", city="Oslo"), repeat=True), "Oslo?", tools, max_steps=3
    )
    assert result == Result("", "limit")
    result = agent(
        scripted([call("get_weather", city="Oslo"), call("get_weather", city="Lima")], "Cold."),
        "Oslo?",
        tools,
    )
    assert result == Result("Cold.", "answered")
    with Trace() as trace:
        agent(
            scripted([call("get_weather", city="Oslo"), call("get_weather", city="Lima")], "Cold."),
            "Oslo?",
            tools,
        )
    assert trace.tool_runs[0].arguments == {"city": "Oslo"}
    with Trace() as trace:
        agent(scripted(call("get_weather", city="Oslo"), repeat=True), "Oslo?", tools, max_steps=2)
    assert len(trace.model_calls) == 2
    assert (
        agent(scripted(say("Hm", call("get_weather", city="Oslo")), "Cold."), "Oslo?", tools).answer
        == "Cold."
    )


def read_wrong_count():
    return 1, "invented"
