from autograder.stages.practice import Mutant, break_checks

MUTANTS = [
    # Each function then reads the loop's `listed`, which has ended on the last tool.
    Mutant(1, "def wrap(listed:", "def wrap(_:"),
    Mutant(2, 'if result.get("isError"):', "if False:"),
    Mutant(2, 'call_tool(listed["name"]', 'call_tool(prefix + listed["name"]'),
    Mutant(3, "while name in tools:", "while False:"),
]

test_the_right_one_passes, test_a_wrong_one_is_caught = break_checks("break_mcp_toolbox", MUTANTS)
