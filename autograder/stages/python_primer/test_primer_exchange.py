from autograder.checking.expect import expect, expect_equal, stage
from autograder.checking.rules import Cause, Rule, Wrote, got
from autograder.stages.python_primer.shared_process import LEFT_OPEN, READ, SENT, Process

STRIPPED_FIRST = Cause(
    'With its newline taken off, an empty line looks like the end of the output. Compare with `""` '
    "first, and take the newline off afterwards.",
    got(None),
    Wrote(r"readline\(\)(\.r?strip\(|\.removesuffix\(|\[:-1\])"),
)
NEVER_NONE = Cause(
    'At the end of the output, `readline` returns `""`, and never `None`.',
    got(""),
    Wrote(r"^if \w+ (is|==) None"),
)


@stage(1, READ)
def test_each_line_gets_its_answer(primer_exchange, token):
    """Your function is called twice with one process, which answers each line."""
    process, sent = Process(token("first"), token("second")), ""
    for name in ["first", "second"]:
        text = f"say {token(name + ' text')}"
        answer, sent = process.exchange(primer_exchange, text), f"{sent}{text}\n"
        with SENT:
            expect_equal("All that the process has received", process.stdin.sent, sent)
        expect_equal(f"What the {name} call returned", answer, token(name))
        with LEFT_OPEN:
            expect(not process.stdin.closed, "Your code closed `process.stdin`.")
            expect(not process.stdout.closed, "Your code closed `process.stdout`.")


@stage(1, Rule("An empty line gives", STRIPPED_FIRST))
def test_an_empty_line_is_an_answer(primer_exchange):
    """The process answers with an empty line."""
    expect_equal("What you returned", Process("").exchange(primer_exchange, "hello"), "")


@stage(1, Rule("If the output has ended", NEVER_NONE))
def test_the_end_of_the_output_gives_none(primer_exchange):
    """The process reads your line, and ends without an answer."""
    expect_equal("What you returned", Process().exchange(primer_exchange, "hello"), None)
