import pytest

from autograder.checking.expect import (
    expect_calls,
    expect_equal,
    expect_not_sent,
    expect_sent,
    expect_type,
    stage,
)
from autograder.checking.rules import Cause, Rule, Wrote, raised
from autograder.stages.ch04_reflection.shared import (
    HTTP_ERRORS,
    expect_in_place,
    expect_passes_through,
    written,
)
from course import Verdict, say, scripted
from solutions.reflection import judge_prompt

UNREADABLE = "This does not pass, I think."
MAKES = Rule("It judges nothing itself")
ASKS = Rule("For each draft, the judge asks the model")
PARSED = Rule("returns the parsed verdict")
ONCE_MORE = Rule("If the reply cannot be read, ask once more")
GIVES_UP = Rule("ask once more ... If that reply cannot be read either")
AFRESH = Rule("Each draft is judged afresh")
NO_CONTENT = Rule("Content that is `None` cannot be read ... ask once more")


def texts(token, mark=""):
    """A task, criteria and a draft."""
    return [f"The {name} {token(name + mark)}" for name in ("task", "criteria", "draft")]


def made(model_judge, chat, task, criteria):
    with MAKES:
        return model_judge(chat, task, criteria)


def judged(judge, draft):
    verdict = judge(draft)
    expect_type("Your judge", verdict, Verdict)
    return verdict


def expect_placed(trace, number, task, criteria, draft):
    with Rule("give it each of the three in its own place"):
        values = {"task": task, "criteria": criteria, "draft": draft}
        expect_in_place(trace, number, "judge_prompt", judge_prompt, **values)


def expect_asked(trace, number, task, criteria, draft):
    with ASKS:
        for what, text in ("the task", task), ("the criteria", criteria), ("the draft", draft):
            expect_sent(trace, number, what, text)
    expect_placed(trace, number, task, criteria, draft)


def expect_failed(verdict):
    got = {"passed": verdict.passed, "score": verdict.score}
    expect_equal("The verdict, less its feedback,", got, {"passed": False, "score": 0})


@stage(1, ASKS)
@pytest.mark.parametrize(("passed", "score"), [(True, 3), (False, 8.5)], ids=["True", "False"])
def test_the_judge_asks_the_model(model_judge, trace, token, passed, score):
    """A judge is made and given one draft. The model's verdict has passed={passed}."""
    task, criteria, draft = texts(token)
    judge = made(model_judge, scripted(written(passed, score, token("feedback"))), task, criteria)
    with MAKES:
        expect_calls(trace, 0)
    verdict = judged(judge, draft)
    expect_calls(trace, 1)
    expect_asked(trace, 1, task, criteria, draft)
    with PARSED:
        expect_equal("The verdict", verdict, Verdict(passed, score, token("feedback")))


@stage(1, PARSED)
def test_a_bare_failing_verdict_is_a_verdict(model_judge, trace):
    """The model's verdict fails the draft, and has no score and no feedback."""
    verdict = judged(model_judge(scripted('{"passed": false}'), "Task", "Criteria"), "Draft")
    expect_equal("The verdict", verdict, Verdict(False, 0, ""))


@stage(2, ONCE_MORE)
def test_an_unreadable_verdict_is_asked_for_again(model_judge, trace, token):
    """The model's first reply is prose. Its second is a verdict."""
    task, criteria, draft = texts(token)
    judge = model_judge(scripted(UNREADABLE, written(True, 8, "Fine.")), task, criteria)
    verdict = judged(judge, draft)
    expect_calls(trace, 2)
    expect_sent(trace, 2, "the draft", draft)
    expect_placed(trace, 2, task, criteria, draft)
    with Rule("ask once more ... returns the parsed verdict"):
        expect_equal("The verdict", verdict, Verdict(True, 8, "Fine."))


@stage(2, GIVES_UP)
def test_two_unreadable_verdicts_fail_the_draft(model_judge, trace):
    """The model never sends a readable verdict, though its second reply has a score."""
    chat = scripted(UNREADABLE, '{"passed": "mostly", "score": 9}', "{}")
    verdict = judged(model_judge(chat, "Task", "Criteria"), "Draft")
    expect_calls(trace, 2)
    expect_failed(verdict)


@stage(2, AFRESH)
def test_each_draft_is_judged_afresh(model_judge, trace, token):
    """One judge gets three drafts, and then the first again. Drafts 1 and 3 need a second try, and
    neither reply about draft 2 can be read."""
    task, criteria, _ = texts(token)
    first, second, third, prose, fine = map(token, ("first", "second", "third", "prose", "fine"))
    unread = ["Hm.", "9/10: it is true to the task, and passed.", "Hm."]
    replies = [prose, written(True, 9, fine), *unread, written(False, 2, "No.")]
    judge = model_judge(scripted(*replies, written(False, 4, "Not now.")), task, criteria)
    judged(judge, first)
    verdict = judged(judge, second)
    expect_calls(trace, 4)
    for number in 3, 4:
        expect_not_sent(trace, number, "a trace of the first draft", first, prose, fine)
    expect_asked(trace, 3, task, criteria, second)
    with Rule("If that reply cannot be read either ... Each draft is judged afresh"):
        expect_failed(verdict)
    expect_equal("The third verdict", judged(judge, third), Verdict(False, 2, "No."))
    expect_not_sent(trace, 5, "an earlier draft", first, second)
    expect_equal("The fourth verdict", judged(judge, first), Verdict(False, 4, "Not now."))


@stage(2, ASKS)
def test_two_judges_keep_apart(model_judge, trace, token):
    """Two judges are made, each with its own model, task and criteria. Then each gets a draft."""
    sets = {name: texts(token, name) for name in ("first", "second")}
    judges = [model_judge(scripted(written(True, 9, n)), *one[:2]) for n, one in sets.items()]
    for number, (name, one) in enumerate(sets.items(), 1):
        verdict = judged(judges[number - 1], one[2])
        expect_asked(trace, number, *one)
        expect_equal(f"The {name} judge's verdict", verdict, Verdict(True, 9, name))


@stage(2, HTTP_ERRORS)
@pytest.mark.parametrize(("status", "number"), [(401, 1), (429, 2)], ids=["first", "second"])
def test_the_judge_lets_an_http_error_through(model_judge, status, number):
    """The server fails with the status {status}, on try {number}."""
    expect_passes_through(
        status,
        lambda chat: model_judge(chat, "Task", "Criteria")("Draft"),
        *[UNREADABLE] * (number - 1),
        then=written(True, 9, "Yes."),
    )


@stage(3, ONCE_MORE)
@pytest.mark.parametrize(
    ("fault", "reply", "rule"),
    [
        ("has content None", say(None, reasoning=written(True, 9, "Maybe.")), NO_CONTENT),
        ('has content ""', say(""), ONCE_MORE),
        (
            "repeats a passing example before its own failing verdict",
            f"{written(True, 10, 'Example.')}\n{written(False, 1, 'Bad.')}",
            Rule("A reply with no such object ... two verdicts that disagree ... ask once more"),
        ),
    ],
    ids=["none", "blank", "echo"],
)
def test_a_real_bad_verdict_is_asked_for_again(model_judge, trace, token, fault, reply, rule):
    """The first reply {fault}. The second fails the draft, in a fence."""
    chat = scripted(reply, f"My review:\n```json\n{written(False, 3, 'No.')}\n```")
    verdict = judged(model_judge(chat, "Task", "Criteria"), token("draft"))
    expect_calls(trace, 2)
    expect_sent(trace, 2, "the draft", token("draft"))
    with PARSED:
        expect_equal("The verdict", verdict, Verdict(False, 3, "No."))


@stage(3, Rule("Content that is `None` cannot be read ... If that reply cannot be read either"))
def test_two_replies_without_text_fail_the_draft(model_judge, trace):
    """Both replies have content None."""
    verdict = judged(model_judge(scripted(say(None), say(None)), "Task", "Criteria"), "Draft")
    expect_calls(trace, 2)
    expect_failed(verdict)


@stage(3, ASKS)
def test_an_empty_draft_is_judged_too(model_judge, trace):
    """The draft is "", and the model passes it."""
    verdict = judged(model_judge(scripted(written(True, 6, "Yes.")), "Say nothing.", "Quiet."), "")
    expect_calls(trace, 1)
    with PARSED:
        expect_equal("The verdict", verdict, Verdict(True, 6, "Yes."))


@stage(
    3,
    Rule(
        "may have braces in them, and arrive unchanged",
        Cause(
            "`str.format` ran over a text that already held the task or the draft, and took their "
            "braces for its own.",
            raised(KeyError, r"^'(name|x)'$"),
            Wrote(r"\.format(_map)?\("),
        ),
    ),
)
def test_a_draft_with_braces_arrives_whole(model_judge, trace):
    """The task and the draft are about code, and have braces in them. The draft is long, and begins
    with spaces. The first reply cannot be read."""
    task = "Fill in {name}, {{name}} and {draft}"
    lines = ["    return {x: 1}", "print(f'{task} {{}}')", *(f"step({n})" for n in range(500))]
    judge = model_judge(scripted("Not {this}.", written(True, 9, "Yes.")), task, "Criteria")
    judged(judge, "\n".join(lines))
    expect_sent(trace, 1, "the task", task)
    for number in 1, 2:
        expect_sent(trace, number, "the draft as it was", "\n".join(lines[:3]), *lines[-2:])
