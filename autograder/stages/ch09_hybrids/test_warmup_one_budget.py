import pytest

from autograder.checking.expect import expect, expect_calls, expect_equal, request, shown, stage
from autograder.checking.rules import Rule
from course import scripted

HELLO = [{"role": "user", "content": "Hello?"}]


def wrap(warmup_one_budget, models, max_calls):
    wrappers = warmup_one_budget.unchecked(list(models), max_calls)
    with Rule("one wrapper for each model"):
        happened = f"You returned {shown(wrappers)}, which is not a list."
        expect(isinstance(wrappers, list | tuple), happened)
        expect_equal("The length of your list", len(wrappers), len(models))
        for one in wrappers:
            expect(callable(one), f"Your list holds {shown(one)}, which cannot be called.")
    return wrappers


def talkers(number):
    return [scripted("Hello.", repeat=True) for _ in range(number)]


def is_refused(wrapper):
    try:
        wrapper(messages=HELLO)
    except Exception as error:
        # A notebook has a class of its own by this name.
        if type(error).__name__ != "OutOfCalls":
            raise
        return True
    return False


@stage(1, Rule("passes every keyword argument"))
def test_each_wrapper_calls_its_own_model(warmup_one_budget, trace, tools, token):
    """Three models are wrapped, with calls to spare, and each wrapper is called once."""
    texts = [f"from model {n}: {token(str(n))}" for n in (1, 2, 3)]
    wrappers = wrap(warmup_one_budget, [scripted(text, repeat=True) for text in texts], 10)
    sent = {"messages": HELLO, "tools": tools.schemas, "temperature": 0.5}
    for number, (wrapper, text) in enumerate(zip(wrappers, texts, strict=True), start=1):
        response = wrapper(**sent)
        expect_calls(trace, number)
        for key, value in sent.items():
            got = request(trace, number).request.get(key)
            expect_equal(f"In request {number}, `{key}`", got, value)
        happened = f"Wrapper {number} returned {shown(response)}, and not the model's response."
        expect(hasattr(response, "choices"), happened)
        got = response.choices[0].message.content
        expect_equal(f"The reply that wrapper {number} returned", got, text)


@stage(1, Rule("Together they pass on ... Every call after that"))
@pytest.mark.parametrize(("models", "max_calls"), [(1, 2), (2, 3), (3, 4), (2, 0)])
def test_the_budget_is_shared(warmup_one_budget, trace, models, max_calls):
    """`max_calls` is {max_calls}, and a list of {models} is wrapped. The wrappers take turns."""
    wrappers = wrap(warmup_one_budget, talkers(models), max_calls)
    for made in range(max_calls + models + 1):
        refused = is_refused(wrappers[made % models])
        if made < max_calls:
            expect(not refused, f"Call {made + 1} raised OutOfCalls, but it is within the budget.")
        else:
            expect(refused, f"Call {made + 1} is over the budget, but did not raise OutOfCalls.")
        expect_calls(trace, min(made + 1, max_calls))


@stage(1, Rule("starts a count of its own"))
def test_two_budgets_are_apart(warmup_one_budget):
    """Two budgets of one call each are made, and then used in turn."""
    [first], [second] = (wrap(warmup_one_budget, talkers(1), 1) for _ in range(2))
    expect(not is_refused(first), "The first budget refused its first call.")
    expect(not is_refused(second), "The second budget refused its first call.")
    wrap(warmup_one_budget, talkers(1), 1)
    expect(is_refused(first), "Once a third budget was made, the first allowed a second call.")
