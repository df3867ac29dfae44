import re

import pytest

from autograder.checking.difference import short
from autograder.checking.expect import (
    expect,
    expect_calls,
    expect_equal,
    expect_http_error_passes,
    expect_not_sent,
    expect_result,
    expect_sent,
    expect_tools_ran,
    request,
    stage,
)
from autograder.checking.rules import Cause, Rule, Wrote, calls, lacks, raised
from autograder.stages.ch02_react.shared_transcript import (
    EVERY_REQUEST,
    TWO_MESSAGES,
    expect_kept,
    expect_observation,
    expect_text_protocol,
    parser_errors,
    round_of,
)
from autograder.stages.scenes import weather
from course import Toolbox, call, say, scripted

OSLO = "Thought: I need the weather.\nAction: get_weather[Oslo]"
DONE = "Thought: I have it.\nAction: Finish[Cold.]"

FINAL = Rule("A `Final` ends the run")
RUN_IT = "Run an `Action` with"
TROUBLE = "Trouble goes back as the Observation"
LIMIT = Rule("Every model call counts against `max_steps`, bad replies too. Then return")
PASSES_THROUGH = Rule("HTTP errors pass through")
CUT = "From the first `Observation:` label on"
FIRST_WINS = Rule(
    f"The first action or answer wins ... {RUN_IT}",
    Cause(
        "Your code took the answer that the model drew from its own Observation. The action "
        "comes before it, and has to run.",
        lambda seen: seen.token("guess") in seen.returned.answer,
    ),
)


@stage(1, FINAL)
def test_finish_ends_the_run(run_text_react, tools, trace, token):
    """The model needs no tool, and finishes at once."""
    task, answer = f"Say hello to {token('name')}.", f"Hello, {token('name')}!\nHow are you?"
    result = run_text_react(scripted(f"Thought: Easy.\nAction: Finish[{answer}]"), task, tools)
    expect_result(result, answer, "answered")
    with EVERY_REQUEST:
        expect_sent(trace, 1, "the task and the tools' names", task, *tools)
    expect_text_protocol(trace)


@stage(1, Rule(f"Each round that does not finish ... {RUN_IT}"))
def test_an_action_is_followed_by_its_observation(run_text_react, tools, trace, token):
    """The model asks for the weather in Oslo, then finishes."""
    result = run_text_react(scripted(OSLO, DONE), "Weather in Oslo?", tools)
    with Rule(RUN_IT):
        expect_tools_ran(trace, [weather("Oslo")])
    with TWO_MESSAGES:
        expect_observation(trace, 2, f"12 C at station {token('Oslo')}")
        expect_kept(trace, 2, "I need the weather.", "get_weather[Oslo]")
        times = request(trace, 2).text.count(token("Oslo"))
        expect(times == 1, f"Request 2 holds the result {times} times, and not once.", at=2)
    with FINAL:
        expect_result(result, "Cold.", "answered")


@stage(1, EVERY_REQUEST)
def test_the_transcript_grows(run_text_react, tools, trace, token):
    """The model takes three steps, of which the last repeats the first. Then it answers."""
    chat = scripted(OSLO, "Action: search\nAction Input: coats", OSLO, "Final Answer: A coat.")
    result = run_text_react(chat, f"Trip {token('task')}?", tools)
    with Rule(RUN_IT):
        expect_tools_ran(trace, [weather("Oslo"), call("search", query="coats"), weather("Oslo")])
    for number, word in enumerate(["Oslo", "coats", "Oslo"], 2):
        with TWO_MESSAGES:
            expect_observation(trace, number, token(word))
            expect_kept(trace, number, word)
    expect_sent(trace, 4, "the task and the tools' names", token("task"), *tools)
    expect_text_protocol(trace)
    with FINAL:
        expect_result(result, "A coat.", "answered")


@stage(1, Rule("Each round that does not finish ... `as_text` turns any result into text"))
def test_any_result_goes_back(run_text_react, trace, token):
    """A tool returns a dict, the number 0, an empty list, and a long text of several lines."""
    page = f'"{token("top")}"\n{"and so on " * 500}\n{token("end")}'
    results = {"dict": {"code": token("code")}, "zero": 0, "list": [], "page": page}

    def look(name: str) -> object:
        """Look."""
        return results[name]

    chat = scripted(*(f"Action: look[{name}]" for name in results), DONE)
    run_text_react(chat, "Look.", Toolbox([look]))
    expect_observation(trace, 2, "code", token("code"))
    expect_observation(trace, 3, "0")
    expect_observation(trace, 4, "[]")
    expect_observation(trace, 5, token("top"), token("end"), page)


@stage(2, Rule(TROUBLE))
def test_a_format_error_goes_back(run_text_react, tools, trace):
    """After a good step, one reply has no action, and the next is cut off. The last is right."""
    chat = scripted(OSLO, "Thought: Hm.", "Action: search[co", DONE)
    with parser_errors(run_text_react, trace) as errors:
        result = run_text_react(chat, "Oslo?", tools)
    expect_tools_ran(trace, [weather("Oslo")])
    for number, words in [(3, "Hm."), (4, "search[co")]:
        expect_observation(trace, number)
        messages, observation = errors[number - 1], round_of(trace, number)[1]
        # Word by word, since a message may have been quoted or wrapped.
        if not any(all(w in observation for w in re.findall(r"\w+", m)) for m in messages):
            expect_observation(trace, number, *messages[-1:])
        with Rule("A bad reply goes into the history"):
            expect_kept(trace, number, words)
    expect_text_protocol(trace)
    with FINAL:
        expect_result(result, "Cold.", "answered")


@stage(2, Rule(TROUBLE))
def test_an_unknown_tool_goes_back(run_text_react, tools, trace):
    """The model asks for get_forecast and then for weather. No tool has either name."""
    chat = scripted("Action: get_forecast[Oslo]", "Action: weather[Oslo]", DONE)
    result = run_text_react(chat, "Oslo?", tools)
    expect_tools_ran(trace, [])
    for number, name in [(2, "get_forecast"), (3, "weather")]:
        expect_observation(trace, number, *tools)
        with TWO_MESSAGES:
            expect_kept(trace, number, name)
    expect_result(result, "Cold.", "answered")


@stage(2, Rule(TROUBLE))
def test_a_tools_error_goes_back(run_text_react, trace, token):
    """The tool raises a RuntimeError, a KeyError, a ValueError and an OSError, in turn."""
    errors = {kind.__name__: kind(token(kind.__name__)) for kind in (RuntimeError, KeyError)}
    errors |= {"ValueError": ValueError(token("ValueError"))}
    errors |= {"OSError": OSError(2, token("OSError"))}

    def fail(kind: str) -> str:
        """Fail."""
        raise errors[kind]

    chat = scripted(*(f"Action: fail[{kind}]" for kind in errors), DONE)
    result = run_text_react(chat, "Try.", Toolbox([fail]))
    for number, kind in enumerate(errors, 2):
        expect_observation(trace, number, token(kind))
        with TWO_MESSAGES:
            expect_kept(trace, number, f"fail[{kind}]")
    expect_result(result, "Cold.", "answered")


@stage(2, LIMIT)
@pytest.mark.parametrize(
    ("habit", "reply", "limit", "options"),
    [
        ("acts", OSLO, 8, {}),
        ("sends junk", "I am not sure.", 3, {"max_steps": 3}),
        ("asks for an unknown tool", "Action: get_forecast[Oslo]", 2, {"max_steps": 2}),
        ("makes a tool raise", "Action: get_weather[Atlantis]", 2, {"max_steps": 2}),
    ],
    ids=["actions", "junk", "unknown", "raises"],
)
def test_every_reply_counts_against_the_step_limit(
    run_text_react, tools, trace, habit, reply, limit, options
):
    """max_steps is {limit}, and the model {habit} for ever."""
    result = run_text_react(scripted(*[reply] * (limit + 2)), "Oslo?", tools, **options)
    expect_calls(trace, limit)
    expect_result(result, "", "limit")


@stage(2, Rule("A `Final` ends the run ... Every model call counts against `max_steps`"))
def test_the_last_allowed_reply_may_finish(run_text_react, tools):
    """max_steps is 2. The first reply is bad, and the second finishes."""
    result = run_text_react(scripted("I am not sure.", DONE), "Oslo?", tools, max_steps=2)
    expect_result(result, "Cold.", "answered")


@stage(2, PASSES_THROUGH)
def test_text_react_starts_from_nothing(run_text_react, tools, trace, token):
    """Two tasks are run, one after the other."""
    run_text_react(scripted(OSLO, DONE), f"Task {token('first')}", tools)
    run_text_react(scripted(DONE), "Another task", tools)
    expect_not_sent(trace, 3, "part of the first run", token("first"), token("Oslo"))


@stage(2, PASSES_THROUGH)
@pytest.mark.parametrize("steps", [0, 1])
def test_text_react_lets_an_http_error_through(run_text_react, tools, steps):
    """The server refuses the API key, after {steps} good steps."""
    expect_http_error_passes(lambda chat: run_text_react(chat, "Oslo?", tools), *[OSLO] * steps)


def leaked(seen):
    return seen.got == seen.token("invented")


@stage(3)
@pytest.mark.parametrize(
    ("label", "rule"),
    [
        (
            "Observation:",
            Rule(
                CUT,
                Cause(
                    "`stop` cannot be your only defence, and no line of your code looks for an "
                    "Observation in the reply. Cut it yourself before you keep it.",
                    leaked,
                    lacks(r"LABEL|^(?!.*(stop=|'content'|content=)).*Observation"),
                    lacks(r"split|partition|find|index|re\.|\[\w*:\w*\]"),
                ),
            ),
        ),
        *(
            (
                label,
                Rule(
                    CUT,
                    Cause(
                        "Your code never calls `plain_labels`. Cut after it has made the labels "
                        "plain, so that a decorated one is found too.",
                        leaked,
                        lacks(r"plain_labels"),
                    ),
                ),
            )
            for label in ("**Observation 1:**", "  Observation：")
        ),
    ],
    ids=["plain", "decorated", "full-width"],
)
def test_an_invented_observation_is_dropped(run_text_react, tools, trace, token, label, rule):
    """The server ignores stop. The model acts, writes its own "{label}" twice, and answers."""
    invented = f"{label} 31 C at {token('invented')}\nThought: {token('more')}\n{label} Dry."
    reply = f"{OSLO}\n{invented}\nFinal Answer: Hot, {token('guess')}."
    result = run_text_react(scripted(reply, DONE, on_stop="ignore"), "Oslo?", tools)
    with FIRST_WINS:
        expect_tools_ran(trace, [weather("Oslo")])
    made_up = map(token, ("invented", "more", "guess"))
    expect_not_sent(trace, 2, "what the model made up", *made_up)
    kept = round_of(trace, 2)[0]
    happened = f"In request 2, the model's last reply still has the label: {short(kept)}."
    expect("Observation" not in kept, happened, at=2)
    with TWO_MESSAGES:
        expect_kept(trace, 2, "I need the weather.", "get_weather[Oslo]")
        expect_observation(trace, 2, token("Oslo"))
    with FINAL:
        expect_result(result, "Cold.", "answered")


@stage(
    3,
    Rule(
        f"{CUT} ... That holds for a bad reply too",
        Cause(
            "Your code looks for a line break before the label, but a label can start the reply.",
            leaked,
            Wrote(r"(split|partition|find|index|search)\('\\+nObservation"),
            lambda seen: seen.trace.model_calls[0].reply["content"].startswith("Observation"),
        ),
    ),
)
@pytest.mark.parametrize(
    ("place", "before"),
    [("after an unreadable action", "Action: look outside\n"), ("as its first line", "")],
    ids=["bad action", "first line"],
)
def test_an_invention_without_an_action_is_dropped_too(
    run_text_react, tools, trace, token, place, before
):
    """The server ignores stop, and the model invents an Observation {place}."""
    invented = f"{before}Observation: 31 C at {token('invented')}"
    run_text_react(scripted(invented, DONE, on_stop="ignore"), "Oslo?", tools)
    expect_not_sent(trace, 2, "what the model made up", token("invented"))
    with Rule("A bad reply goes into the history"):
        expect_kept(trace, 2, before.removeprefix("Action:").strip())


@stage(3, Rule(f"{CUT} ... What is inside a think block"))
def test_an_invention_after_a_think_block_is_dropped(run_text_react, tools, trace, token):
    """The server ignores stop, and a bold Observation comes straight after a think block."""
    invented = f"<think>Hm.</think>**Observation:** 31 C at {token('invented')}"
    run_text_react(scripted(invented, DONE, on_stop="ignore"), "Oslo?", tools)
    expect_not_sent(trace, 2, "what the model made up", token("invented"))


@stage(3, Rule(f"{CUT} ... A label counts only at the start of a line"))
def test_a_reply_may_mention_an_observation(run_text_react, tools, trace):
    """The server ignores stop, and two replies have the word Observation where it is no label."""
    step = "Thought: I recall the Observation: cold.\nAction: search[Oslo]"
    answer = "See the\nObservation deck."
    chat = scripted(step, f"Final Answer: {answer}", on_stop="ignore")
    result = run_text_react(chat, "Oslo?", tools, max_steps=2)
    expect_tools_ran(trace, [call("search", query="Oslo")])
    expect_kept(trace, 2, "cold.", "search[Oslo]")
    expect_result(result, answer, "answered")


@stage(
    3,
    Rule(
        f"A `Final` ends the run. {RUN_IT}",
        Cause(
            "The word `Finish` alone proves nothing. Ask `parse_step` whether the model is done.",
            Wrote(r"(?i)'finish' in "),
            calls(1),
        ),
    ),
)
def test_finish_inside_a_query_is_not_the_end(run_text_react, tools, trace):
    """The model searches for the finish line of a race, in a query of two lines."""
    query = 'Finish line [Oslo]\n"Final Answer:"'
    run_text_react(scripted(f"Action: search[{query}]", DONE), "Where?", tools)
    expect_tools_ran(trace, [call("search", query=query)])


@stage(
    3,
    Rule(
        "is a bad reply like any other. Keep",
        Cause(
            "`strip_think` raises `ValueError` too, and nothing in your code catches it there.",
            raised(ValueError, "ended inside <think>"),
            Wrote(r"strip_think\("),
        ),
    ),
)
@pytest.mark.parametrize(
    ("fault", "reply"),
    [("has content None", say(None)), ("ends inside a think block", "<think>Perhaps I should")],
    ids=["none", "thinking"],
)
def test_a_reply_without_a_step_is_retried(run_text_react, tools, trace, token, fault, reply):
    """The first reply {fault}, and so does the one after a good step. The last is right."""
    result = run_text_react(scripted(reply, OSLO, reply, DONE), "Oslo?", tools)
    for number in (2, 4):
        kept, observation = round_of(trace, number)
        expect_equal(f"In request {number}, the text kept for that reply", kept.strip(), "")
        with Rule(f"{TROUBLE} ... Content that is `None`"):
            expect_observation(trace, number)
            happened = f"The Observation in request {number} is the earlier step's result again."
            expect(token("Oslo") not in observation, happened, at=number)
    expect_tools_ran(trace, [weather("Oslo")])
    expect_result(result, "Cold.", "answered")


@stage(3, Rule("What is inside a think block does not count"))
def test_an_observation_in_a_think_block_costs_no_action(run_text_react, tools, trace, token):
    """The server ignores stop. The model rehearses the format while it thinks, and then acts."""
    notes = f"<think>\nAction: search[x]\nObservation: {token('notes')}\n</think>"
    chat = scripted(f"{notes}**Action:** get_weather[Oslo]", DONE, on_stop="ignore")
    run_text_react(chat, "Oslo?", tools)
    expect_tools_ran(trace, [weather("Oslo")])
    expect_not_sent(trace, 2, "a part of the think block", token("notes"))
