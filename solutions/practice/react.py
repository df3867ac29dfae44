"""Practice for chapter 02."""

from collections.abc import Callable

from course import Chat, ReactResult, Toolbox, call, get_weather, say, scripted
from solutions.react import LABEL


# %% warmup_sections
def warmup_sections(text: str) -> list[tuple[str, str]]:
    """Each label in a reply, with its body."""
    ### BEGIN SOLUTION
    pieces = LABEL.split(text)
    sections = []
    for position in range(1, len(pieces), 2):
        sections.append((pieces[position], pieces[position + 1].strip()))
    return sections
    ### END SOLUTION


# %% warmup_brackets
def warmup_brackets(text: str) -> str:
    """What stands between the first [ and the ] that closes it."""
    ### BEGIN SOLUTION
    rest = text.partition("[")[2]
    depth = 1
    for position, character in enumerate(rest):
        depth += (character == "[") - (character == "]")
        if depth == 0:
            return rest[:position].strip()
    raise ValueError("Open your input with [ and close it with ], as in search[Oslo].")
    ### END SOLUTION


# %% warmup_input
def warmup_input(sections: list[tuple[str, str]], index: int) -> str:
    """The body of the Action Input that comes just after the action at this index."""
    ### BEGIN SOLUTION
    if index + 1 < len(sections):
        label, body = sections[index + 1]
        if label == "Action Input":
            return body
    raise ValueError("Your action has no input. Put it in square brackets: Action: search[Oslo]")
    ### END SOLUTION


# %% mend_help_desk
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


# %% break_run_react
def break_run_react(agent: Callable[..., ReactResult]) -> None:
    """Run `agent` on scripts of your own, and assert what a right `run_react` would do."""
    tools = Toolbox([get_weather])
    oslo, lima = call("get_weather", city="Oslo"), call("get_weather", city="Lima")
    ### BEGIN SOLUTION
    result = agent(scripted(say("Cold.", reasoning="It is far north.")), "Oslo?", tools)
    assert result.thoughts == ["It is far north."]

    assert agent(scripted(oslo, oslo, "Cold."), "Oslo?", tools).status == "answered"
    assert agent(scripted(oslo, lima, oslo, oslo, "Cold."), "Oslo?", tools).status == "answered"
    assert agent(scripted(oslo, oslo, [oslo, lima], "Cold."), "Oslo?", tools).status == "answered"
    ### END SOLUTION


# %% read_warm_cities
def read_warm_cities() -> tuple[int, str]:
    """The number of the call at which the run went wrong, and the kind of failure."""
    ### BEGIN SOLUTION
    return 2, "invented"
    ### END SOLUTION
