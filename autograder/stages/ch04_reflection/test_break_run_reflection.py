from autograder.stages.practice import Mutant, break_checks

KEEP_DRAFT = 'messages.append({"role": "assistant", "content": draft})'

MUTANTS = [
    Mutant(1, KEEP_DRAFT, f"del messages[1:]; {KEEP_DRAFT}"),
    Mutant(2, "drafts[scores.index(max(scores))]", "drafts[-1 - scores[::-1].index(max(scores))]"),
    Mutant(2, "verdicts.append(verdict)", "verdicts.append(judge(draft))"),
    Mutant(3, "if verdict.passed:", "if verdict.passed or verdict.score >= 8:"),
]

test_the_right_one_passes, test_a_wrong_one_is_caught = break_checks(
    "break_run_reflection", MUTANTS
)
