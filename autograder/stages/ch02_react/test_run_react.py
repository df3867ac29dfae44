import pytest

from autograder.checking.expect import (
    expect_calls,
    expect_equal,
    expect_http_error_passes,
    expect_result,
    expect_tools_ran,
    stage,
)
from autograder.stages import scenes
from autograder.stages.scenes import weather
from course import Toolbox, call, say, scripted
from course.models.script import Call

ONE_THOUGHT = "Keep one thought for every model call, the last one too, and before any return."


@stage(1)
def test_it_is_still_the_tool_loop(run_react, tools, trace, token):
    """The model reads a file, then asks about two cities, then answers."""
    scenes.two_rounds(run_react, tools, trace, token)


@stage(1, cause=ONE_THOUGHT)
def test_the_content_is_the_thought(run_react, tools, token):
    """The model says why it makes two calls, and then answers."""
    why, answer = f"I need {token('why')} for both.", f"Lima, by {token('answer')}."
    chat = scripted(say(why, weather("Oslo"), weather("Lima")), answer)
    expect_equal("result.thoughts", run_react(chat, "Warmer?", tools).thoughts, [why, answer])


@stage(
    1,
    cause="The thought is `reasoning_content` if there is any, else the content, else "
    '`""`. The answer is always the content.',
)
def test_reasoning_comes_before_content(run_react, tools, token):
    """The first reply has reasoning and text, the second neither, and the answer has both."""
    first, last = f"Try {token('first')}.", f"So {token('last')}."
    chat = scripted(
        say("One moment.", weather("Oslo"), reasoning=first),
        weather("Lima"),
        say("Lima.", reasoning=last),
    )
    result = run_react(chat, "Warmer?", tools)
    expect_equal("result.thoughts", result.thoughts, [first, "", last])
    expect_result(result, "Lima.", "answered")


@stage(
    2,
    cause="Stop with the status `stuck` at the third identical reply, before its calls run. "
    "Compare names and arguments: a call's id is new every time.",
)
def test_a_third_identical_reply_is_stuck(run_react, tools, trace):
    """The model asks for the weather in Oslo again and again, with a new excuse each time."""
    chat = scripted(*(say(f"Try {n}.", weather("Oslo")) for n in range(1, 9)))
    result = run_react(chat, "Oslo?", tools)
    expect_calls(trace, 3)
    expect_tools_ran(trace, [weather("Oslo")] * 2)
    expect_result(result, "", "stuck")
    expect_equal("result.thoughts", result.thoughts, ["Try 1.", "Try 2.", "Try 3."], ONE_THOUGHT)


@stage(2, cause="Two calls are the same only if both the name and the arguments are.")
def test_other_arguments_or_another_tool_are_progress(run_react, tools):
    """The model uses one tool for three cities, then three tools with the same arguments."""
    cities = [weather(city) for city in ("Oslo", "Lima", "Rome")]
    chat = scripted(*cities, call("search", city="Rome"), call("read_file", city="Rome"), "Rome.")
    expect_result(run_react(chat, "Warmest?", tools), "Rome.", "answered")


@stage(
    2, cause="Only three replies in a row count. Anything else in between starts the count anew."
)
def test_repeats_that_are_not_in_a_row_are_fine(run_react, tools):
    """The model asks about Oslo twice, about Lima, and about Oslo twice more."""
    oslo = weather("Oslo")
    chat = scripted(oslo, oslo, weather("Lima"), oslo, oslo, "Lima.")
    expect_result(run_react(chat, "Warmer?", tools), "Lima.", "answered")


@stage(2, cause="The fuse is still needed: a model can wander without ever repeating itself.")
@pytest.mark.parametrize(
    ("limit", "options"), [(3, {"max_steps": 3}), (8, {})], ids=["3", "default"]
)
def test_the_fuse_keeps_the_thoughts(run_react, tools, trace, limit, options):
    """max_steps is {limit}, and the model never stops asking for new things."""
    result = scenes.endless_calls(run_react, tools, trace, limit, "Let me check.", **options)
    expect_equal("result.thoughts", result.thoughts, ["Let me check."] * limit, ONE_THOUGHT)


@stage(2, cause="Make the lists of thoughts and of earlier calls anew for each run.")
def test_react_starts_from_nothing(run_react, tools, trace, token):
    """Three tasks are run, one after the other."""
    result = scenes.two_runs(run_react, tools, trace, token)
    expect_equal("The second run's thoughts", result.thoughts, ["Done."])
    chat = scripted(weather("Oslo"), weather("Oslo"), "Cold.")
    expect_result(run_react(chat, "Oslo?", tools), "Cold.", "answered")


@stage(2)
def test_react_lets_an_http_error_through(run_react, tools):
    """The server refuses the API key."""
    expect_http_error_passes(lambda chat: run_react(chat, "Oslo?", tools))


@stage(3)
def test_reasoning_goes_back_with_its_message(run_react, tools, trace, token):
    """A reasoning model sends reasoning_content beside its call."""
    scenes.reasoning_returns(run_react, tools, trace, token)


@stage(3, cause="Compare the decoded arguments, not their JSON text.")
def test_spacing_and_key_order_hide_no_repeat(run_react):
    """The model makes one call three times, with its JSON spelled in three ways."""

    def route(start: str, end: str) -> str:
        """Plan a route."""
        return "No route."

    spellings = [
        '{"start": "A", "end": "B"}',
        '{"start":"A","end":"B"}',
        '{"end": "B", "start": "A"}',
    ]
    chat = scripted(*(Call("route", spelling) for spelling in spellings), "I give up.")
    expect_result(run_react(chat, "From A to B?", Toolbox([route])), "", "stuck")


@stage(3, cause="Arguments that are not valid JSON cannot be decoded. Compare their text instead.")
def test_broken_arguments_can_be_compared(run_react, tools, trace):
    """The model sends three different cut-off calls, and then repeats the last one twice."""
    broken = [Call("get_weather", '{"city": "' + start) for start in ("Os", "Li", "Ro", "Ro", "Ro")]
    result = run_react(scripted(*broken, "I give up."), "Weather?", tools)
    expect_calls(trace, 5)
    expect_result(result, "", "stuck")


@stage(3, cause="Compare whole replies: all their calls, not only the first.")
def test_a_reply_repeats_only_if_all_its_calls_do(run_react, tools, trace):
    """Every reply asks about Oslo and one more city. The last three name the same one."""
    others = ("Lima", "Cairo", "Rome", "Rome", "Rome")
    chat = scripted(*([weather("Oslo"), weather(city)] for city in others), "Cairo.")
    result = run_react(chat, "Warmest?", tools)
    expect_calls(trace, 5)
    expect_result(result, "", "stuck")


@stage(3, cause="Reasoning is never the answer. With no text and no calls, the status is `empty`.")
def test_reasoning_alone_is_an_empty_reply(run_react, tools):
    """The model spends all its tokens on reasoning, and sends neither text nor a call."""
    result = run_react(scripted(say(None, reasoning="Hmm.")), "Oslo?", tools)
    expect_result(result, "", "empty")
    expect_equal("result.thoughts", result.thoughts, ["Hmm."], ONE_THOUGHT)
