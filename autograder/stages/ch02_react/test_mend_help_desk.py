import pytest

from autograder.checking.expect import (
    expect_calls,
    expect_equal,
    expect_not_sent,
    expect_sent,
    stage,
)
from autograder.checking.rules import Rule, filled
from course import scripted

WHOLE = Rule("The clerk's answer is all")
INVENTED = Rule("The clerk's answer is all ... None of that may be")


@stage(1, WHOLE)
@pytest.mark.parametrize(
    ("scenario", "answer"),
    [
        ("has three paragraphs", "Gladly.\n\nBring the box.\n\nAsk for desk @."),
        ("has a line that starts with another word and a colon", "Yes.\nNote: ask for desk @."),
        ("has a line that starts with 'Customer service'", "Yes.\nCustomer service is at desk @."),
        ("mentions the label in the middle of a line", "Write 'Customer: @' on the box."),
    ],
    ids=["paragraphs", "another label", "the word alone", "inside a line"],
)
def test_an_answer_is_kept_whole(mend_help_desk, token, scenario, answer):
    """The clerk's answer {scenario}."""
    answer = filled(answer, token)
    got = mend_help_desk(scripted(f" {answer}\n"), ["Can I return it?"])
    expect_equal("What you returned", got, [answer])


@stage(1, INVENTED)
@pytest.mark.parametrize(
    ("scenario", "gap", "on_stop"),
    [
        ("on the next line", "\n", {}),
        ("on the next line, and the server ignores stop", "\n", {"on_stop": "ignore"}),
        ("after an empty line, and the server ignores stop", "\n\n", {"on_stop": "ignore"}),
    ],
    ids=["next line", "stop is ignored", "empty line"],
)
def test_an_invented_turn_is_dropped(mend_help_desk, trace, token, scenario, gap, on_stop):
    """The model goes on to write the customer's turn {scenario}."""
    first, second, made_up = token("first"), token("second"), token("made up")
    questions = [f"Is {token('kettle')} in stock?", f"And {token('pan')}?"]
    reply = gap.join([first, f"Customer: {made_up}", "Clerk: Done.", "Customer: Thanks."])
    got = mend_help_desk(scripted(reply, second, **on_stop), questions)
    with Rule("It calls the model once for each"):
        expect_calls(trace, 2)
        expect_sent(trace, 2, "the conversation so far", *questions, first)
    expect_equal("What you returned", got, [first, second])
    expect_not_sent(trace, 2, "what the model made up", made_up)
