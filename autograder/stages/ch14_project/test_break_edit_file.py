from autograder.stages.practice import Mutant, break_checks

MUTANTS = [
    Mutant(1, "    repo.write(path, changed)\n", ""),
    Mutant(2, "len(places) > 1", "len(set(numbers)) > 1"),
    Mutant(2, "    is_python = ", "    repo.write(path, changed)\n    is_python = "),
    Mutant(3, " and not syntax_error(text)", ""),
]

test_the_right_one_passes, test_a_wrong_one_is_caught = break_checks("break_edit_file", MUTANTS)
