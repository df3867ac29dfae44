import pytest

from autograder.checking.expect import (
    expect_equal,
    expect_not_sent,
    expect_sent,
    stage,
)
from autograder.checking.rules import Cause, Rule, Wrote
from autograder.stages.ch04_reflection.shared import (
    BEST,
    BLANK,
    BLANKS,
    HTTP_ERRORS,
    ODD_VERDICTS,
    ONLY_PASSED,
    ZERO_IS_A_SCORE,
    Examiner,
    asking,
    expect_in_place,
    expect_passes_through,
)
from course import Verdict, scripted
from solutions.reflection import attempt_prompt, lesson_prompt


def is_spelled_out(seen):
    """The text that a request lacks is in it as a list, with one letter on each line."""
    return "".join(f"\n- {letter}" for letter in seen.wanted) in seen.got


SPELLED_OUT = Cause(
    "`attempt_prompt` got a text where it takes the list of lessons, so it lists one letter on "
    "each line. It takes the task first, and then a list.",
    is_spelled_out,
    Wrote(r"attempt_prompt\("),
)
FIRST = Rule("The first attempt that passes is the answer")
LESSON = Rule("Between a failed attempt and the next")
ATTEMPT = Rule("An attempt sees the task and lessons", SPELLED_OUT)
FIRST_LESSON = Rule("Its reply is the lesson ... An attempt sees the task and lessons", SPELLED_OUT)
IN_PLACE = Rule("give them each value in its own place")
LISTED = Rule("The result lists every draft")
CAP = Rule("`max_rounds` counts attempts")
AT_THE_CAP = Rule("At the round limit it ends as ... If none passes", ZERO_IS_A_SCORE)
MEMORY = Rule("An attempt sees only the latest", SPELLED_OUT)
NO_MEMORY = Rule(
    "An attempt sees only the latest ... With 0 it sees none",
    Cause(
        "With a size of 0, your slice is `[-0:]`, which is the whole list. 0 needs its own case.",
        lambda seen: " lesson " in seen.got,
        Wrote(r"^(?!.* if ).*\[-memory_size:\]"),
        lambda seen: not Wrote(r"\bif .*memory_size")(seen),
    ),
)


def expect_lesson_request(trace, judge, failed):
    """The call after attempt number `failed` sees all of that failure."""
    number, draft, feedback = 2 * failed, judge.drafts[failed - 1], judge.feedback[failed - 1]
    with LESSON:
        expect_sent(trace, number, "the task", judge.task)
        expect_sent(trace, number, f"attempt {failed}", draft)
        expect_sent(trace, number, f"the feedback on attempt {failed}", feedback)
    with IN_PLACE:
        values = {"task": judge.task, "attempt": draft, "feedback": feedback}
        expect_in_place(trace, number, "lesson_prompt", lesson_text, **values)


def lesson_text(task, draft, feedback):
    return lesson_prompt(task, draft, Verdict(False, 0, feedback))


def attempt_text(task, lesson):
    return attempt_prompt(task, [lesson])


def expect_attempt_request(trace, judge, failed, size):
    """The attempt after so many failures sees the task and its memory, and nothing else of them."""
    number, forgotten = 2 * failed + 1, max(0, failed - size)
    memory = judge.lessons[forgotten:failed]
    with ATTEMPT:
        expect_sent(trace, number, "the task", judge.task)
        for n in range(failed):
            expect_not_sent(trace, number, f"attempt {n + 1}", *filter(None, [judge.drafts[n]]))
            feedback = filter(None, [judge.feedback[n]])
            expect_not_sent(trace, number, f"the feedback on attempt {n + 1}", *feedback)
    with NO_MEMORY if not size else MEMORY if failed > 1 else FIRST_LESSON:
        for n, lesson in enumerate(judge.lessons[:failed], 1):
            if n > forgotten:
                expect_sent(trace, number, f"lesson {n}", lesson)
            elif lesson and lesson not in memory:
                expect_not_sent(trace, number, f"lesson {n}, which is beyond its memory", lesson)
    if memory:
        with IN_PLACE:
            values = {"task": judge.task, "lessons": memory[-1]}
            expect_in_place(trace, number, "attempt_prompt", attempt_text, **values)


def expect_run(run_reflexion, trace, judge, *, first=FIRST, **options):
    """Every request of a run, and every field of its result."""
    cap, size = options.get("max_rounds", 3), options.get("memory_size", 3)
    rounds = judge.rounds(cap)
    result = run_reflexion(judge.learning(), judge.task, judge, **options)
    judge.expect_calls(trace, result, 2 * rounds - 1, cap, first=first, capped=CAP)
    for failed in range(rounds):
        if failed:
            expect_lesson_request(trace, judge, failed)
        expect_attempt_request(trace, judge, failed, size)
    with Rule("Each attempt is judged once"):
        judge.expect_judged_once(cap)
    judge.expect_ending(result, cap, first=FIRST, best=AT_THE_CAP, listed=LISTED)
    with LISTED:
        expect_equal("result.lessons", result.lessons, judge.lessons[: rounds - 1])


@stage(1, FIRST)
def test_a_good_first_attempt_needs_no_lesson(run_reflexion, trace, token):
    """The first attempt passes."""
    expect_run(run_reflexion, trace, Examiner(token, (True, 9)))


@stage(1, LESSON)
def test_a_failure_becomes_a_lesson(run_reflexion, trace, token):
    """The first attempt fails. The model draws a lesson, and its second attempt passes."""
    expect_run(run_reflexion, trace, Examiner(token, 3, (True, 9)))


@stage(2, MEMORY)
@pytest.mark.parametrize(
    ("size", "options"),
    [(2, {"memory_size": 2}), (3, {}), (0, {"memory_size": 0})],
    ids=["2", "default", "0"],
)
def test_memory_holds_the_latest_lessons(run_reflexion, trace, token, size, options):
    """memory_size is {size}, and max_rounds is 5. Four attempts fail, and the fifth passes."""
    judge = Examiner(token, 4, 2, 3, 1, (True, 9))
    expect_run(run_reflexion, trace, judge, max_rounds=5, **options)


@stage(2, CAP)
@pytest.mark.parametrize(
    ("rounds", "options"),
    [(3, {"memory_size": 1}), (1, {"max_rounds": 1})],
    ids=["default", "1"],
)
def test_no_lesson_follows_the_last_attempt(run_reflexion, trace, token, rounds, options):
    """max_rounds is {rounds}, and no attempt passes. The options are {options}."""
    expect_run(run_reflexion, trace, Examiner(token, 5, 4, 3, 2), **options)


@stage(2, AT_THE_CAP)
@BEST
def test_the_best_attempt_is_returned_at_the_cap(run_reflexion, trace, token, scores):
    """No attempt passes. They score {scores}."""
    expect_run(run_reflexion, trace, Examiner(token, *scores))


@stage(2, LESSON)
def test_an_attempt_that_comes_again_is_a_new_round(run_reflexion, trace, token):
    """max_rounds is 5, and memory_size is 4. Attempts 1, 2 and 5 are the same text, and so are
    lessons 2 and 3. The scores are 6, 6, 4, 3 and 2."""
    judge = Examiner(
        token,
        *(6, 6, 4, 3, 2),
        drafts=dict.fromkeys((1, 2, 5), token("same")),
        feedback=dict.fromkeys((1, 2), token("again")),
        lessons=dict.fromkeys((2, 3), token("twice")),
    )
    expect_run(run_reflexion, trace, judge, max_rounds=5, memory_size=4)


@stage(2, Rule("and nothing carries over"))
def test_lessons_do_not_outlive_their_run(run_reflexion, trace, token):
    """Two tasks are run, one after the other. The second has one attempt, which fails."""
    one, other = Examiner(token, 7, (True, 9)), Examiner(lambda name: token(f"2 {name}"), 2)
    earlier = run_reflexion(one.learning(), one.task, one)
    result = run_reflexion(scripted(*other.drafts), other.task, other, max_rounds=1)
    expect_not_sent(trace, 4, "part of the first run", one.task, *one.drafts, *one.lessons)
    expect_equal("The second run's answer", result.answer, other.drafts[0])
    for name, got, judge in ("The second run's", result, other), ("The first run's", earlier, one):
        expect_equal(f"{name} list of drafts", got.drafts, judge.drafts)
        expect_equal(f"{name} list of verdicts", got.verdicts, judge.verdicts)
        expect_equal(f"{name} list of lessons", got.lessons, judge.lessons[:-1])


@stage(2, HTTP_ERRORS)
@pytest.mark.parametrize(
    ("status", "asked", "before"),
    [(401, "the first attempt", 0), (429, "the first lesson", 1), (429, "the second attempt", 2)],
    ids=["first", "lesson", "later"],
)
def test_reflexion_lets_an_http_error_through(run_reflexion, token, status, asked, before):
    """Asked for {asked}, the server fails with the status {status}."""
    judge = Examiner(token, 3, (True, 9))
    replies = [judge.drafts[0], judge.lessons[0]][:before]
    # If the lesson's error is caught, the next attempt must not raise another in its place.
    then = judge.drafts[1] if before == 1 else None
    expect_passes_through(
        status, lambda chat: run_reflexion(chat, "Write.", judge), *replies, then=then
    )


@stage(2, HTTP_ERRORS)
def test_reflexion_lets_the_judges_http_error_through(run_reflexion):
    """The judge asks a model too, and its server refuses the API key."""
    writer = scripted("Hello.", repeat=True)
    expect_passes_through(401, lambda chat: run_reflexion(writer, "Greet.", asking(chat)))


@stage(3, ONLY_PASSED)
@ODD_VERDICTS
def test_only_passed_ends_the_attempts(run_reflexion, trace, token, scenario, marks, texts):
    """{scenario}."""
    expect_run(run_reflexion, trace, Examiner(token, *marks, **texts), first=ONLY_PASSED)


@stage(3, BLANK)
@BLANKS
def test_replies_without_text_do_not_end_the_attempts(
    run_reflexion, trace, token, scenario, marks, texts
):
    """{scenario}."""
    expect_run(run_reflexion, trace, Examiner(token, *marks, **texts))


@stage(3, BLANK)
def test_a_lesson_without_text_is_an_empty_lesson(run_reflexion, trace, token):
    """memory_size is 1. Two attempts fail, and the second lesson has content None."""
    judge = Examiner(token, 3, 4, (True, 9), lessons={2: ""})
    expect_run(run_reflexion, trace, judge, memory_size=1)
