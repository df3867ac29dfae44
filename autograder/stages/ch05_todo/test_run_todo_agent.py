import json

import pytest

from autograder.checking.difference import short
from autograder.checking.expect import (
    Mismatch,
    expect,
    expect_calls,
    expect_equal,
    expect_not_sent,
    expect_result,
    expect_tools_ran,
    offered,
    request,
    stage,
)
from autograder.checking.rules import Cause, Rule, Wrote, lacks
from autograder.stages import scenes
from autograder.stages.ch02_react.shared import added, loop_scenes, only
from autograder.stages.scenes import weather
from course import call, say, scripted

# No wording of a reminder has these by chance.
OSLO, LIMA, ROME = ITEMS = "Visit Oslo", "Visit Lima", "Visit Rome"

THE_LOOP = Rule("It is `run_agent`, with the same rules")
STANDS = Rule("An answer stands if no item is open")
_EARLY = "If an item is open, the answer is"
SEND_BACK = Rule(
    _EARLY,
    Cause(
        "Your loop took the model's word that it was done. Read the list before you return an "
        "answer.",
        lambda seen: seen.returned.status == "answered" and seen.wanted == seen.got + 1,
        lambda seen: seen.returned.answer == seen.trace.model_calls[-1].reply["content"],
        lacks(r"\.todos|\.done|remaining|'next'"),
    ),
)
TWICE = Rule("Send back two answers in a run, at most. Return")
_QUIET = "if it makes calls, items are open ... After three quiet replies"
_ROW = f"{_QUIET} ... that is not quiet ends the row"
NO_OTHERS = Rule(f"{_QUIET} ... Add no other user messages")
NAMES = "names the open items and no others. `reminder` makes one"
COUNTS = Rule("Every model call counts against `max_steps`, so if")


def update(*items, done=()):
    """The model's list: these items, of which those in `done` are ticked."""
    return call("update_todos", todos=[f"[{'x' if i in done else ' '}] {i}" for i in items])


def searches(how_many):
    return [call("search", query=f"page {n}") for n in range(how_many)]


@pytest.fixture
def one_tool(tools):
    return only(tools, "search")


def reminders_in(trace, number):
    """The text of each user message that request `number` adds to the history."""
    return [message["content"] for message in added(trace, number) if message["role"] == "user"]


def expect_reminder(trace, number, names, every=ITEMS):
    """Request `number` ends with a user message that has these names, and no other item's."""
    texts = reminders_in(trace, number)
    if not texts:
        happened = f"Request {number} adds no user message. It should end with a reminder."
        raise Mismatch(happened, at=number, got=texts, wanted=names)
    last = added(trace, number)[-1]["role"]
    happened = f"Request {number} ends with a message of the role {last}, and not the reminder."
    expect(last == "user", happened, at=number)
    text = "\n".join(texts)
    is_quiet = request(trace, number - 1).tool_calls
    with Rule("After three quiet replies ... " * bool(is_quiet) + NAMES):
        for item in every:
            if (item in text) != (item in names):
                fault = (
                    "lacks the open item" if item in names else "names what is not an open item:"
                )
                happened = f"The reminder in request {number} {fault} {item!r}."
                raise Mismatch(f"{happened}\nIt is {short(text)}.", at=number, got=text)


def expect_reminders(trace, wanted):
    """`wanted` has the open items for each request that ends with a reminder. No other adds one."""
    for number in range(2, max(len(trace.model_calls), *wanted, 0) + 1):
        if number in wanted and not request(trace, number - 1).tool_calls:
            with Rule(f"{_EARLY} ... Send back two answers"):
                expect_reminder(trace, number, wanted[number])
        elif number in wanted:
            expect_reminder(trace, number, wanted[number])
        if extra := reminders_in(trace, number)[number in wanted :]:
            which = "a second user message" if number in wanted else "a user message"
            happened = f"Request {number} adds {which}, and should not: {short(extra[0])}."
            if number in wanted:
                with Rule("Add no other user messages"):
                    raise Mismatch(happened, at=number, got=extra[0])
            if not request(trace, number - 1).tool_calls:
                with Rule("An answer stands if no item is open ... Send back two answers"):
                    raise Mismatch(happened, at=number, got=extra[0])
            raise Mismatch(happened, at=number, got=extra[0])


@stage(1, STANDS)
def test_without_a_list_it_is_the_plain_loop(run_todo_agent, tools, trace, token):
    """The model makes no list. It reads a file, asks about two cities, and answers."""
    scenes.two_rounds(run_todo_agent, tools, trace, token)


@stage(1, STANDS)
def test_the_model_can_keep_a_list(run_todo_agent, tools, trace, token):
    """The model writes a list of one item, does it, ticks it, and answers."""
    item = f"Check {token('item')}"
    asked = [update(item), weather("Oslo"), update(item, done=[item])]
    with THE_LOOP:
        chat = scripted(asked[0], asked[1:], "Cold.", repeat=True)
        result = run_todo_agent(chat, "Oslo?", tools)
        for number in (1, 2, 3):
            what = f"The list of tools that request {number} offers"
            expect_equal(what, sorted(offered(trace, number)), sorted([*tools, "update_todos"]))
        expect_tools_ran(trace, asked)
        scenes.expect_tool_results(trace, 2, item)
    expect_calls(trace, 3)
    expect_result(result, "Cold.", "answered")


@stage(1, SEND_BACK)
def test_an_early_answer_is_sent_back(run_todo_agent, one_tool, trace, token):
    """The model answers with three of five items open. Sent back, it finishes them."""
    items = a, b, c, d, e = [f"Visit {token(name)}" for name in "abcde"]
    early, lists = f"Done, {token('early')}.", [update(*items, done=i) for i in ([b, e], items)]
    result = run_todo_agent(scripted(lists[0], early, lists[1], "All done."), "Go.", one_tool)
    expect_reminder(trace, 3, [a, c, d], items)
    kept = [message["content"] for message in added(trace, 3) if message["role"] == "assistant"]
    expect_equal("The list of the model's texts that request 3 adds", kept, [early])
    added(trace, 4)
    with STANDS:
        expect_result(result, "All done.", "answered")


@stage(1)
@loop_scenes(1)
def test_it_works_as_the_loop_does(run_todo_agent, tools, trace, token, scenario, scene, rule):
    """{scenario}."""
    scene(run_todo_agent, only(tools, "get_weather"), trace, token)


@stage(2, TWICE)
def test_the_third_early_answer_is_unfinished(run_todo_agent, one_tool, trace):
    """The model keeps answering with an item open, though it ticks another one in between."""
    lists = update(OSLO, LIMA), update(OSLO, LIMA, done=[OSLO])
    chat = scripted(lists[0], "Done 1.", lists[1], "Done 2.", "Done 3.", "Done 4.", repeat=True)
    result = run_todo_agent(chat, "Go.", one_tool)
    expect_calls(trace, 5)
    expect_result(result, "Done 3.", "unfinished")
    with Rule("Add no other user messages"):
        expect_reminders(trace, {3: [OSLO, LIMA], 5: [LIMA]})


@stage(2, Rule("An answer stands if no item is open ... Send back two answers"))
def test_a_third_answer_may_stand(run_todo_agent, one_tool):
    """Two answers are sent back. Then the model ticks its item, and answers with the last call."""
    chat = scripted(update(OSLO), "Done.", "Done.", update(OSLO, done=[OSLO]), "Really done.")
    expect_result(run_todo_agent(chat, "Go.", one_tool, max_steps=5), "Really done.", "answered")


@stage(2, NO_OTHERS)
def test_three_quiet_replies_bring_a_reminder(run_todo_agent, one_tool, trace):
    """The model writes three items, one of them done. It searches six times, and then answers."""
    chat = scripted(update(*ITEMS, done=[LIMA]), *searches(6), "Done.", repeat=True)
    result = run_todo_agent(chat, "Go.", one_tool, max_steps=12)
    expect_reminders(trace, dict.fromkeys([5, 8, 9, 10], (OSLO, ROME)))
    with TWICE:
        expect_result(result, "Done.", "unfinished")


@stage(2, Rule(_ROW))
def test_an_early_answer_ends_a_row_of_quiet_replies(run_todo_agent, one_tool, trace):
    """The model searches twice, and answers early. It searches three times, and answers again."""
    chat = scripted(update(OSLO), *searches(2), "Done.", *searches(3), "Done.", repeat=True)
    result = run_todo_agent(chat, "Go.", one_tool, max_steps=12)
    expect_reminders(trace, dict.fromkeys([5, 8, 9], (OSLO,)))
    with TWICE:
        expect_calls(trace, 9)
        expect_result(result, "Done.", "unfinished")


@stage(2, Rule(_ROW))
def test_a_changed_list_starts_the_count_again(run_todo_agent, one_tool, trace):
    """The model searches twice, and then ticks an item and searches in one reply. Three follow."""
    ticking = [update(OSLO, LIMA, done=[OSLO]), *searches(1)]
    chat = scripted(update(OSLO, LIMA), *searches(2), ticking, *searches(3), "Done.")
    run_todo_agent(chat, "Go.", one_tool, max_steps=8)
    expect_reminders(trace, {8: [LIMA]})


@stage(2, NO_OTHERS)
@pytest.mark.parametrize(
    ("change", "changed"),
    [
        ("adds an item that is done", update(*ITEMS, done=[ROME])),
        ("puts its items in another order", update(LIMA, OSLO)),
        ("replaces an item", update(OSLO, ROME)),
    ],
    ids=["done", "order", "text"],
)
def test_any_change_to_the_list_counts(run_todo_agent, one_tool, trace, change, changed):
    """The model writes two items and searches twice. Then it {change}."""
    chat = scripted(update(OSLO, LIMA), *searches(2), changed, "Done.")
    run_todo_agent(chat, "Go.", one_tool, max_steps=5)
    expect_reminders(trace, {})


@stage(2, NO_OTHERS)
def test_a_finished_list_needs_no_reminder(run_todo_agent, one_tool, trace):
    """The model searches three times with every item done."""
    run_todo_agent(scripted(update(OSLO, done=[OSLO]), *searches(3), "Done."), "Go.", one_tool)
    expect_reminders(trace, {})


@stage(2, scenes.STEP_LIMIT)
def test_the_todo_agent_has_a_step_limit(run_todo_agent, one_tool, trace):
    """max_steps is left at 15. The model makes no list, and never stops asking for tools."""
    scenes.endless_calls(run_todo_agent, one_tool, trace, 15)
    with NO_OTHERS:
        expect_reminders(trace, {})


@stage(2, COUNTS)
def test_sending_back_counts_against_the_step_limit(run_todo_agent, one_tool, trace):
    """max_steps is 3. The model writes a list, then answers early again and again."""
    result = run_todo_agent(scripted(update(OSLO), *["Done."] * 3), "Go.", one_tool, max_steps=3)
    expect_calls(trace, 3)
    expect_result(result, "", "limit")


@stage(2, scenes.NOTHING_KEPT)
def test_a_list_lasts_for_one_run(run_todo_agent, one_tool, trace, token):
    """One run ends with an item open. The next answers at once, and a third answers early."""
    chat = scripted(update(token("item")), "Done 1.", "Done 2.", "Done 3.")
    first = run_todo_agent(chat, "Go.", one_tool, max_steps=4)
    with Rule("Return a third early answer ... so if the last one is an answer"):
        expect_result(first, "Done 3.", "unfinished")
    second = run_todo_agent(scripted("Hello.", repeat=True), "Greet.", one_tool)
    expect_not_sent(trace, 5, "the first run's item", token("item"))
    expect_calls(trace, 5)
    expect_result(second, "Hello.", "answered")
    third = run_todo_agent(scripted(update(OSLO), "Done."), "Go.", one_tool, max_steps=2)
    expect_result(third, "", "limit")


@stage(2)
@loop_scenes(2)
def test_it_holds_as_the_loop_does(run_todo_agent, tools, trace, token, scenario, scene, rule):
    """{scenario}."""
    scene(run_todo_agent, only(tools, "get_weather"), trace, token)


@stage(3)
@loop_scenes(3)
def test_it_takes_real_replies(run_todo_agent, tools, trace, token, scenario, scene, rule):
    """{scenario}."""
    scene(run_todo_agent, only(tools, "get_weather"), trace, token)


@stage(
    3,
    Rule(
        f"{_QUIET} ... A reminder comes after all the results",
        Cause(
            "`is` asks whether two lists are one object, and every update makes a new one. "
            "Compare the lists with `==`.",
            Wrote(r"\.todos is (?!(not )?None)|\bis (not )?\w+\.todos"),
            lambda seen: seen.got == [],
        ),
        Cause(
            "Your count goes up for each call. Count replies, not calls.",
            Wrote(r"\+=? len\(\w+\.tool_calls\)"),
            lambda seen: seen.error.at < 5,
        ),
    ),
)
def test_a_reminder_waits_for_the_results(run_todo_agent, one_tool, trace):
    """The model writes an item. Three replies of two calls each leave the list as it was."""
    again, [search] = update(OSLO), searches(1)
    quiet = [say("Once more.", again, search), [update(LIMA), again], [again, search]]
    run_todo_agent(scripted(again, *quiet, "Done."), "Go.", one_tool, max_steps=5)
    expect_reminders(trace, {5: [OSLO]})


@stage(3, Rule(f"An update that fails changes nothing ... {_QUIET}"))
def test_a_broken_update_ticks_nothing(run_todo_agent, one_tool, trace):
    """The model's list is cut off three times, so the first still holds when it answers."""
    ticked = json.dumps([f"[x] {OSLO}", f"[x] {LIMA}"])
    broken, mended = (call("update_todos", todos=text) for text in (ticked[:-5], ticked))
    chat = scripted(update(OSLO, LIMA), *[broken] * 3, "Done.", mended, "Really done.", repeat=True)
    result = run_todo_agent(chat, "Go.", one_tool)
    expect_reminders(trace, dict.fromkeys([5, 6], (OSLO, LIMA)))
    with STANDS:
        expect_result(result, "Really done.", "answered")


@stage(3, Rule("Of an early answer, keep only the text"))
def test_an_early_answer_with_an_empty_list_of_calls(run_todo_agent, one_tool, trace):
    """The model opens an item again that it had ticked. Its answer comes with tool_calls: []."""
    early, finished = {"content": "Done.", "tool_calls": []}, update(OSLO, done=[OSLO])
    chat = scripted(finished, update(OSLO), early, finished, "Really done.")
    result = run_todo_agent(chat, "Go.", one_tool)
    with Rule(f"{_EARLY} ... both mean no calls"):
        expect_reminder(trace, 4, [OSLO])
    with STANDS:
        expect_result(result, "Really done.", "answered")


@stage(3, Rule("A reply with neither text nor calls"))
@pytest.mark.parametrize(
    ("when", "before", "content"),
    [("", [], None), ("", [], ""), (" and two answers sent back", ["Done."] * 2, None)],
    ids=["none", "blank", "late"],
)
def test_an_empty_reply_ends_the_todo_agent(run_todo_agent, one_tool, when, before, content):
    """With an item open{when}, the model sends the content {content!r} and no calls."""
    chat = scripted(update(OSLO), *before, say(content))
    expect_result(run_todo_agent(chat, "Go.", one_tool), "", "empty")
