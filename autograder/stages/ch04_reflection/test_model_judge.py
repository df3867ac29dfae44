import pytest

from autograder.checking.expect import (
    expect_calls,
    expect_equal,
    expect_http_error_passes,
    expect_not_sent,
    expect_sent,
    expect_type,
    stage,
)
from autograder.stages.ch04_reflection.shared import (
    written,
)
from course import Verdict, say, scripted

UNREADABLE = "This does not pass, I think."
ONCE_MORE = "When `parse_verdict` raises ValueError, ask once more, and only once."


def judged(judge, draft):
    verdict = judge(draft)
    expect_type("Your judge", verdict, Verdict)
    return verdict


@stage(1)
@pytest.mark.parametrize("passed", [True, False])
def test_the_judge_asks_the_model(model_judge, trace, token, passed):
    """A judge is made and given one draft. The model's verdict has passed={passed}."""
    task, criteria, draft = (f"The {name} {token(name)}" for name in ("task", "criteria", "draft"))
    judge = model_judge(scripted(written(passed, 7, token("feedback"))), task, criteria)
    expect_calls(trace, 0, "`model_judge` only makes the judge. The judge calls the model.")
    verdict = judged(judge, draft)
    expect_calls(trace, 1, "The judge asks the model once for a draft.")
    sees = "The model can judge only what it is shown. `judge_prompt` puts the three together."
    expect_sent(trace, 1, "the task, the criteria and the draft", task, criteria, draft, cause=sees)
    wanted = Verdict(passed, 7, token("feedback"))
    expect_equal("The verdict", verdict, wanted, "Return what `parse_verdict` gives.")


@stage(2, cause=ONCE_MORE)
def test_an_unreadable_verdict_is_asked_for_again(model_judge, trace, token):
    """The model's first reply is prose. Its second is a verdict."""
    judge = model_judge(scripted(UNREADABLE, written(True, 8, "Fine.")), "Task", "Criteria")
    expect_equal("The verdict", judged(judge, token("draft")), Verdict(True, 8, "Fine."))
    expect_sent(trace, 2, "the draft", token("draft"), cause="The second request needs it too.")


@stage(2, cause=f"{ONCE_MORE} After that, the draft fails with score 0: unreadable is not a pass.")
def test_two_unreadable_verdicts_fail_the_draft(model_judge, trace):
    """The model never sends a readable verdict."""
    verdict = judged(model_judge(scripted(UNREADABLE, "{}", "{}"), "Task", "Criteria"), "Draft")
    expect_calls(trace, 2)
    expect_equal("(passed, score)", (verdict.passed, verdict.score), (False, 0))


@stage(2, cause="Begin the messages and the count of tries inside the judge, anew for each draft.")
def test_each_draft_is_judged_afresh(model_judge, trace, token):
    """One judge gets two drafts. Each time, the model's first reply is unreadable."""
    chat = scripted(UNREADABLE, written(False, 2, "No."), UNREADABLE, written(True, 9, "Yes."))
    judge = model_judge(chat, "Task", "Criteria")
    judged(judge, token("first"))
    expect_equal("The second verdict", judged(judge, token("second")), Verdict(True, 9, "Yes."))
    expect_not_sent(trace, 3, "the first draft", token("first"))


@stage(2)
def test_the_judge_lets_an_http_error_through(model_judge):
    """The server refuses the API key."""
    expect_http_error_passes(lambda chat: model_judge(chat, "Task", "Criteria")("Draft"))


@stage(3)
@pytest.mark.parametrize(
    ("fault", "reply", "cause"),
    [
        ("has content None", say(None), 'Use `content or ""`, and treat it as unreadable.'),
        (
            "repeats a passing example before its own failing verdict",
            f"{written(True, 10, 'Example.')}\n{written(False, 1, 'Bad.')}",
            "Read the reply with `parse_verdict`, which refuses verdicts that disagree.",
        ),
    ],
    ids=["none", "echo"],
)
def test_a_real_bad_verdict_is_asked_for_again(model_judge, fault, reply, cause):
    """The first reply {fault}. The second fails the draft."""
    judge = model_judge(scripted(reply, written(False, 3, "No.")), "Task", "Criteria")
    expect_equal("The verdict", judged(judge, "Draft"), Verdict(False, 3, "No."))


@stage(3, cause="A draft is data. Do not run `str.format` over a text that already holds it.")
def test_a_draft_with_braces_arrives_whole(model_judge, trace):
    """The task and the draft are about code, and have braces in them."""
    judge = model_judge(scripted(written(True, 9, "Yes.")), "Fill in {name}", "Criteria")
    judged(judge, "return {x: 1}")
    expect_sent(trace, 1, "the task and the draft", "Fill in {name}", "return {x: 1}")
