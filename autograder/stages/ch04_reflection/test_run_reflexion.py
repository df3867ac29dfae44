import pytest

from autograder.checking.expect import (
    expect,
    expect_calls,
    expect_equal,
    expect_http_error_passes,
    expect_not_sent,
    expect_result,
    expect_sent,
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
from course import say, scripted


@stage(1, cause="Return as soon as an attempt passes. A success needs no lesson.")
def test_a_good_first_attempt_needs_no_lesson(run_reflexion, trace, token):
    """The first attempt passes."""
    judge = Examiner(token, (True, 9))
    result = run_reflexion(judge.revising(), f"Write {token('task')}.", judge)
    expect_sent(trace, 1, "the task", token("task"))
    expect_result(result, judge.drafts[0], "answered")
    expect_equal("result.lessons", result.lessons, [])


@stage(1, cause=f"{FAILS} Between two attempts comes one call, whose reply is the lesson.")
def test_a_failure_becomes_a_lesson(run_reflexion, trace, token):
    """The first attempt fails. The model draws a lesson, and its second attempt passes."""
    judge = Examiner(token, 3, (True, 9))
    result = run_reflexion(judge.learning(), f"Write {token('task')}.", judge)
    expect_calls(trace, 3)
    failure = token("task"), judge.drafts[0], judge.feedback[0]
    sees = "A lesson needs the whole failure. `lesson_prompt` puts it together."
    expect_sent(trace, 2, "the task, the attempt and its feedback", *failure, cause=sees)
    memory = "`attempt_prompt` adds the lessons to the task."
    expect_sent(trace, 3, "the task and the lesson", token("task"), judge.lessons[0], cause=memory)
    fresh = "Each attempt starts from a new history. Only the lessons carry over."
    expect_not_sent(trace, 3, "the failed attempt or its feedback", *failure[1:], cause=fresh)
    expect_result(result, judge.drafts[1], "answered")
    record = "Pass the lessons to `ReflectionResult`, as its fifth field."
    expect_equal("result.lessons", result.lessons, judge.lessons[:1], record)
    judge.expect_record(result, 2)


@stage(2)
@pytest.mark.parametrize(
    ("size", "options", "cause"),
    [
        (2, {"memory_size": 2}, "Send the latest `memory_size` lessons, not the first or all."),
        (3, {}, "Keep the default of the stub's signature: `memory_size=3`."),
        (
            0,
            {"memory_size": 0},
            "`lessons[-0:]` is the whole list. A size of 0 needs its own case.",
        ),
    ],
    ids=["2", "default", "0"],
)
def test_memory_holds_the_latest_lessons(run_reflexion, trace, token, size, options, cause):
    """memory_size is {size}. Four attempts fail, and the fifth passes."""
    judge = Examiner(token, 1, 2, 3, 4, (True, 9))
    result = run_reflexion(judge.learning(), "Write.", judge, max_rounds=5, **options)
    for drawn in range(1, 5):
        number, forgotten = 2 * drawn + 1, max(0, drawn - size)
        expect_sent(trace, number, "the latest lessons", *judge.lessons[forgotten:drawn])
        expect_not_sent(trace, number, "a lesson beyond its memory", *judge.lessons[:forgotten])
        latest = "Draw each lesson from the attempt that has just failed."
        failure = judge.drafts[drawn - 1], judge.feedback[drawn - 1]
        expect_sent(trace, number - 1, "the last failure", *failure, cause=latest)
    record = "The result lists every lesson, also those that no longer fit in memory."
    expect_equal("result.lessons", result.lessons, judge.lessons[:4], record)


@stage(2, cause="`max_rounds` counts attempts. No lesson follows the last: nobody would read it.")
@pytest.mark.parametrize(
    ("rounds", "options"), [(3, {}), (1, {"max_rounds": 1})], ids=["default", "1"]
)
def test_no_lesson_follows_the_last_attempt(run_reflexion, trace, token, rounds, options):
    """max_rounds is {rounds}, and no attempt passes."""
    judge = Examiner(token, 5, 4, 3, 2)
    result = run_reflexion(judge.learning(), "Write.", judge, **options)
    expect_calls(trace, 2 * rounds - 1)
    judge.expect_record(result, rounds)
    expect_equal("result.lessons", result.lessons, judge.lessons[: rounds - 1])


@stage(2)
@BEST
def test_the_best_attempt_is_returned_at_the_cap(run_reflexion, token, scores, best, cause):
    """No attempt passes. They score {scores}."""
    judge = Examiner(token, *scores)
    expect_result(run_reflexion(judge.learning(), "Write.", judge), judge.drafts[best], "limit")


@stage(2, cause="Lessons last for one run. Make the list anew for each.")
def test_lessons_do_not_outlive_their_run(run_reflexion, trace, token):
    """Two tasks are run, one after the other."""
    judge = Examiner(token, 3, (True, 9))
    run_reflexion(judge.learning(), "Write.", judge)
    result = run_reflexion(scripted("Hello."), "Greet.", blank_fails)
    expect_not_sent(trace, 4, "the first run's lesson", judge.lessons[0])
    expect_equal("The second run's lessons", result.lessons, [])


@stage(2)
def test_reflexion_lets_an_http_error_through(run_reflexion):
    """The server refuses the API key."""
    expect_http_error_passes(lambda chat: run_reflexion(chat, "Write.", blank_fails))


@stage(3, cause=f"{DECIDES} Do not go by the score.")
def test_only_passed_ends_the_attempts(run_reflexion, token):
    """Attempt 1 fails with score 10. Attempt 2 passes with score 6."""
    judge = Examiner(token, 10, (True, 6))
    expect_result(run_reflexion(judge.learning(), "Write.", judge), judge.drafts[1], "answered")


@stage(3, cause=f"{BLANK} The same goes for a lesson.")
def test_replies_without_text_do_not_end_the_attempts(run_reflexion):
    """The first attempt has no text, and neither has its lesson. The second attempt passes."""
    result = run_reflexion(scripted(say(None), say(None), "Hello."), "Greet.", blank_fails)
    expect_equal("result.drafts", result.drafts, ["", "Hello."])
    expect(None not in result.lessons, "result.lessons holds None. A lesson is always text.")
    expect_result(result, "Hello.", "answered")
