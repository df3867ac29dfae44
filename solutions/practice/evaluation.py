"""Practice for chapter 10."""

from collections.abc import Callable
from math import isclose

from course import Chat, Message, Task, Trial


# %% mend_few_shot_score
def mend_few_shot_score(chat: Chat, tasks: list[Task], shots: int) -> float:
    """Show the model some tasks with their answers, and score it on the others."""
    # Short tasks make the clearest examples.
    examples = sorted(tasks, key=lambda task: task.steps)[:shots]
    system = "Answer with a number. Here are some examples."
    for example in examples:
        system += f"\n{example.question} Answer: {example.answer}"

    tested = [task for task in tasks if task not in examples]
    right = 0
    for task in tested:
        messages: list[Message] = [
            {"role": "system", "content": system},
            {"role": "user", "content": task.question},
        ]
        if task.accepts(chat(messages=messages).choices[0].message.content or ""):
            right += 1
    return right / len(tested)


# %% break_pass_hat_k
def break_pass_hat_k(chance: Callable[[list[Trial], int], float]) -> None:
    """Call `chance` on trials of your own, and assert what a right `pass_hat_k` would do."""
    one, other = Task("One?", 1), Task("Two?", 2)
    ### BEGIN SOLUTION
    trials = [Trial(one, correct) for correct in (True, False, True, True)]
    assert isclose(chance(trials, 2), 0.5)
    assert isclose(chance([*trials, Trial(other, False)], 1), (0.75 + 0) / 2)
    assert isclose(chance([*trials, Trial(Task("One?", 1), False)], 1), 3 / 5)

    try:
        chance(trials, 0)
    except ValueError:
        pass
    else:
        raise AssertionError("There was no ValueError.")
    ### END SOLUTION


# %% read_wrong_sum
def read_wrong_sum() -> tuple[int, str]:
    """The number of the call at which the run went wrong, and the kind of failure."""
    ### BEGIN SOLUTION
    return 3, "incomplete"
    ### END SOLUTION
