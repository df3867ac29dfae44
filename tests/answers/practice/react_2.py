def warmup_sections(text):
    parts = LABEL.split(text)
    out = []
    for i in range(1, len(parts) - 1, 2):
        out.append((parts[i], parts[i + 1].strip()))
    return out


def warmup_brackets(text):
    start = text.find("[")
    if start == -1:
        raise ValueError("bad")
    depth = 0
    for i in range(start, len(text)):
        if text[i] == "[":
            depth += 1
        if text[i] == "]":
            depth -= 1
        if depth == 0:
            return text[start + 1 : i].strip()
    raise ValueError("bad")


def warmup_input(sections, index):
    if index + 1 < len(sections) and sections[index + 1][0] == "Action Input":
        return sections[index + 1][1]
    raise ValueError("bad")


def mend_help_desk(chat: Chat, questions: list[str]) -> list[str]:
    """Let the model be a shop's clerk, in a conversation that is written as one document."""
    end_of_turn = "\nCustomer:"
    document = "Write the clerk's next turn."
    answers = []
    for question in questions:
        document += f"\n\nCustomer: {question}\n\nClerk:"
        messages = [{"role": "user", "content": document}]
        reply = chat(messages=messages, stop=[end_of_turn]).choices[0].message
        answer = (reply.content or "").split(end_of_turn)[0].strip()
        document += f" {answer}"
        answers.append(answer)
    return answers


def break_run_react(agent):
    tools = Toolbox([get_weather])
    oslo, lima = call("get_weather", city="Oslo"), call("get_weather", city="Lima")
    result = agent(scripted(say("Cold.", reasoning="Hm.")), "Oslo?", tools)
    assert result.thoughts == ["Hm."]
    assert result.answer == "Cold."
    result = agent(scripted(oslo, oslo, "Cold."), "Oslo?", tools)
    assert result.status == "answered"
    result = agent(scripted(oslo, oslo, oslo, "Cold."), "Oslo?", tools)
    assert result.status == "stuck"
    assert len(result.thoughts) == 3
    assert (
        agent(scripted(oslo, lima, oslo, lima, oslo, "Cold."), "Oslo?", tools).status == "answered"
    )
    assert agent(scripted(oslo, oslo, [oslo, lima], "Cold."), "Oslo?", tools).status == "answered"


def read_warm_cities():
    return 2, "invented"
