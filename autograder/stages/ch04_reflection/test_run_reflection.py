import pytest

from autograder.checking.difference import short
from autograder.checking.expect import (
    Mismatch,
    expect_equal,
    expect_not_sent,
    expect_sent,
    request,
    stage,
)
from autograder.checking.rules import Rule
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
    expect_passes_through,
)
from course import scripted
from course.runs.trace import message_text

FIRST = Rule("The first that passes is the answer")
HISTORY = Rule("After a failure, add the draft ... Keep every round")
LISTED = Rule("The result lists every draft")
CAP = Rule("`max_rounds` counts drafts")
AT_THE_CAP = Rule("If none passes", ZERO_IS_A_SCORE)


def expect_history(trace, number, judge):
    """A request holds the task and every earlier round, each in a message of its own."""
    wanted = [("user", "the task", judge.task)]
    for n in range(1, number):
        wanted.append(("assistant", f"draft {n}", judge.drafts[n - 1]))
        wanted.append(("user", f"the feedback on draft {n}", judge.feedback[n - 1]))
    for _, what, text in wanted:
        expect_sent(trace, number, what, text)
    turns = [m for m in request(trace, number).messages if m["role"] in ("user", "assistant")]
    roles = [role for role, _, _ in wanted]
    expect_equal(f"The list of roles in request {number}", [m["role"] for m in turns], roles)
    for place, (message, (role, what, text)) in enumerate(zip(turns, wanted, strict=True)):
        if text not in (has := message_text(message)):
            which = f"In request {number}, {role} message {place // 2 + 1} is {short(has)}."
            happened = f"{which}\nIt should hold {what}: {text!r}."
            raise Mismatch(happened, at=number, got=has, wanted=text)


def expect_run(run_reflection, trace, judge, *, first=FIRST, once=True, **options):
    """Every request of a run, and every field of its result."""
    cap = options.get("max_rounds", 3)
    result = run_reflection(judge.revising(), judge.task, judge, **options)
    judge.expect_calls(trace, result, judge.rounds(cap), cap, first=first, capped=CAP)
    with Rule("Get a draft and judge it ... Keep every round"):
        expect_sent(trace, 1, "the task", judge.task)
    with HISTORY:
        for number in range(2, judge.rounds(cap) + 1):
            expect_history(trace, number, judge)
    if once:
        with CAP:
            judge.expect_judged_once(cap)
    judge.expect_ending(result, cap, first=FIRST, best=AT_THE_CAP, listed=LISTED)
    return result


@stage(1, FIRST)
def test_a_good_first_draft_ends_the_run(run_reflection, trace, token):
    """The first draft passes."""
    expect_run(run_reflection, trace, Examiner(token, (True, 9)), once=False)


@stage(1, HISTORY)
def test_the_reviser_sees_every_round(run_reflection, trace, token):
    """Two drafts fail, and the third passes."""
    expect_run(run_reflection, trace, Examiner(token, 3, 5, (True, 9)), once=False)


@stage(2, CAP)
@pytest.mark.parametrize(
    ("rounds", "options"),
    [(3, {}), (1, {"max_rounds": 1}), (5, {"max_rounds": 5})],
    ids=["default", "1", "5"],
)
def test_every_draft_is_judged_up_to_the_cap(run_reflection, trace, token, rounds, options):
    """max_rounds is {rounds}, and no draft passes."""
    expect_run(run_reflection, trace, Examiner(token, 5, 4, 3, 6, 1, 2), **options)


@stage(2, AT_THE_CAP)
@BEST
def test_the_best_draft_is_returned_at_the_cap(run_reflection, trace, token, scores):
    """No draft passes. They score {scores}."""
    expect_run(run_reflection, trace, Examiner(token, *scores))


@stage(2, CAP)
def test_a_draft_that_comes_again_is_a_new_round(run_reflection, trace, token):
    """max_rounds is 4. Drafts 1, 2 and 4 are the same text. The scores are 6, 6, 4 and 2."""
    same, again = dict.fromkeys((1, 2, 4), token("same")), dict.fromkeys((1, 2), token("again"))
    judge = Examiner(token, 6, 6, 4, 2, drafts=same, feedback=again)
    expect_run(run_reflection, trace, judge, max_rounds=4)


@stage(2, Rule("nothing carries over between runs"))
def test_reflection_starts_from_nothing(run_reflection, trace, token):
    """Two tasks are run, one after the other. The second has one draft, which fails."""
    one, other = Examiner(token, 7, (True, 9)), Examiner(lambda name: token(f"2 {name}"), 2)
    earlier = run_reflection(one.revising(), one.task, one)
    result = run_reflection(scripted(*other.drafts), other.task, other, max_rounds=1)
    expect_not_sent(trace, 3, "part of the first run", one.task, *one.drafts, *one.feedback)
    expect_equal("The second run's answer", result.answer, other.drafts[0])
    for name, got, judge in ("The second run's", result, other), ("The first run's", earlier, one):
        expect_equal(f"{name} list of drafts", got.drafts, judge.drafts)
        expect_equal(f"{name} list of verdicts", got.verdicts, judge.verdicts)


@stage(2, HTTP_ERRORS)
@pytest.mark.parametrize(("status", "before"), [(401, 0), (429, 1)], ids=["first", "later"])
def test_reflection_lets_an_http_error_through(run_reflection, token, status, before):
    """The server fails with the status {status}, in the first request or after a draft."""
    judge = Examiner(token, 3)
    drafts = judge.drafts[:before]
    expect_passes_through(status, lambda chat: run_reflection(chat, "Write.", judge), *drafts)


@stage(2, HTTP_ERRORS)
def test_reflection_lets_the_judges_http_error_through(run_reflection):
    """The judge asks a model too, and its server refuses the API key."""
    writer = scripted("Hello.", repeat=True)
    expect_passes_through(401, lambda chat: run_reflection(writer, "Greet.", asking(chat)))


@stage(3, ONLY_PASSED)
@ODD_VERDICTS
def test_only_passed_ends_the_loop(run_reflection, trace, token, scenario, marks, texts):
    """{scenario}."""
    expect_run(run_reflection, trace, Examiner(token, *marks, **texts), first=ONLY_PASSED)


@stage(3, BLANK)
@BLANKS
def test_a_reply_without_text_is_an_empty_draft(
    run_reflection, trace, token, scenario, marks, texts
):
    """{scenario}."""
    expect_run(run_reflection, trace, Examiner(token, *marks, **texts))
