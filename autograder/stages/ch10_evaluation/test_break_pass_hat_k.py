from autograder.stages.practice import Mutant, break_checks

MUTANTS = [
    Mutant(1, "comb(sum(tries), k) / comb(len(tries), k)", "(sum(tries) / len(tries)) ** k"),
    Mutant(2, "not 1 <= k <= fewest", "not outcomes or not 0 <= k <= fewest"),
    Mutant(
        3,
        "sum(chances) / len(chances)",
        "sum(c * len(t) for c, t in zip(chances, outcomes.values())) / len(trials)",
    ),
    Mutant(3, "setdefault(trial.task,", "setdefault(id(trial.task),"),
]

test_the_right_one_passes, test_a_wrong_one_is_caught = break_checks("break_pass_hat_k", MUTANTS)
