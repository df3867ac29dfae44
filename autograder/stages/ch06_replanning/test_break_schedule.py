from autograder.stages.practice import Mutant, break_checks

STUCK = 'f"Steps {list(waiting)} wait for each other, or for a missing step."'
MUTANTS = [
    Mutant(1, "waves.append(wave)", "waves.append(sorted(wave))"),
    Mutant(1, "placed.update(wave)", "placed = set(wave)"),
    Mutant(2, f"raise ValueError({STUCK})", "break"),
    Mutant(3, "needs(step, plan)", "set(step.depends_on)"),
]

test_the_right_one_passes, test_a_wrong_one_is_caught = break_checks("break_schedule", MUTANTS)
