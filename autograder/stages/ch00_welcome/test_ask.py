from autograder.checking.expect import expect, expect_calls, expect_equal, said, stage
from course import say, scripted


@stage(1)
def test_the_question_goes_out_and_the_text_comes_back(ask, trace, token):
    """You ask one question, and the model replies with a line of text."""
    question, reply = f"What is in box {token('box')}?", f"A note that says {token('note')}."
    answer = ask(scripted(reply), question)
    expect_calls(trace, 1, "Call `chat` once, with `messages=` a list that holds one message.")
    expect(
        any(question in text for text in said(trace, 1, "user")),
        "No message with the role user holds the question.",
        'The message is `{"role": "user", "content": question}`.',
    )
    expect_equal("What you returned", answer, reply, "Return the reply's `content` as it is.")


@stage(2, cause='A reply\'s `content` can be None. Return `""` in its place.')
def test_a_reply_without_text_gives_an_empty_text(ask):
    """The model's reply has no text at all: its content is None."""
    expect_equal("What you returned", ask(scripted(say(None)), "Hello?"), "")
