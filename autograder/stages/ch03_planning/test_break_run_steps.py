from autograder.stages.practice import Mutant, break_checks

FILL = "arguments = {name: fill(value) for name, value in step.args.items()}"

MUTANTS = [
    Mutant(1, "in plan.steps:", "in sorted(plan.steps, key=lambda step: step.id):"),
    Mutant(2, 'f"Error: {error}"', 'f"Error: {error}"; break'),
    Mutant(2, FILL, f"{FILL}; step.args.update(arguments)"),
    Mutant(3, "needs & failed", "set(step.depends_on) & failed"),
]

test_the_right_one_passes, test_a_wrong_one_is_caught = break_checks("break_run_steps", MUTANTS)
