import json

import pytest

from autograder.checking.expect import (
    expect,
    expect_calls,
    expect_equal,
    expect_http_error_passes,
    expect_not_sent,
    expect_result,
    expect_tools_ran,
    offered,
    request,
    said,
    shown,
    stage,
)
from autograder.stages import scenes
from autograder.stages.scenes import weather
from course import Toolbox, call, say, scripted
from course.runs.trace import message_text


def update(*lines):
    return call("update_todos", todos=list(lines))


def searches(how_many):
    return [call("search", query=f"page {n}") for n in range(how_many)]


@pytest.fixture
def one_tool(tools):
    """These scenarios are long, and the SDK spends time on every schema in every request."""
    return Toolbox([tools["search"]])


def reminder_in(trace, number):
    """The text of the user messages that follow the model's last reply in request `number`."""
    messages = request(trace, number).messages
    last = max(
        (n for n, m in enumerate(messages) if m["role"] == "assistant"), default=len(messages)
    )
    return "\n".join(message_text(m) for m in messages[last:] if m["role"] == "user")


def expect_reminders(trace, wanted, *items, cause=""):
    """Exactly the requests in `wanted` end with a user message, which names the items."""
    for number in range(2, max(len(trace.model_calls), *wanted, 0) + 1):
        text = reminder_in(trace, number)
        if number in wanted:
            happened = f"Request {number} should end with a user message that names {list(items)}."
            expect(all(item in text for item in items), happened, cause, number)
        else:
            happened = f"Request {number} ends with a reminder, and should not: {shown(text)}."
            expect(not text, happened, cause, number)


@stage(1, cause="With no list there is nothing to hold the model to, so its answer stands.")
def test_without_a_list_it_is_the_plain_loop(run_todo_agent, tools, trace, token):
    """The model makes no list. It reads a file, asks about two cities, and answers."""
    scenes.two_rounds(run_todo_agent, tools, trace, token)


@stage(1)
def test_the_model_can_keep_a_list(run_todo_agent, tools, trace, token):
    """The model writes a list of one item, does it, ticks it, and answers."""
    item = f"Check {token('item')}"
    chat = scripted(update(f"[ ] {item}"), weather("Oslo"), update(f"[x] {item}"), "Cold.")
    result = run_todo_agent(chat, "Oslo?", tools)
    add = "Offer and run the joined toolbox: `tools | Toolbox([todo_list.update_todos])`."
    names = sorted([*tools, "update_todos"])
    expect_equal("The tools that request 1 offers", sorted(offered(trace, 1)), names, add)
    expect_tools_ran(trace, [update(f"[ ] {item}"), weather("Oslo"), update(f"[x] {item}")], add)
    counts = "".join(said(trace, 2, "tool"))
    expect(item in counts, f"The model was told {shown(counts)}, and not what is next.", add, at=2)
    expect_result(result, "Cold.", "answered", "With every item done, the answer stands.")


@stage(
    1,
    cause="While items are open, an answer is not the end. Append it, add a user message that "
    "names the open items, and go on.",
)
def test_an_early_answer_is_sent_back(run_todo_agent, one_tool, trace, token):
    """The model answers with two of three items open. Sent back, it finishes them."""
    done, *rest = [f"Visit {token(name)}" for name in "abc"]
    lines = [f"[x] {done}", *(f"[ ] {item}" for item in rest)]
    ticked = [f"[x] {item}" for item in (done, *rest)]
    early = f"Done, {token('early')}."
    result = run_todo_agent(
        scripted(update(*lines), early, update(*ticked), "All done."), "Go.", one_tool
    )
    expect_result(result, "All done.", "answered")
    expect_reminders(trace, [3], *rest)
    only_open = "Name only the open items."
    expect(done not in reminder_in(trace, 3), "Your reminder names a done item.", only_open, at=3)
    kept = "Append the early answer too, so that the model sees what was sent back."
    expect(early in said(trace, 3, "assistant"), "Request 3 lacks the early answer.", kept, at=3)


@stage(2, cause="Send an early answer back twice in a run. Return the third, as `unfinished`.")
def test_the_third_early_answer_is_unfinished(run_todo_agent, one_tool, trace):
    """The model keeps answering with an item open, though it ticks another one in between."""
    lists = update("[ ] Pack", "[ ] Leave"), update("[x] Pack", "[ ] Leave")
    chat = scripted(lists[0], "Done 1.", lists[1], "Done 2.", "Done 3.", "Done 4.")
    result = run_todo_agent(chat, "Go.", one_tool)
    expect_calls(trace, 5)
    expect_result(result, "Done 3.", "unfinished")


@stage(
    2,
    cause="Count the replies in a row that leave the list as it was. After the third, add the "
    "reminder, and start the count again.",
)
def test_three_quiet_replies_bring_a_reminder(run_todo_agent, one_tool, trace, token):
    """The model writes two items, then searches six times without touching its list."""
    items = [f"Visit {token(name)}" for name in "ab"]
    chat = scripted(update(*items), *searches(6), update(*(f"[x] {i}" for i in items)), "Done.")
    run_todo_agent(chat, "Go.", one_tool)
    expect_reminders(trace, [5, 8], *items)


@stage(2, cause="An answer is not a quiet reply. It takes three of those in a row.")
def test_an_early_answer_does_not_count_as_quiet(run_todo_agent, one_tool, trace):
    """The model answers early and is sent back. Then it searches twice, and ticks its item."""
    chat = scripted(update("[ ] A"), "Done.", *searches(2), update("[x] A"), "Done.")
    run_todo_agent(chat, "Go.", one_tool)
    expect_reminders(trace, [3])


@stage(2, cause="A reply that changes the list starts the count again.")
def test_a_changed_list_needs_no_reminder(run_todo_agent, one_tool, trace):
    """The model searches twice for each item, and then ticks it."""
    lists = [update("[ ] A", "[ ] B"), update("[x] A", "[ ] B"), update("[x] A", "[x] B")]
    run_todo_agent(
        scripted(lists[0], *searches(2), lists[1], *searches(2), lists[2], "Done."), "Go.", one_tool
    )
    expect_reminders(trace, [])


@stage(2, cause="With nothing open there is nothing to remind the model of.")
def test_nothing_open_needs_no_reminder(run_todo_agent, one_tool, trace):
    """The model searches three times with no list, and three times with a finished one."""
    run_todo_agent(scripted(*searches(3), update("[x] A"), *searches(3), "Done."), "Go.", one_tool)
    expect_reminders(trace, [])


@stage(2, cause=scenes.STEP_LIMIT)
def test_the_todo_agent_has_a_fuse(run_todo_agent, one_tool, trace):
    """max_steps is left at 15, and the model never stops asking for tools."""
    scenes.endless_calls(run_todo_agent, one_tool, trace, 15)


@stage(
    2, cause=f"{scenes.STEP_LIMIT} An answer that is sent back counts too, and is not the result."
)
def test_sending_back_counts_against_the_fuse(run_todo_agent, one_tool, trace):
    """max_steps is 3. The model writes a list, then answers early again and again."""
    result = run_todo_agent(scripted(update("[ ] A"), *["Done."] * 3), "Go.", one_tool, max_steps=3)
    expect_calls(trace, 3)
    expect_result(result, "", "limit")


@stage(2, cause="Make a new `TodoList` and a new history inside each run.")
def test_a_list_lasts_for_one_run(run_todo_agent, one_tool, trace, token):
    """One run ends with an item open. In the next, the model answers at once."""
    run_todo_agent(scripted(update(token("item"))), "Go.", one_tool, max_steps=1)
    expect_result(run_todo_agent(scripted("Hello."), "Greet.", one_tool), "Hello.", "answered")
    expect_not_sent(trace, 2, "the first run's item", token("item"))


@stage(2)
def test_the_todo_agent_lets_an_http_error_through(run_todo_agent, one_tool):
    """The server refuses the API key."""
    expect_http_error_passes(lambda chat: run_todo_agent(chat, "Go.", one_tool))


@stage(
    3,
    cause="Count replies, not calls, and compare the lists with `==`: sending the same list again "
    "changes nothing. Add the reminder after all of a reply's results.",
)
def test_a_reminder_waits_for_the_results(run_todo_agent, one_tool, trace):
    """The model writes an item. Each of its next three replies repeats that list, and searches."""
    pairs = [[update("[ ] Pack"), search] for search in searches(3)]
    run_todo_agent(
        scripted(update("[ ] Pack"), *pairs, update("[x] Pack"), "Done."), "Go.", one_tool
    )
    expect_reminders(trace, [5], "Pack")


@stage(3, cause="Read the open items from `todo_list.todos`, not from the model's call.")
def test_a_broken_update_ticks_nothing(run_todo_agent, one_tool, trace):
    """The model's second list is cut off, so the first still holds when it answers."""
    broken = call("update_todos", todos='["[x] Pack", "[x] Lea')
    mended = call("update_todos", todos=json.dumps(["[x] Pack", "[x] Leave"]))
    chat = scripted(update("[ ] Pack", "[ ] Leave"), broken, "Done.", mended, "Really done.")
    expect_result(run_todo_agent(chat, "Go.", one_tool), "Really done.", "answered")
    expect_reminders(trace, [4], "Pack", "Leave")


@stage(3)
def test_an_early_answer_with_an_empty_list_of_calls(run_todo_agent, one_tool):
    """The early answer comes with tool_calls: []."""
    early = {"content": "Done.", "tool_calls": []}
    chat = scripted(update("[ ] Pack"), early, update("[x] Pack"), "Really done.")
    expect_result(run_todo_agent(chat, "Go.", one_tool), "Really done.", "answered")


@stage(3, cause="A reply with neither text nor calls is no answer, early or not: return `empty`.")
def test_an_empty_reply_ends_the_todo_agent(run_todo_agent, one_tool):
    """With an item open, the model sends a reply with no text."""
    expect_result(
        run_todo_agent(scripted(update("[ ] Pack"), say(None)), "Go.", one_tool), "", "empty"
    )
