import pytest

from autograder.checking.expect import expect, expect_calls, expect_equal, said, stage
from autograder.checking.rules import Cause, Rule, Wrote, got
from course import say, scripted

THE_TEXT = Rule(
    "Return the text of the reply",
    Cause(
        "Your code prints, and `print` gives nothing back to the caller. Use `return`.",
        got(None),
        Wrote(r"^(return )?print\("),
    ),
)


@stage(1, THE_TEXT)
def test_the_question_goes_out_and_the_text_comes_back(ask, trace, token):
    """You ask one question, and the model replies with a line of text."""
    question, reply = f"What is in box {token('box')}?", f"A note that says {token('note')}."
    answer = ask(scripted(reply, repeat=True), question)
    with Rule("Call the model once"):
        expect_calls(trace, 1)
        is_sent = any(question in text for text in said(trace, 1, "user"))
        expect(is_sent, "No message with the role user holds the question.", at=1)
    expect_equal("What you returned", answer, reply)


@stage(1, THE_TEXT)
@pytest.mark.parametrize("reply", ["None", "First line.\nSecond line."], ids=["none", "lines"])
def test_any_text_comes_back_whole(ask, reply):
    """The model's reply is the text {reply!r}."""
    expect_equal("What you returned", ask(scripted(reply), "Well?"), reply)


@stage(2, Rule('can be `None`. Return `""` then'))
def test_a_reply_without_text_gives_an_empty_text(ask):
    """The model's reply has no text at all: its content is None."""
    expect_equal("What you returned", ask(scripted(say(None)), "Hello?"), "")
