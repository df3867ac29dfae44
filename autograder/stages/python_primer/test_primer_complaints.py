from autograder.checking.expect import expect_equal, expect_raises, stage
from autograder.checking.rules import Cause, Rule, Wrote

NOT_TEXT = Cause(
    "Your list holds the error itself. Its message is `str(error)`.",
    lambda seen: any(isinstance(one, ValueError) for one in seen.returned),
    Wrote(r"except .* as \w+"),
)
TOO_WIDE = Cause(
    "Your `except` catches every kind of error. Name only `ValueError`.",
    lambda seen: isinstance(seen.returned, list),
    Wrote(r"^except( (Base)?Exception( as \w+)?)?:"),
)
LISTED = Rule("Call `validate` on every item", NOT_TEXT)


def validate(item):
    if item == "broken":
        raise KeyError(item)
    if item.startswith("bad"):
        raise ValueError(f"{item} will not do")


@stage(1, LISTED)
def test_each_bad_item_gives_its_message(primer_complaints, token):
    """Of four items, the first and the third are bad."""
    first, third = f"bad {token('first')}", f"bad {token('third')}"
    messages = primer_complaints(validate, [first, "good", third, "fine"])
    expect_equal("Your list", messages, [f"{first} will not do", f"{third} will not do"])


@stage(1, LISTED)
def test_good_items_give_no_message(primer_complaints):
    """Both items are good."""
    expect_equal("Your list", primer_complaints(validate, ["good", "fine"]), [])


@stage(1, Rule("An error of any other kind", TOO_WIDE))
def test_another_kind_passes_through(primer_complaints):
    """For the second item, `validate` raises `KeyError`."""
    expect_raises(KeyError, lambda: primer_complaints(validate, ["good", "broken"]))
