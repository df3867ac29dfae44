import random
from itertools import combinations
from statistics import fmean

from autograder.checking.expect import (
    Mismatch,
    expect,
    expect_raises,
    shown,
    stage,
)
from autograder.stages.scenes import cases
from course import (
    Task,
    Trial,
)


def trials_of(token, *rows):
    """A task for each row, and a trial for each of its signs: + is correct, and - is not."""
    return [
        Trial(Task(f"Question {token(str(number))}", 1), sign == "+")
        for number, row in enumerate(rows)
        for sign in row
    ]


def expect_chance(pass_hat_k, trials, k, wanted):
    # An exact 0 or 1, or a Fraction, is as good as a float.
    got = pass_hat_k.answer(trials, k)
    try:
        near = not isinstance(got, str) and abs(float(got) - wanted) < 1e-9
    except (TypeError, ValueError):
        raise Mismatch(
            f"pass_hat_k returned {shown(got)}. It should return a number.",
            "Return one number: the mean over the tasks.",
        ) from None
    expect(near, f"For k = {k} you returned {shown(got)}.\nIt should be {wanted:.10g}.")


@stage(1)
@cases(
    (
        "One task was right 3 times in 4",
        ["+-++"],
        (1, 3 / 4),
        "Give a share from 0 to 1, unrounded.",
    ),
    (
        "One task was right 3 times in 4, and k is 2",
        ["+-++"],
        (2, 1 / 2),
        "Of the 6 ways to pick 2 of these trials, 3 have both right: `comb(3, 2) / comb(4, 2)`. "
        "That is not the share squared, nor the chance that at least one is right.",
    ),
    (
        "One task was right 4 times in 4, and another never",
        ["++++", "----"],
        (2, 1 / 2),
        "Group the trials by task first. Work out each task's chance, and then their mean.",
    ),
    (
        "Three tasks were right 1, 2 and 3 times in 3",
        ["--+", "+-+", "+++"],
        (2, 4 / 9),
        "A task with fewer than k right counts as 0, and stays in the mean. Do not round.",
    ),
)
def test_the_chance_of_k_in_k(pass_hat_k, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_chance(pass_hat_k, trials_of(token, *text), *wanted)


@stage(2)
@cases(
    ("There are no trials", [], 1, "No trials are no evidence, which is not the same as 0."),
    ("k is 0", ["+-"], 0, "k starts at 1."),
    ("k is 3, and one task has only two trials", ["+++", "++"], 3, "Test k against every task."),
)
def test_what_cannot_be_estimated(pass_hat_k, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_raises(ValueError, lambda: pass_hat_k.answer(trials_of(token, *text), wanted))


@stage(2, cause="k may be as large as the number of trials.")
def test_k_may_use_every_trial(pass_hat_k, token):
    """Two tasks were right 3 times in 3 and 2 times in 3, and k is 3."""
    expect_chance(pass_hat_k, trials_of(token, "+++", "++-"), 3, 1 / 2)


@stage(3, cause="Each task has its own n, and each counts once in the mean.")
def test_tasks_with_different_numbers_of_trials(pass_hat_k, token):
    """One task was right 2 times in 2, and another 3 times in 6."""
    expect_chance(pass_hat_k, trials_of(token, "++", "+-+-+-"), 2, 3 / 5)


@stage(3, cause="Group with a dict whose key is `trial.task`, not by position or by identity.")
def test_trials_in_any_order(pass_hat_k, token):
    """The trials of six tasks come from several evaluations, and are shuffled."""
    rng = random.Random(token("rows"))
    rows = ["+++++", "+----", *("".join(rng.choices("++-", k=rng.randint(4, 7))) for _ in range(4))]
    trials = trials_of(token, *rows)
    rng.shuffle(trials)
    for k in (2, 3):
        wanted = fmean(fmean("-" not in one for one in combinations(row, k)) for row in rows)
        expect_chance(pass_hat_k, trials, k, wanted)
