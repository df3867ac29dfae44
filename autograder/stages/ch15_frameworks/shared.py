"""How a graph's last state is read."""

from autograder.checking.expect import expect, expect_type, shown
from autograder.checking.rules import Rule
from course import Result


def result_of(state, rule: Rule):
    with rule:
        expect_type("The graph", state, dict)
        for key in ("status", "answer"):
            rest = shown({name: value for name, value in state.items() if name != "messages"})
            expect(
                key in state, f"The last state has no {key!r}. Beside any messages, it is {rest}."
            )
    return Result(state["answer"], state["status"])
