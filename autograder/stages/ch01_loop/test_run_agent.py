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
from autograder.checking.rules import Cause, Rule, Wrote, calls
from autograder.stages import scenes
from autograder.stages.scenes import (
    EVERY_CALL,
    STEP_LIMIT,
    THE_ANSWER,
    WHOLE_HISTORY,
    expect_tool_results,
    weather,
)
from course import call, say, scripted
from course.models.script import Call

KEPT_WHOLE = Rule("Keep each reply in the history as it came")


@stage(1, THE_ANSWER)
def test_a_direct_answer_ends_the_run(run_agent, tools, trace, token):
    """The model needs no tool, and answers at once."""
    task, answer = f"Say hello to {token('name')}.", f"Hello, {token('name')}!"
    result = run_agent(scripted(answer), task, tools)
    expect_calls(trace, 1)
    with WHOLE_HISTORY:
        is_sent = any(task in text for text in said(trace, 1, "user"))
        expect(is_sent, "No user message in request 1 holds the task.", at=1)
    expect_result(result, answer, "answered")


@stage(1, Rule("Run them all, in order, before you go back"))
def test_a_result_goes_back_to_the_model(run_agent, tools, trace, token):
    """The model asks for the weather in Oslo, and answers once it has it."""
    answer = f"Take coat {token('answer')}."
    result = run_agent(scripted(weather("Oslo"), answer), "Weather in Oslo?", tools)
    expect_tools_ran(trace, [weather("Oslo")])
    expect_calls(trace, 2)
    with WHOLE_HISTORY:
        expect_tool_results(trace, 2, token("Oslo"))
    with THE_ANSWER:
        expect_result(result, answer, "answered")


@stage(1, EVERY_CALL)
def test_every_call_in_a_reply_is_answered(run_agent, tools, trace, token):
    """The model asks for the weather in two cities at once."""
    chat = scripted([weather("Oslo"), weather("Lima")], "Lima is warmer.")
    run_agent(chat, "Which is warmer, Oslo or Lima?", tools)
    expect_tools_ran(trace, [weather("Oslo"), weather("Lima")])
    expect_tool_results(trace, 2, token("Oslo"), token("Lima"))


@stage(1, Rule("So go round until it stops asking"))
def test_the_loop_goes_on_with_the_tools_and_the_history(run_agent, tools, trace, token):
    """The model reads a file, then asks about two cities, then answers."""
    scenes.two_rounds(run_agent, tools, trace, token)


@stage(1, Rule("The stub begins the history ... Every request holds the whole history"))
def test_the_system_prompt_comes_first(run_agent, tools, trace, token):
    """The caller passes a system prompt."""
    system = f"Sign as {token('name')}."
    run_agent(scripted(weather("Oslo"), "Cold."), "Oslo?", tools, system=system)
    for number in (1, 2):
        first = request(trace, number).messages[0]
        there = first["role"] in ("system", "developer") and system in str(first["content"])
        expect(
            there, f"Request {number} starts with {shown(first)}, not the system prompt.", at=number
        )


@stage(2, STEP_LIMIT)
def test_the_run_stops_at_max_steps(run_agent, tools, trace):
    """max_steps is 3, and the model never stops asking for tools."""
    scenes.endless_calls(run_agent, tools, trace, 3, max_steps=3)


@stage(2, STEP_LIMIT)
def test_the_step_limit_is_eight_by_default(run_agent, tools, trace):
    """max_steps is not given, and the model never stops asking for tools."""
    scenes.endless_calls(run_agent, tools, trace, 8)


@stage(2, STEP_LIMIT)
def test_the_last_allowed_call_may_answer(run_agent, tools):
    """max_steps is 3, and the model answers in its third reply."""
    chat = scripted([weather("Oslo"), weather("Lima"), weather("Rome")], weather("Cairo"), "Cairo.")
    expect_result(run_agent(chat, "Warmest?", tools, max_steps=3), "Cairo.", "answered")


@stage(2, Rule("A failing tool does not end the run"))
def test_the_run_survives_failing_calls(run_agent, tools, trace, token):
    """One tool raises and another does not exist. Then the model gets it right."""
    chat = scripted([weather("Atlantis"), call("get_forecast")], weather("Oslo"), "Cold.")
    result = run_agent(chat, "Weather?", tools)
    expect_tool_results(trace, 3, token("Atlantis"), "Error", token("Oslo"))
    expect_result(result, "Cold.", "answered")


@stage(2, scenes.NOTHING_KEPT)
def test_a_run_starts_from_nothing(run_agent, tools, trace, token):
    """Two tasks are run, one after the other."""
    scenes.two_runs(run_agent, tools, trace, token)


@stage(2, scenes.HTTP_ERRORS)
def test_an_http_error_passes_through(run_agent, tools):
    """The server refuses the API key."""
    expect_http_error_passes(lambda chat: run_agent(chat, "Oslo?", tools))


@stage(
    3,
    Rule(
        "and servers get it wrong. Go by",
        Cause(
            "Your code goes by `finish_reason`, which servers get wrong. Look at "
            "`reply.tool_calls` alone.",
            Wrote(r"finish_reason (==|!=|in|not in) "),
            calls(1),
        ),
    ),
)
def test_calls_run_whatever_finish_reason_says(run_agent, tools, trace):
    """A reply holds a call, but its finish_reason is "stop"."""
    chat = scripted(say("", weather("Oslo"), finish_reason="stop"), "Cold.")
    result = run_agent(chat, "Oslo?", tools)
    expect_tools_ran(trace, [weather("Oslo")])
    expect_result(result, "Cold.", "answered")


@stage(3, Rule("Text beside calls is not the answer"))
def test_text_beside_a_call_is_not_the_answer(run_agent, tools, trace, token):
    """The model says "Let me look." and asks for a tool in the same reply."""
    remark = f"Let me look, {token('name')}."
    result = run_agent(scripted(say(remark, weather("Oslo")), "Cold."), "Oslo?", tools)
    expect_result(result, "Cold.", "answered")
    with KEPT_WHOLE:
        expect_equal("The model's text in request 2", said(trace, 2, "assistant"), [remark])


@stage(3, Rule("If it has not answered by then ... Text beside calls is not the answer"))
def test_text_beside_the_last_call_is_no_answer_either(run_agent, tools, trace):
    """max_steps is 2, and every reply says "Let me check." and asks for a tool."""
    scenes.endless_calls(run_agent, tools, trace, 2, "Let me check.", max_steps=2)


@stage(3, Rule("both mean no calls ... A reply with neither text nor calls"))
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


@stage(
    3,
    Rule(
        "both mean no calls",
        Cause(
            "`tool_calls` can be `[]`, which is not None but means no calls too.",
            Wrote(r"calls (is|is not|==|!=) None"),
        ),
    ),
)
def test_an_empty_list_of_calls_is_no_call(run_agent, tools):
    """The answer comes with tool_calls: []."""
    chat = scripted({"content": "It is 4 C.", "tool_calls": []})
    expect_result(run_agent(chat, "Oslo?", tools), "It is 4 C.", "answered")


@stage(3, Rule("A later reply may use the same call ids"))
def test_a_call_id_may_come_again(run_agent, tools, trace, token):
    """The server numbers each reply's calls from call_0, so two calls share an id."""
    both = [Call("get_weather", {"city": city}, id="call_0") for city in ("Oslo", "Lima")]
    run_agent(scripted(*both, "Lima."), "Warmer?", tools)
    expect_tools_ran(trace, both)
    expect_tool_results(trace, 3, token("Oslo"), token("Lima"))


@stage(3, Rule("Run them all, in order ... A failing tool does not end the run"))
def test_a_cut_off_call_does_not_spoil_a_whole_one(run_agent, tools, trace, token):
    """The reply ran out of tokens in the middle of its second call."""
    reply = say(None, weather("Oslo"), Call("get_weather", '{"city": "Li'), finish_reason="length")
    result = run_agent(scripted(reply, "Cold."), "Oslo and Lima?", tools)
    expect_tool_results(trace, 2, token("Oslo"), "Error")
    expect_result(result, "Cold.", "answered")


@stage(3, KEPT_WHOLE)
def test_the_reply_is_kept_whole(run_agent, tools, trace, token):
    """The reply has a field that the SDK does not know: reasoning_content."""
    scenes.reasoning_returns(run_agent, tools, trace, token)
