import pytest

from autograder.checking.expect import expect_equal, expect_raises, stage
from autograder.checking.rules import Rule


@stage(1, Rule("For a text, even an empty one"))
@pytest.mark.parametrize("is_empty", [False, True])
def test_a_text_is_the_one_item(primer_as_list, token, is_empty):
    """The value is a text."""
    text = "" if is_empty else f"Pack {token('item')}"
    expect_equal("What you returned", primer_as_list(text), [text])


@stage(1, Rule("For `None`"))
def test_none_gives_no_items(primer_as_list):
    """The value is None."""
    expect_equal("What you returned", primer_as_list(None), [])


@stage(1, Rule("For a list in which every item"))
def test_a_list_of_texts_comes_back(primer_as_list, token):
    """The value is a list of texts."""
    expect_equal("What you returned", primer_as_list(["a", token("b")]), ["a", token("b")])


@stage(1, Rule("For anything else"))
@pytest.mark.parametrize("value", [7, 0, {"city": "Oslo"}, ["Oslo", 7], ("Oslo",)], ids=str)
def test_anything_else_is_refused(primer_as_list, value):
    """The value is {value}."""
    expect_raises(ValueError, lambda: primer_as_list(value))


@stage(1, Rule("For a list in which every item"))
def test_an_empty_list_has_no_bad_item(primer_as_list):
    """The value is an empty list, so none of its items is anything but a text."""
    expect_equal("What you returned", primer_as_list([]), [])
