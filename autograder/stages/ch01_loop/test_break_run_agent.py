from autograder.stages.practice import Mutant, break_checks

MUTANTS = [
    Mutant(1, "for call in reply.tool_calls]", "for call in reversed(reply.tool_calls)]"),
    Mutant(2, "range(max_steps)", "range(max_steps + 1)"),
    Mutant(3, "if not reply.tool_calls:", "if reply.content or not reply.tool_calls:"),
    Mutant(3, '"answered" if reply.content else "empty"', '"answered"'),
]

test_the_right_one_passes, test_a_wrong_one_is_caught = break_checks("break_run_agent", MUTANTS)
