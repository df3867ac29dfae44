import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from autograder.checking.expect import expect, expect_equal, shown, stage
from autograder.checking.rules import Rule

THREAD = {"configurable": {"thread_id": "1"}}


@stage(1, Rule('After `"yes"` it pays once ... After any other reply ... If `pay` raises'))
@pytest.mark.parametrize(
    ("reply", "bank", "outcome"),
    [("yes", "up", "paid"), ("no", "up", "declined"), ("yes", "down", "failed")],
)
def test_it_asks_and_then_pays(mend_till, reply, bank, outcome):
    """The person will say {reply}, and the bank is {bank}."""
    paid = []

    def pay(amount):
        paid.append(amount)
        if bank == "down":
            raise ConnectionError("the bank does not answer")

    graph = mend_till(pay, InMemorySaver())
    state = graph.invoke({"amount": 37}, THREAD)
    with Rule("It first stops for a person"):
        expect(state.get("__interrupt__"), f"The graph did not stop. It ended with {shown(state)}.")
        expect_equal("Before any reply, the list of payments", paid, [])
    state = graph.invoke(Command(resume=reply), THREAD)
    expect_equal("The outcome", state.get("outcome"), outcome)
    expect_equal("The list of payments", paid, [37] * (reply == "yes"))
