import pytest

from autograder.checking.expect import (
    expect,
    expect_calls,
    expect_equal,
    expect_http_error_passes,
    expect_not_sent,
    expect_result,
    expect_sent,
    expect_tools_ran,
    offered,
    request,
    said,
    shown,
    stage,
)
from autograder.stages.scenes import weather
from course import call, say, scripted
from course.models.rules import stop_sequences

OSLO = "Thought: I need the weather.\nAction: get_weather[Oslo]"
DONE = "Thought: I have it.\nAction: Finish[Cold.]"


def expect_observation(trace, number, *words, cause=""):
    """Request `number` ends with an Observation that holds the words."""
    last = str(request(trace, number).messages[-1]["content"])
    _, label, observation = last.partition("Observation:")
    expect(
        label,
        f"Request {number} ends with {shown(last)}.\nIt should end with an Observation.",
        "The prompt promised the model a label: send `Observation: ` and then the result or error.",
        at=number,
    )
    for word in words:
        happened = f"The Observation in request {number} should hold {word!r}, and does not."
        expect(word in observation, happened, cause, at=number)
    expect(observation.strip(), f"The Observation in request {number} is empty.", cause, number)


@stage(
    1, cause="Read the reply with `parse_step`. A `Final` ends the run, with its `answer` alone."
)
def test_finish_ends_the_run(run_text_react, tools, trace, token):
    """The model needs no tool, and finishes at once."""
    task, answer = f"Say hello to {token('name')}.", f"Hello, {token('name')}!"
    result = run_text_react(scripted(f"Thought: Easy.\nAction: Finish[{answer}]"), task, tools)
    expect_result(result, answer, "answered")
    prompt = "Send the `messages` list that the stub begins."
    expect_sent(trace, 1, "the task and the tools' names", task, *tools, cause=prompt)
    text_only = "This model cannot call tools. Leave `tools=` out: the prompt describes them."
    expect(not offered(trace, 1), "Request 1 offers tools through the API.", text_only, at=1)


@stage(1)
def test_an_action_is_followed_by_its_observation(run_text_react, tools, trace, token):
    """The model asks for the weather in Oslo, then finishes."""
    result = run_text_react(scripted(OSLO, DONE), "Weather in Oslo?", tools)
    expect_tools_ran(
        trace, [weather("Oslo")], "Run an `Action` with `tools[step.tool](step.input)`."
    )
    expect_observation(trace, 2, token("Oslo"), cause="Send the tool's result after the label.")
    own = "The model must see its own step: append its reply before the Observation."
    expect_sent(trace, 2, "the model's step", "I need the weather.", "get_weather[Oslo]", cause=own)
    once = "Add each Observation to the history once."
    times = request(trace, 2).text.count(token("Oslo"))
    expect(times == 1, f"Request 2 holds the result {times} times.", once, at=2)
    expect_result(result, "Cold.", "answered")


@stage(1, cause="The model remembers nothing: send every step and Observation so far.")
def test_the_transcript_grows(run_text_react, tools, trace, token):
    """The model takes two steps, in the two forms, before it gives a Final Answer."""
    chat = scripted(OSLO, "Action: search\nAction Input: coats", "Final Answer: Take a coat.")
    result = run_text_react(chat, f"Trip {token('task')}?", tools)
    expect_sent(trace, 3, "the task and both results", *map(token, ("task", "Oslo", "coats")))
    expect_result(result, "Take a coat.", "answered")


@stage(
    1,
    cause='Pass `stop=["\\nObservation:"]` on every call, so that the server ends the reply '
    "where the model would start to invent a result.",
)
def test_stop_is_sent(run_text_react, tools, trace):
    """The model takes one step, then finishes."""
    run_text_react(scripted(OSLO, DONE), "Weather in Oslo?", tools)
    for number in (1, 2):
        stops = stop_sequences(request(trace, number).request)
        works = any("Observ" in stop and stop in "]\nObservation: " for stop in stops)
        expect(works, f"Request {number} has no stop sequence for an Observation.", at=number)


@stage(2, cause="Catch `parse_step`'s ValueError, send its message as the Observation, and go on.")
def test_a_format_error_goes_back(run_text_react, tools, trace):
    """The first reply has no action, and the second is cut off. The third is right."""
    result = run_text_react(scripted("Thought: Hm.", "Action: search[co", DONE), "Oslo?", tools)
    expect_observation(trace, 2)
    expect_observation(trace, 3)
    own = "Append a bad reply too, or the model cannot tell what the error is about."
    expect_sent(trace, 3, "the bad replies", "Hm.", "search[co", cause=own)
    expect_tools_ran(trace, [])
    expect_result(result, "Cold.", "answered")


@stage(2, cause="Test `step.tool in tools`, and if it is not, send back the real names.")
def test_an_unknown_tool_goes_back(run_text_react, tools, trace):
    """The model asks for get_forecast, which does not exist."""
    result = run_text_react(scripted("Action: get_forecast[Oslo]", DONE), "Oslo?", tools)
    expect_observation(trace, 2, *tools)
    expect_result(result, "Cold.", "answered")


@stage(2, cause="A tool can raise any `Exception`. Send its message as the Observation.")
def test_a_tools_error_goes_back(run_text_react, tools, trace, token):
    """The tool raises."""
    result = run_text_react(scripted("Action: get_weather[Atlantis]", DONE), "Atlantis?", tools)
    expect_observation(trace, 2, token("Atlantis"))
    expect_result(result, "Cold.", "answered")


@stage(2, cause="Every model call counts against `max_steps`, also one whose reply is unusable.")
@pytest.mark.parametrize(
    ("habit", "reply", "limit", "options"),
    [("acts", OSLO, 8, {}), ("sends junk", "I am not sure.", 3, {"max_steps": 3})],
    ids=["actions", "junk"],
)
def test_every_reply_counts_against_the_fuse(
    run_text_react, tools, trace, habit, reply, limit, options
):
    """max_steps is {limit}, and the model {habit} for ever."""
    result = run_text_react(scripted(*[reply] * (limit + 2)), "Oslo?", tools, **options)
    expect_calls(trace, limit)
    expect_result(result, "", "limit")


@stage(2, cause="Start each run with a new history. Is yours a global, or a default argument?")
def test_text_react_starts_from_nothing(run_text_react, tools, trace, token):
    """Two tasks are run, one after the other."""
    run_text_react(scripted(OSLO, DONE), f"Task {token('first')}", tools)
    run_text_react(scripted(DONE), "Another task", tools)
    expect_not_sent(trace, 3, "part of the first run", token("first"), token("Oslo"))


@stage(2)
def test_text_react_lets_an_http_error_through(run_text_react, tools):
    """The server refuses the API key."""
    expect_http_error_passes(lambda chat: run_text_react(chat, "Oslo?", tools))


@stage(3)
@pytest.mark.parametrize(
    ("label", "cause"),
    [
        (
            "Observation:",
            "`stop` cannot be your only defence. Cut the reply at its first Observation yourself, "
            "before you keep it.",
        ),
        ("**Observation 1:**", "Cut after `plain_labels`, so that a decorated label is found too."),
    ],
    ids=["plain", "decorated"],
)
def test_an_invented_observation_is_dropped(run_text_react, tools, trace, token, label, cause):
    """The server ignores stop. The model acts, writes its own "{label}", and answers from it."""
    invented = f"{OSLO}\n{label} 31 C at {token('invented')}\nFinal Answer: Hot, {token('guess')}."
    result = run_text_react(scripted(invented, DONE, on_stop="ignore"), "Oslo?", tools)
    first = "The action comes first, so it wins. Do you look for an answer before the action?"
    expect_tools_ran(trace, [weather("Oslo")], first)
    expect_not_sent(trace, 2, "what the model made up", token("invented"), token("guess"))
    expect_observation(trace, 2, token("Oslo"))
    expect_result(result, "Cold.", "answered")


@stage(3)
@pytest.mark.parametrize(
    ("place", "before", "cause"),
    [
        (
            "after an unreadable action",
            "Action: look outside\n",
            "Cut off the Observation on every path, also when the action cannot be read.",
        ),
        ("as its first line", "", "A label can start the reply, with no line break before it."),
    ],
    ids=["bad action", "first line"],
)
def test_an_invention_without_an_action_is_dropped_too(
    run_text_react, tools, trace, token, place, before, cause
):
    """The server ignores stop, and the model invents an Observation {place}."""
    invented = f"{before}Observation: 31 C at {token('invented')}"
    run_text_react(scripted(invented, DONE, on_stop="ignore"), "Oslo?", tools)
    expect_not_sent(trace, 2, "what the model made up", token("invented"))


@stage(3, cause="Cut only at a label, and a label counts only at the start of a line.")
def test_a_thought_may_mention_an_observation(run_text_react, tools):
    """The server ignores stop, and a thought has the word Observation in the middle of a line."""
    reply = "Thought: I recall the Observation: cold.\nAction: Finish[Cold.]"
    result = run_text_react(scripted(reply, on_stop="ignore"), "Oslo?", tools)
    expect_result(result, "Cold.", "answered")


@stage(
    3, cause="Ask `parse_step` whether the model is done. The word `Finish` alone proves nothing."
)
def test_finish_inside_a_query_is_not_the_end(run_text_react, tools, trace):
    """The model searches for the finish line of a race."""
    run_text_react(scripted("Action: search[Finish line Oslo]", DONE), "Where?", tools)
    expect_tools_ran(trace, [call("search", query="Finish line Oslo")])


@stage(3)
@pytest.mark.parametrize(
    ("fault", "reply", "cause"),
    [
        ("has content None", say(None), 'Use `content or ""`, and treat it as any bad reply.'),
        (
            "ends inside a think block",
            "<think>Perhaps I should",
            "`strip_think` raises ValueError too. Is it inside your `try`?",
        ),
    ],
    ids=["none", "thinking"],
)
def test_a_reply_without_a_step_is_retried(run_text_react, tools, trace, fault, reply, cause):
    """The first reply {fault}. The second is right."""
    result = run_text_react(scripted(reply, DONE), "Oslo?", tools)
    expect_observation(trace, 2)
    # A prompt may hold examples in the assistant's role, so only what is new counts.
    kept = "".join(said(trace, 2, "assistant")[len(said(trace, 1, "assistant")) :]).strip()
    expect_equal("The text kept for that reply", kept, "", 'Keep `""` as such a reply\'s text.')
    expect_result(result, "Cold.", "answered")


@stage(3, cause="Call `strip_think` before you cut at an Observation.")
def test_an_observation_in_a_think_block_costs_no_action(run_text_react, tools, trace):
    """The server ignores stop, and the model rehearses the format while it thinks."""
    reply = f"<think>\nAction: search[x]\nObservation: would come here\n</think>\n{OSLO}"
    run_text_react(scripted(reply, DONE, on_stop="ignore"), "Oslo?", tools)
    expect_tools_ran(trace, [weather("Oslo")])
