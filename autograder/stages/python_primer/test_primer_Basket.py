from autograder.checking.expect import expect, expect_equal, stage
from autograder.checking.rules import Rule


@stage(1, Rule("`.items` starts as an empty list"))
def test_a_new_basket_is_empty(primer_Basket):
    """A basket is made."""
    basket = primer_Basket()
    expect(hasattr(basket, "items"), "The basket has no attribute items.")
    expect_equal("Its items", basket.items, [])


@stage(1, Rule("`add` appends its item"))
def test_items_are_kept_and_counted(primer_Basket, token):
    """Three items are added, and the last is like the first."""
    basket, items = primer_Basket(), [token("a"), token("b"), token("a")]
    expect_equal("The list of what add returned", [basket.add(one) for one in items], [1, 2, 3])
    expect_equal("Its items", basket.items, items)


@stage(1, Rule("Two baskets share nothing"))
def test_each_basket_has_its_own_items(primer_Basket):
    """Two baskets are made, and then one item is added to the first."""
    first, second = primer_Basket(), primer_Basket()
    first.add("tea")
    expect_equal("The second basket's items", second.items, [])
