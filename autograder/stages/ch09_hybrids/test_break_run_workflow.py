from autograder.stages.practice import Mutant, break_checks

MUTANTS = [
    Mutant(1, "(state[key], value)", "(value, state[key])"),
    Mutant(2, "len(path) >= max_visits", "len(path) > max_visits"),
    Mutant(2, "dict(state), START", "state, START"),
    Mutant(
        3,
        "(update or {}).items()",
        '[kv for kv in (update or {}).items() if kv[1] not in (0, "", None)]',
    ),
]

test_the_right_one_passes, test_a_wrong_one_is_caught = break_checks("break_run_workflow", MUTANTS)
