from autograder.stages.practice import Mutant, break_checks

MUTANTS = [
    Mutant(1, '{"messages": results,', '{"messages": state["messages"] + results,'),
    Mutant(1, "[-1].tool_calls]", "[-1].tool_calls[:1]]"),
    Mutant(2, ">= max_steps", "> max_steps"),
    Mutant(3, '"answered" if reply.content else "empty"', '"answered"'),
]

test_the_right_one_passes, test_a_wrong_one_is_caught = break_checks("break_react_graph", MUTANTS)
