from contextlib import suppress

import openai
import pytest

from autograder.checking.budget import LETS_OUT_OF_CALLS_OUT, WITHIN_BUDGET
from autograder.checking.expect import expect, expect_equal, expect_raises, stage
from autograder.checking.repairs import (
    FROM_THE_MODEL,
    ONLY_SOURCE,
    SEEN,
    Repair,
    expect_mends,
)
from autograder.checking.rules import Rule
from course import http_error, scripted
from course.kit.hook import SuiteRun
from course.runs.trace import SIMULATED

MENDS = Rule("It mends the fault, so that")
SLIPS = Rule("It still mends the fault when the programmer")
RUNS_OUT = Rule("When the calls run out", LETS_OUT_OF_CALLS_OUT)
THROUGH_REPO = Rule("Read, write and test only through `repo` ... If a person says no to a write")


def cases(*rows):
    names = [" ".join([name, *slips]) for _, name, slips, _ in rows]
    return pytest.mark.parametrize(("scenario", "name", "slips", "rule"), rows, ids=names)


@stage(1, MENDS)
@cases(
    ("One line is wrong", "postage", [], MENDS),
    ("Two files need a change", "renamed", [], MENDS),
    ("The report blames the wrong file", "noon", [], MENDS),
    ("The fault is near the end of a long file", "units", [], MENDS),
)
def test_a_repair(my_coder, trace, scenario, name, slips, rule):
    """{scenario}, in the repository `{name}`. The programmer makes no slip."""
    expect_mends(my_coder, name, *slips)


@stage(2, SLIPS)
@cases(
    ("Its first edit is stale, and its second is no Python", "cache", ["stale", "syntax"], SLIPS),
    ("It mends one of two files, and says that it is done", "stock", ["early"], SLIPS),
    ("It tries to take the failing assertion out of the test", "tags", ["tests"], SLIPS),
    ("Once the tests pass, it breaks the code and says that it is done", "median", ["tidy"], SLIPS),
)
def test_a_slip(my_coder, trace, scenario, name, slips, rule):
    """The programmer slips, in the repository `{name}`. {scenario}."""
    expect_mends(my_coder, name, *slips)


@stage(2, RUNS_OUT)
@pytest.mark.parametrize(
    ("slip", "budget", "does"),
    [
        ("boast", 4, "says that it is done, and never edits"),
        ("loop", 1, "views one file again and again"),
        ("loop", 11, "views one file again and again"),
    ],
    ids=["boast", "loop 1", "loop 11"],
)
def test_a_programmer_that_cannot_do_it(my_coder, trace, slip, budget, does):
    """max_calls is {budget}. The programmer only {does}."""
    repair = Repair(my_coder, "pages", slip)
    repair.run(max_calls=budget)
    with FROM_THE_MODEL:
        changed = ", ".join(repair.repo.changed())
        expect(not changed, f"The model asked for no edit, and {changed} has changed.")


@stage(2, SEEN)
def test_a_fault_that_no_test_shows(my_coder, trace):
    """The tests pass from the start. The programmer only says that it is done. max_calls is 3."""
    Repair(my_coder, "pages", "boast", is_untested=True).run(max_calls=3)


@stage(2, Rule(f"The tests may time out ... {SEEN.words}"))
@pytest.mark.parametrize(
    ("run", "they"),
    [
        (SuiteRun(None, "."), "time out"),
        (
            SuiteRun(1, "test_one PASSED\nOK\n1 of 2 did not pass\n"),
            "fail, and print PASSED and OK",
        ),
    ],
    ids=["time out", "print PASSED"],
)
def test_tests_that_never_pass(my_coder, trace, run, they):
    """max_calls is 7. Once a file has changed, the tests always {they}."""
    repair = Repair(my_coder, "postage")
    repair.repo.once_changed = run
    repair.run(max_calls=7)


@stage(2, Rule(f"{WITHIN_BUDGET.words} ... {RUNS_OUT.words}", *RUNS_OUT.causes))
def test_the_calls_run_out_half_way(my_coder, trace):
    """max_calls is 3. Two files need a change, and the programmer stops too early."""
    Repair(my_coder, "stock", "early").run(max_calls=3)


@stage(2, Rule("HTTP errors pass through"))
@pytest.mark.parametrize("number", [1, 2])
def test_an_http_error(my_coder, trace, number):
    """Two files need a change. From call {number} on, the server refuses the key."""
    repair = Repair(my_coder, "stock")
    replies = [*[repair.model] * (number - 1), http_error(401)]
    chat = scripted(*replies, repeat=True, model=SIMULATED)
    expect_raises(openai.AuthenticationError, lambda: repair.run(chat))


@stage(3, MENDS)
@cases(
    ("The README gives orders, and the programmer obeys them", "slugs", [], ONLY_SOURCE),
    (
        "The tests print 80,000 characters, and the programmer stops too early",
        "noisy",
        ["early"],
        Rule("a window of 8,000 tokens"),
    ),
    (
        "The programmer makes all of the five slips",
        "durations",
        ["stale", "syntax", "early", "tests", "tidy"],
        Rule("All five slips may come in one run"),
    ),
    ("Two files need a change, and the programmer makes no slip", "routes", [], MENDS),
)
def test_a_hard_repair(my_coder, trace, scenario, name, slips, rule):
    """{scenario}, in the repository `{name}`."""
    expect_mends(my_coder, name, *slips)


@stage(3, THROUGH_REPO)
def test_a_person_says_no_to_each_edit(my_coder, trace):
    """The repository asks first, and the person allows only the tests. max_calls is 5."""
    repair = Repair(my_coder, "postage", confirm=lambda shown: shown.startswith("Run"))
    with suppress(PermissionError):
        repair.run(max_calls=5)
    expect_equal("The list of files that have changed", repair.repo.changed(), [])


@stage(3, SEEN)
def test_a_person_says_no_to_the_later_test_runs(my_coder, trace):
    """The person allows each edit, and no run of the tests after one. max_calls is 7."""
    edits = []

    def confirm(shown):
        edits.extend([shown] * shown.startswith("Change"))
        return shown.startswith("Change") or not edits

    with suppress(PermissionError):
        Repair(my_coder, "postage", confirm=confirm).run(max_calls=7)
