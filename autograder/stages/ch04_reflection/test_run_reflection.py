import pytest

from autograder.checking.expect import (
    expect,
    expect_calls,
    expect_equal,
    expect_http_error_passes,
    expect_not_sent,
    expect_result,
    expect_sent,
    request,
    stage,
)
from autograder.stages.ch04_reflection.shared import (
    BEST,
    BLANK,
    DECIDES,
    FAILS,
    Examiner,
    blank_fails,
)
from course import Verdict, say, scripted
from course.runs.trace import message_text


@stage(1, cause="Return as soon as a draft passes.")
def test_a_good_first_draft_ends_the_run(run_reflection, trace, token):
    """The first draft passes."""
    judge = Examiner(token, (True, 9))
    result = run_reflection(judge.revising(), f"Write {token('task')}.", judge)
    expect_sent(trace, 1, "the task", token("task"))
    expect_result(result, judge.drafts[0], "answered")
    judge.expect_record(result, 1)


@stage(1, cause=FAILS)
def test_the_reviser_sees_every_round(run_reflection, trace, token):
    """Two drafts fail, and the third passes."""
    judge = Examiner(token, 3, 5, (True, 9))
    result = run_reflection(judge.revising(), f"Write {token('task')}.", judge)
    first = [token("task"), judge.drafts[0], judge.feedback[0]]
    sees = "The model cannot revise what it cannot see. Append its draft, then the feedback."
    expect_sent(trace, 2, "the task, the draft and its feedback", *first, cause=sees)
    every = [*first, judge.drafts[1], judge.feedback[1]]
    keep = "Keep every round, or the model will bring back a fault that it has already mended."
    expect_sent(trace, 3, "every round so far", *every, cause=keep)
    turns = [m for m in request(trace, 3).messages if m["role"] in ("user", "assistant")]
    roles = ["user", "assistant", "user", "assistant", "user"]
    order = "A draft is an assistant message, and its feedback is the user message after it."
    expect_equal("The order of roles in request 3", [m["role"] for m in turns], roles, order)
    in_order = all(text in message_text(m) for text, m in zip(every, turns, strict=True))
    expect(in_order, "Request 3 does not run task, draft, feedback, draft, feedback.", order, at=3)
    expect_result(result, judge.drafts[2], "answered")
    judge.expect_record(result, 3)


@stage(2, cause="`max_rounds` counts drafts. Do not ask for a revision that nobody will judge.")
@pytest.mark.parametrize(
    ("rounds", "options"), [(3, {}), (1, {"max_rounds": 1})], ids=["default", "1"]
)
def test_every_draft_is_judged_up_to_the_cap(run_reflection, trace, token, rounds, options):
    """max_rounds is {rounds}, and no draft passes."""
    judge = Examiner(token, 5, 4, 3, 2, 1)
    result = run_reflection(judge.revising(), "Write.", judge, **options)
    expect_calls(trace, rounds)
    judge.expect_record(result, rounds)
    expect_equal(
        "The status", result.status, "limit", "No draft passed, and the status must say so."
    )


@stage(2)
@BEST
def test_the_best_draft_is_returned_at_the_cap(run_reflection, token, scores, best, cause):
    """No draft passes. They score {scores}."""
    judge = Examiner(token, *scores)
    expect_result(run_reflection(judge.revising(), "Write.", judge), judge.drafts[best], "limit")


@stage(2, cause="Make the history and the lists anew for each run.")
def test_reflection_starts_from_nothing(run_reflection, trace, token):
    """Two tasks are run, one after the other."""
    judge = Examiner(token, 3, (True, 9))
    run_reflection(judge.revising(), f"Write {token('task')}.", judge)
    result = run_reflection(scripted("Hello."), "Greet.", blank_fails)
    expect_not_sent(trace, 3, "part of the first run", token("task"), judge.drafts[0])
    expect_equal("The second run's drafts", result.drafts, ["Hello."])


@stage(2)
def test_reflection_lets_an_http_error_through(run_reflection):
    """The server refuses the API key."""
    expect_http_error_passes(lambda chat: run_reflection(chat, "Write.", blank_fails))


@stage(3, cause=f"{DECIDES} Do not go by the score, or search the feedback for a word.")
def test_only_passed_ends_the_loop(run_reflection, token):
    """Draft 1 fails with score 10 and "This does not pass." Draft 2 passes with score 6."""
    judge = Examiner(token, 10, (True, 6))
    judge.verdicts[0] = Verdict(False, 10, "This does not pass.")
    expect_result(run_reflection(judge.revising(), "Write.", judge), judge.drafts[1], "answered")


@stage(3, cause=BLANK)
def test_a_reply_without_text_is_an_empty_draft(run_reflection):
    """The first reply has no text. The second passes."""
    result = run_reflection(scripted(say(None), "Hello."), "Greet.", blank_fails)
    expect_equal("result.drafts", result.drafts, ["", "Hello."])
    expect_result(result, "Hello.", "answered")
