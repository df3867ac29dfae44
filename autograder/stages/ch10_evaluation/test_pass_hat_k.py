from dataclasses import replace
from math import comb
from statistics import fmean

from autograder.checking.expect import Mismatch, expect_raises, shown, stage
from autograder.checking.rules import Cause, Rule, Wrote
from autograder.stages.generated import cases_for
from autograder.stages.scenes import cases
from course import Task, Trial


def chance(n, c, k):
    return comb(c, k) / comb(n, k)


def gives(formula):
    """The answer's number is what `formula` makes of k and each task's n and c."""

    def test(seen):
        trials, k = seen.arguments
        tries = [[t.correct for t in trials if t.task == one] for one in {t.task for t in trials}]
        value = formula([(len(one), sum(one)) for one in tries], k)
        # Too many mistakes lead to a number as plain as these.
        return value not in (0, 1 / 2, 1) and abs(seen.got - value) < 1e-9

    return test


CHANCE = Rule(
    "There are `comb(n, k)` ways ... The task's chance is the second ... Return the mean",
    Cause(
        "Your number is the share correct, raised to the power k. That lets one trial be picked "
        "twice, which `comb(c, k) / comb(n, k)` does not.",
        gives(lambda tasks, k: fmean((c / n) ** k for n, c in tasks)),
        Wrote(r"\*\*|pow\("),
    ),
    Cause(
        "Your number is pass@k, the chance that at least one of k tries is correct. pass^k needs "
        "all of them to be.",
        gives(lambda tasks, k: fmean(1 - chance(n, n - c, k) for n, c in tasks)),
        Wrote(r"1(\.0)? - "),
    ),
    Cause(
        "Your number is what all the trials give in one heap. Each task needs its own chance.",
        gives(lambda tasks, k: chance(*map(sum, zip(*tasks, strict=True)), k)),
    ),
    Cause(
        "Your number is the mean without the tasks that have fewer than k correct trials. Their "
        "chance is 0, and it counts.",
        gives(lambda tasks, k: fmean(chance(n, c, k) for n, c in tasks if c >= k)),
    ),
)
EACH_ONCE = Rule(
    "tasks can have different numbers of them. Each task counts once",
    Cause(
        "Your number is a mean over the trials, in which a task with more trials weighs more.",
        gives(lambda tasks, k: fmean(chance(n, c, k) for n, c in tasks for _ in range(n))),
    ),
)
REFUSED = Rule("Raise `ValueError` if there are no trials")


def trials_of(token, *rows):
    """A task for each row, and a trial for each of its signs: + is correct, and - is not."""
    start = f"Look up the weather in {token('city')}, and answer question"
    tasks = [Task(f"{start} {number}.", number % 2) for number in range(len(rows))]
    return [Trial(task, sign == "+") for task, row in zip(tasks, rows, strict=True) for sign in row]


def describe(pass_hat_k, rows, k):
    marks = ", ".join(rows) or "none"
    pass_hat_k.setting = f"k = {k}. Each task's trials, with + for a correct one: {marks}"


def expect_chance(pass_hat_k, token, rows, k, arrange=list):
    describe(pass_hat_k, rows, k)
    wanted = fmean(chance(len(row), row.count("+"), k) for row in rows)
    # An exact 0 or 1, or a Fraction, is as good as a float.
    got = pass_hat_k.unchecked(arrange(trials_of(token, *rows)), k)
    try:
        near = not isinstance(got, str) and abs(float(got) - wanted) < 1e-9
    except (TypeError, ValueError):
        near = False
    if not near:
        happened = f"For k = {k} you returned {shown(got)}.\nIt should be {wanted:.10g}."
        raise Mismatch(happened, got=got, wanted=wanted)


@stage(1)
@cases(
    ("One task was right 3 times in 4", ["+-++"], 1, CHANCE),
    ("One task was right 4 times in 7, and k is 2", ["+-++--+"], 2, CHANCE),
    ("Three tasks were right 4, 1 and 5 times in 5", ["++-++", "--+--", "+++++"], 2, CHANCE),
    ("One task was never right, and two had equal outcomes", ["----", "+-++", "+-++"], 2, CHANCE),
    ("No trial is correct", ["---", "---"], 2, CHANCE),
    ("Every trial is correct", ["+++", "+++"], 2, CHANCE),
    ("One task was right 11 times in 14, and k is 10", ["++-+++-++++-++"], 10, CHANCE),
)
def test_the_chance_of_k_in_k(pass_hat_k, token, scenario, text, wanted, rule):
    """{scenario}."""
    expect_chance(pass_hat_k, token, text, wanted)


@stage(2)
@cases(
    ("There are no trials", [], 1, REFUSED),
    ("k is 0", ["+-"], 0, REFUSED),
    ("k is -1", ["+-"], -1, REFUSED),
    ("k is 3, and the only task has two trials", ["+-"], 3, REFUSED),
    ("k is 3, and the last task has only two trials", ["+++", "++"], 3, REFUSED),
    ("k is 2, and the first task has only one trial", ["+", "+++"], 2, REFUSED),
    ("k is 3, and a task in the middle has two wrong trials", ["++++", "--", "+++-"], 3, REFUSED),
)
def test_what_cannot_be_estimated(pass_hat_k, token, scenario, text, wanted, rule):
    """{scenario}."""
    describe(pass_hat_k, text, wanted)
    expect_raises(ValueError, lambda: pass_hat_k.unchecked(trials_of(token, *text), wanted))


@stage(2, Rule("Return the mean ... Raise `ValueError` if there are no trials", *CHANCE.causes))
def test_k_may_use_every_trial(pass_hat_k, token):
    """k is as large as each task's number of trials: first 3, and then 1."""
    expect_chance(pass_hat_k, token, ["+++", "++-", "-++"], 3)
    expect_chance(pass_hat_k, token, ["+"], 1)


@stage(3, EACH_ONCE)
def test_tasks_with_different_numbers_of_trials(pass_hat_k, token):
    """Three tasks were right 3 times in 6, 2 times in 2, and 4 times in 5."""
    for k in (2, 1):
        expect_chance(pass_hat_k, token, ["+-+-+-", "++", "++-++"], k)


@stage(3, Rule("Tasks that are equal (`==`) are the same task"))
def test_equal_tasks_are_one_task(pass_hat_k, token):
    """Each trial has a copy of its task, as after a saved evaluation is loaded."""

    def copied(trials):
        return [replace(one, task=replace(one.task)) for one in trials]

    expect_chance(pass_hat_k, token, ["++-+", "+--+"], 2, copied)


@stage(3, Rule("Trials come in any order ... Each task counts once"))
def test_trials_in_any_order(pass_hat_k, token, trace):
    """The trials come from several evaluations, have different costs, and are shuffled."""
    for rng, size in cases_for(pass_hat_k, trace, 24):
        k = rng.randint(1, size)
        rows = ["".join(rng.choices("+++-", k=k + rng.randint(0, 5))) for _ in range(size + 1)]

        def shuffled(trials, rng=rng):
            mixed = rng.sample(trials, len(trials))
            return [
                replace(one, calls=rng.randint(0, 3), tokens=rng.randint(0, 9)) for one in mixed
            ]

        expect_chance(pass_hat_k, token, rows, k, shuffled)
