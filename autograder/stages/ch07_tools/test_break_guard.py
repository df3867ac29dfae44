from autograder.stages.practice import Mutant, break_checks

REMEMBERED = 'any(one[0] == tool.name and one[2] == "approved" for one in log)'
LOGGED_LATE = "entry = log.pop(); result = tool.function(**arguments); log.append(entry)"

MUTANTS = [
    Mutant(1, "tiers.get(tool.name)", 'tiers.get(tool.name, "write")'),
    Mutant(2, "if confirm(", f"if {REMEMBERED} or confirm("),
    Mutant(2, "return tool.function(**arguments)", f"{LOGGED_LATE}; return result"),
    Mutant(3, " is True", ""),
]

test_the_right_one_passes, test_a_wrong_one_is_caught = break_checks("break_guard", MUTANTS)
