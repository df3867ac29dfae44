from autograder.stages.practice import Mutant, break_checks

MUTANTS = [
    Mutant(
        1,
        "reminder(open_items()))\n            quiet, sent_back",
        "reminder([todo.text for todo in todo_list.todos]))\n            quiet, sent_back",
    ),
    Mutant(2, "sent_back == 2", "sent_back == 3"),
    Mutant(2, "                quiet = 0\n", ""),
    Mutant(3, 'Result("", "empty")', 'Result("", "unfinished" if open_items() else "empty")'),
]

test_the_right_one_passes, test_a_wrong_one_is_caught = break_checks(
    "break_run_todo_agent", MUTANTS
)
