from autograder.stages.practice import Mutant, break_checks

REASONING = 'getattr(reply, "reasoning_content", None)'
THIRD_IN_A_ROW = "asked[-3:] == [asked[-1]] * 3"

MUTANTS = [
    Mutant(1, f"{REASONING} or reply.content", f"reply.content or {REASONING}"),
    Mutant(2, THIRD_IN_A_ROW, "asked[-2:] == [asked[-1]] * 2"),
    Mutant(2, THIRD_IN_A_ROW, "asked.count(asked[-1]) == 3"),
    Mutant(3, "for call in reply.tool_calls])", "for call in reply.tool_calls[:1]])"),
]

test_the_right_one_passes, test_a_wrong_one_is_caught = break_checks("break_run_react", MUTANTS)
