import pytest

from autograder.checking.expect import (
    expect,
    expect_calls,
    expect_equal,
    expect_http_error_passes,
    expect_result,
    expect_tools_ran,
    request,
    said,
    shown,
    stage,
)
from autograder.stages import scenes
from autograder.stages.scenes import expect_tool_results, weather
from course import call, say, scripted
from course.models.script import Call


@stage(1, cause="A reply with text and no calls is the answer: return it at once.")
def test_a_direct_answer_ends_the_run(run_agent, tools, trace, token):
    """The model needs no tool, and answers at once."""
    task, answer = f"Say hello to {token('name')}.", f"Hello, {token('name')}!"
    result = run_agent(scripted(answer), task, tools)
    expect_calls(trace, 1, "The answer has to come from the model: call `chat`.")
    expect(
        any(task in text for text in said(trace, 1, "user")),
        "No user message in request 1 holds the task.",
        "Send the `messages` list that the stub begins.",
        at=1,
    )
    expect_result(result, answer, "answered")


@stage(1)
def test_a_result_goes_back_to_the_model(run_agent, tools, trace, token):
    """The model asks for the weather in Oslo, and answers once it has it."""
    answer = f"Take coat {token('answer')}."
    result = run_agent(scripted(weather("Oslo"), answer), "Weather in Oslo?", tools)
    run_it = "The model only asks. Your loop runs each call, once, with `run_tool_call`."
    expect_tools_ran(trace, [weather("Oslo")], run_it)
    expect_calls(trace, 2, "A tool's result is not the answer. Go back to the model with it.")
    both = "Append the model's reply to the history, then the tool message for each call."
    expect_tool_results(trace, 2, token("Oslo"), cause=both)
    expect_result(result, answer, "answered")


@stage(1, cause="One reply can hold several calls: does your code read only `tool_calls[0]`?")
def test_every_call_in_a_reply_is_answered(run_agent, tools, trace, token):
    """The model asks for the weather in two cities at once."""
    chat = scripted([weather("Oslo"), weather("Lima")], "Lima is warmer.")
    run_agent(chat, "Which is warmer, Oslo or Lima?", tools)
    expect_tools_ran(trace, [weather("Oslo"), weather("Lima")])
    expect_tool_results(trace, 2, token("Oslo"), token("Lima"))


@stage(1, cause="One round is not a loop: after the results, the model may ask for more.")
def test_the_loop_goes_on_with_the_tools_and_the_history(run_agent, tools, trace, token):
    """The model reads a file, then asks about two cities, then answers."""
    scenes.two_rounds(run_agent, tools, trace, token)


@stage(1, cause="When `system` is given, it is the first message of every request.")
def test_the_system_prompt_comes_first(run_agent, tools, trace, token):
    """The caller passes a system prompt."""
    system = f"Sign as {token('name')}."
    run_agent(scripted(weather("Oslo"), "Cold."), "Oslo?", tools, system=system)
    for number in (1, 2):
        first = request(trace, number).messages[0]
        there = first["role"] in ("system", "developer") and system in str(first["content"])
        expect(there, f"Request {number} starts with {shown(first)}.", at=number)


@stage(2, cause=scenes.FUSE)
def test_the_fuse_blows_after_max_steps(run_agent, tools, trace):
    """max_steps is 3, and the model never stops asking for tools."""
    scenes.endless_calls(run_agent, tools, trace, 3, max_steps=3)


@stage(2, cause="Keep the default of the stub's signature: `max_steps=8`.")
def test_the_fuse_is_eight_by_default(run_agent, tools, trace):
    """max_steps is not given, and the model never stops asking for tools."""
    scenes.endless_calls(run_agent, tools, trace, 8)


@stage(2, cause="`max_steps` counts model calls, not tool calls, and the last one may answer.")
def test_the_last_allowed_call_may_answer(run_agent, tools):
    """max_steps is 3, and the model answers in its third reply."""
    chat = scripted([weather("Oslo"), weather("Lima"), weather("Rome")], weather("Cairo"), "Cairo.")
    expect_result(run_agent(chat, "Warmest?", tools, max_steps=3), "Cairo.", "answered")


@stage(2, cause="A failed call is news for the model, not the end. `run_tool_call` handles it.")
def test_the_run_survives_failing_calls(run_agent, tools, trace, token):
    """One tool raises and another does not exist. Then the model gets it right."""
    chat = scripted([weather("Atlantis"), call("get_forecast")], weather("Oslo"), "Cold.")
    result = run_agent(chat, "Weather?", tools)
    expect_tool_results(trace, 3, token("Atlantis"), "Error", token("Oslo"))
    expect_result(result, "Cold.", "answered")


@stage(2)
def test_a_run_starts_from_nothing(run_agent, tools, trace, token):
    """Two tasks are run, one after the other."""
    scenes.two_runs(run_agent, tools, trace, token)


@stage(2)
def test_an_http_error_passes_through(run_agent, tools):
    """The server refuses the API key."""
    expect_http_error_passes(lambda chat: run_agent(chat, "Oslo?", tools))


@stage(3, cause="Servers get `finish_reason` wrong. Look at `reply.tool_calls` alone.")
def test_calls_run_whatever_finish_reason_says(run_agent, tools, trace):
    """A reply holds a call, but its finish_reason is "stop"."""
    chat = scripted(say("", weather("Oslo"), finish_reason="stop"), "Cold.")
    result = run_agent(chat, "Oslo?", tools)
    expect_tools_ran(trace, [weather("Oslo")])
    expect_result(result, "Cold.", "answered")


@stage(3, cause="Text beside a call is not the answer. Look for calls first, and for text after.")
def test_text_beside_a_call_is_not_the_answer(run_agent, tools, trace, token):
    """The model says "Let me look." and asks for a tool in the same reply."""
    remark = f"Let me look, {token('name')}."
    result = run_agent(scripted(say(remark, weather("Oslo")), "Cold."), "Oslo?", tools)
    expect_result(result, "Cold.", "answered")
    whole = "Append the reply as it came, with its text and its calls."
    expect_equal("The model's text in request 2", said(trace, 2, "assistant"), [remark], whole)


@stage(3)
def test_text_beside_the_last_call_is_no_answer_either(run_agent, tools, trace):
    """max_steps is 2, and every reply says "Let me check." and asks for a tool."""
    scenes.endless_calls(run_agent, tools, trace, 2, "Let me check.", max_steps=2)


@stage(3, cause="A reply with neither text nor calls is no answer: its status is `empty`.")
@pytest.mark.parametrize(
    ("shape", "reply"),
    [
        ("content None and no calls", say(None)),
        (
            'content "" and tool_calls [], though finish_reason promises calls',
            {"content": "", "tool_calls": [], "finish_reason": "tool_calls"},
        ),
    ],
    ids=["none", "blank"],
)
def test_an_empty_reply_is_no_answer(run_agent, tools, shape, reply):
    """The reply has {shape}."""
    expect_result(run_agent(scripted(reply), "Oslo?", tools), "", "empty")


@stage(3, cause="`tool_calls` may be None or `[]`, and both mean no calls. Do not test `is None`.")
def test_an_empty_list_of_calls_is_no_call(run_agent, tools):
    """The answer comes with tool_calls: []."""
    chat = scripted({"content": "It is 4 C.", "tool_calls": []})
    expect_result(run_agent(chat, "Oslo?", tools), "It is 4 C.", "answered")


@stage(3, cause="An id is unique only within its reply. Do not skip or store results by id.")
def test_a_call_id_may_come_again(run_agent, tools, trace, token):
    """The server numbers each reply's calls from call_0, so two calls share an id."""
    calls = [Call("get_weather", {"city": city}, id="call_0") for city in ("Oslo", "Lima")]
    run_agent(scripted(*calls, "Lima."), "Warmer?", tools)
    expect_tools_ran(trace, calls)
    expect_tool_results(trace, 3, token("Oslo"), token("Lima"))


@stage(3, cause="Every call gets a tool message, a broken one too. `run_tool_call` handles it.")
def test_a_cut_off_call_does_not_spoil_a_whole_one(run_agent, tools, trace, token):
    """The reply ran out of tokens in the middle of its second call."""
    reply = say(None, weather("Oslo"), Call("get_weather", '{"city": "Li'), finish_reason="length")
    result = run_agent(scripted(reply, "Cold."), "Oslo and Lima?", tools)
    expect_tool_results(trace, 2, token("Oslo"), "Error")
    expect_result(result, "Cold.", "answered")


@stage(3)
def test_the_reply_is_kept_whole(run_agent, tools, trace, token):
    """The reply has a field that the SDK does not know: reasoning_content."""
    scenes.reasoning_returns(run_agent, tools, trace, token)
