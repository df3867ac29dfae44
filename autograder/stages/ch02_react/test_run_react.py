import pytest

from autograder.checking.expect import (
    Mismatch,
    expect_equal,
    expect_result,
    expect_tools_ran,
    stage,
)
from autograder.checking.rules import Cause, Rule, Wrote, lacks, raised
from autograder.stages import scenes
from autograder.stages.ch02_react.shared import loop_scenes, only
from autograder.stages.scenes import weather
from course import Toolbox, call, say, scripted
from course.models.script import Call

THOUGHTS = Rule(
    "`thoughts` has one text for every model call",
    Cause(
        "The default of `getattr` serves only when the field is missing. A server can also send "
        "it as null, so fall back with `or`.",
        Wrote(r"getattr\(\w+, 'reasoning_content', \w+\.content"),
        lambda seen: seen.trace.model_calls[0].reply["reasoning_content"] is None,
        lambda seen: not seen.got[0],
    ),
)
ALWAYS_THOUGHTS = Rule("`thoughts` has one text for every model call ... However the run ends")
STUCK = "When a third reply in a row makes the same calls"
SAME_CALLS = f"{STUCK} ... Calls are the same when"
DECODED = "Compare arguments after decoding them"
ALL_CALLS = f"{STUCK} ... A reply is a repeat only if"

OSLO, LIMA, ROME = weather("Oslo"), weather("Lima"), weather("Rome")


@pytest.fixture
def one_tool(tools):
    return only(tools, "get_weather")


def route(start: str, via: list[object] | None = None, end: str = "") -> str:
    """Plan a route."""
    return "No route."


def expect_not_stuck(run_react, tools, trace, *replies):
    """After these replies the model answers, and that is the result."""
    result = run_react(scripted(*replies, "Done."), "Find out.", tools)
    if result.status == "stuck":
        number = len(trace.model_calls)
        happened = f"Your code stopped at reply {number} with the status 'stuck'. It should go on."
        raise Mismatch(happened, at=number, got="stuck", wanted="answered")
    with scenes.THE_ANSWER:
        expect_result(result, "Done.", "answered")


def expect_stuck(run_react, tools, trace, *replies):
    """The run is stuck at the last of these replies."""
    result = run_react(scripted(*replies, "I give up."), "Find out.", tools)
    made, last = len(trace.model_calls), len(replies)
    if made != last:
        did = f"went on after reply {last}" if made > last else f"stopped at reply {made}"
        happened = f"Your code {did}, and returned the status {result.status!r}."
        happened += f"\nIt should stop at reply {last}, the third in a row with the same calls."
        raise Mismatch(happened, at=min(made, last), got=made, wanted=last)
    expect_result(result, "", "stuck")
    return result


@stage(1, Rule("It is `run_agent`, with the same rules"))
def test_it_is_still_the_tool_loop(run_react, tools, trace, token):
    """The model reads a file, then asks about two cities, then answers."""
    scenes.two_rounds(run_react, tools, trace, token)


@stage(1)
@loop_scenes(1)
def test_react_works_as_the_loop_does(run_react, one_tool, trace, token, scenario, scene, rule):
    """{scenario}."""
    scene(run_react, one_tool, trace, token)


@stage(1, THOUGHTS)
def test_the_content_is_the_thought(run_react, one_tool, token):
    """The model says why it makes two calls, with reasoning_content null. Then it answers."""
    why, answer = f"I need {token('why')}.\nFor both.", f"Lima, by {token('answer')}."
    chat = scripted(say(why, OSLO, LIMA) | {"reasoning_content": None}, answer)
    expect_equal("result.thoughts", run_react(chat, "Warmer?", one_tool).thoughts, [why, answer])


@stage(1, THOUGHTS)
def test_reasoning_comes_before_content(run_react, one_tool, token):
    """The first reply has reasoning and text, the second neither, and the answer has both."""
    first, last = f"Try {token('first')}.", f"So {token('last')}."
    chat = scripted(say("One moment.", OSLO, reasoning=first), LIMA, say("Lima.", reasoning=last))
    result = run_react(chat, "Warmer?", one_tool)
    expect_equal("result.thoughts", result.thoughts, [first, "", last])
    with scenes.THE_ANSWER:
        expect_result(result, "Lima.", "answered")


@stage(
    2,
    Rule(
        SAME_CALLS,
        Cause(
            "Your code never reads a call's name or its arguments. Whole calls differ every time, "
            "because each has a new id.",
            lacks(r"function|\bname\b|arguments|dump|dict\(|json"),
            Wrote(r"[=!]= .*tool_calls|tool_calls\)? [=!]=|append\(\w+\.tool_calls\)"),
            lambda seen: seen.got == seen.wanted + 1,
        ),
    ),
)
def test_a_third_identical_reply_is_stuck(run_react, one_tool, trace):
    """The model asks about Lima, and then about Oslo three times, with a new excuse each time."""
    excuses = ["Try 1.", "Try 2.", "Try 3."]
    result = expect_stuck(run_react, one_tool, trace, LIMA, *(say(e, OSLO) for e in excuses))
    expect_tools_ran(trace, [LIMA, OSLO, OSLO])
    with ALWAYS_THOUGHTS:
        expect_equal("result.thoughts", result.thoughts, ["", *excuses])


@stage(2, Rule(SAME_CALLS))
def test_a_failing_call_can_be_repeated(run_react, one_tool, trace):
    """The model makes the same call three times, and the tool raises."""
    expect_stuck(run_react, one_tool, trace, *[weather("Atlantis")] * 3)


@stage(2, Rule(SAME_CALLS))
@pytest.mark.parametrize(
    ("change", "other"),
    [
        ("another tool", call("book", start="New York", end="Lima")),
        ("another value", call("route", start="New York", end="Rome")),
        ("its values swapped", call("route", start="Lima", end="New York")),
        ("another name for an argument", call("route", start="New York", ends="Lima")),
        ("a value in lower case", call("route", start="new york", end="Lima")),
        ("a value without its space", call("route", start="NewYork", end="Lima")),
    ],
    ids=["tool", "value", "swapped", "key", "case", "space"],
)
def test_another_call_is_progress(run_react, trace, change, other):
    """The model makes one call, then a call with {change}, and then the first again."""
    first = call("route", start="New York", end="Lima")
    replies = [say("Let me see.", made) for made in (first, other, first)]
    expect_not_stuck(run_react, Toolbox([route]), trace, *replies)


@stage(2, Rule(STUCK))
def test_repeats_that_are_not_in_a_row_are_fine(run_react, one_tool, trace):
    """The model asks about Oslo twice, about Lima twice, and about Oslo twice more."""
    expect_not_stuck(run_react, one_tool, trace, OSLO, OSLO, LIMA, LIMA, OSLO, OSLO)


@stage(2, scenes.STEP_LIMIT)
@pytest.mark.parametrize(
    ("limit", "options"), [(3, {"max_steps": 3}), (8, {})], ids=["3", "default"]
)
def test_the_step_limit_keeps_the_thoughts(run_react, tools, trace, limit, options):
    """max_steps is {limit}, and the model never stops asking for new things."""
    search = only(tools, "search")
    result = scenes.endless_calls(run_react, search, trace, limit, "Let me check.", **options)
    with ALWAYS_THOUGHTS:
        expect_equal("result.thoughts", result.thoughts, ["Let me check."] * limit)


@stage(2, scenes.NOTHING_KEPT)
def test_react_starts_from_nothing(run_react, one_tool, trace, token):
    """Three tasks are run, one after the other."""
    second = scenes.two_runs(run_react, one_tool, trace, token)
    expect_equal("The second run's thoughts", second.thoughts, ["Done."])
    expect_not_stuck(run_react, one_tool, trace, OSLO, OSLO)
    expect_equal("After the third run, the second run's thoughts", second.thoughts, ["Done."])


@stage(2)
@loop_scenes(2)
def test_react_holds_as_the_loop_does(run_react, one_tool, trace, token, scenario, scene, rule):
    """{scenario}."""
    scene(run_react, one_tool, trace, token)


@stage(3)
@loop_scenes(3)
def test_react_takes_real_replies(run_react, one_tool, trace, token, scenario, scene, rule):
    """{scenario}."""
    scene(run_react, one_tool, trace, token)


@stage(3, Rule(f"{STUCK} ... {DECODED}"))
def test_spacing_and_key_order_hide_no_repeat(run_react, trace):
    """The model makes one call three times, with its JSON spelled in three ways."""
    spellings = [
        '{"start": "Köln", "via": [{"town": "B", "nights": 2}]}',
        '{"start":"K\\u00f6ln","via":[{"town":"B","nights":2}]}',
        '{"via": [{"nights": 2, "town": "B"}],\n "start": "Köln"}',
    ]
    expect_stuck(run_react, Toolbox([route]), trace, *(Call("route", one) for one in spellings))


@stage(3, Rule(SAME_CALLS))
def test_the_order_of_a_list_matters(run_react, trace):
    """The model asks for a route via B and C, then via C and B, and then via B and C again."""
    routes = [call("route", start="A", via=list(towns)) for towns in ("BC", "CB", "BC")]
    expect_not_stuck(run_react, Toolbox([route]), trace, *routes)


@stage(
    3,
    Rule(
        f"{STUCK} ... {DECODED} ... If they are not valid JSON",
        Cause(
            "`json.loads` raises on arguments that are cut off. Catch its `ValueError`, and "
            "compare their text.",
            lambda seen: type(seen.error).__name__ == "JSONDecodeError",
            Wrote(r"loads\("),
        ),
    ),
)
def test_broken_arguments_can_be_compared(run_react, one_tool, trace):
    """The model sends three cut-off calls that are not all equal, then three that are."""
    texts = ['{"city": "New Y', '{"city": "NewY', '{"city": "New Y']
    broken = [Call("get_weather", text) for text in texts]
    expect_stuck(run_react, one_tool, trace, *broken, *[Call("search", texts[-1])] * 3)


@stage(
    3,
    Rule(
        f"{STUCK} ... {DECODED}",
        Cause(
            "Valid JSON need not be an object, so what `json.loads` gives may not be a dict.",
            raised(AttributeError, "'(list|int|NoneType)' object has no attribute '(items|keys)'"),
        ),
    ),
)
def test_arguments_need_not_be_an_object(run_react, one_tool, trace):
    """The arguments are 7, and then three times a list, spaced in two ways."""
    texts = ["7", '["Oslo"]', '[ "Oslo" ]', '["Oslo"]']
    expect_stuck(run_react, one_tool, trace, *(Call("get_weather", text) for text in texts))


@stage(3, Rule(ALL_CALLS))
def test_a_reply_repeats_only_if_all_its_calls_do(run_react, one_tool, trace):
    """Every reply asks about three cities. The middle one changes, and then stays the same."""
    replies = [[OSLO, weather(city), ROME] for city in ("Lima", "Cairo", "Cairo", "Cairo")]
    expect_stuck(run_react, one_tool, trace, *replies)


@stage(3, Rule(ALL_CALLS))
@pytest.mark.parametrize(
    ("change", "replies"),
    [
        ("adds a call", [[LIMA], [LIMA], [LIMA, OSLO]]),
        ("drops a call", [[LIMA, OSLO], [LIMA, OSLO], [LIMA]]),
    ],
    ids=["more", "fewer"],
)
def test_more_or_fewer_calls_are_no_repeat(run_react, one_tool, trace, change, replies):
    """Two replies make the same calls, and the third {change}."""
    expect_not_stuck(run_react, one_tool, trace, *replies)


@stage(3, Rule("Reasoning is never the answer ... A reply with neither text nor calls"))
def test_reasoning_alone_is_an_empty_reply(run_react, one_tool):
    """The model spends all its tokens on reasoning, and sends neither text nor a call."""
    result = run_react(scripted(say(None, reasoning="Hmm.")), "Oslo?", one_tool)
    expect_result(result, "", "empty")
    with ALWAYS_THOUGHTS:
        expect_equal("result.thoughts", result.thoughts, ["Hmm."])


@stage(3, ALWAYS_THOUGHTS)
def test_a_reply_with_nothing_has_a_thought_too(run_react, one_tool):
    """The reply has no reasoning, no text and no call."""
    expect_equal("result.thoughts", run_react(scripted(say(None)), "?", one_tool).thoughts, [""])
