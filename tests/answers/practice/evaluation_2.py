def mend_few_shot_score(chat, tasks, shots):
    tasks = sorted(tasks, key=lambda task: task.steps)
    examples = tasks[:shots]
    system = "Answer with a number. Here are some examples."
    for example in examples:
        system += f"\n{example.question} Answer: {example.answer}"
    tested = tasks[shots:]
    right = 0
    for task in tested:
        messages = [
            {"role": "system", "content": system},
            {"role": "user", "content": task.question},
        ]
        if task.accepts(chat(messages=messages).choices[0].message.content or ""):
            right += 1
    return right / len(tested)


def break_pass_hat_k(chance):
    one, other = Task("One?", 1), Task("Two?", 2)
    trials = [Trial(one, correct) for correct in (True, False, True, True)]
    assert isclose(chance(trials, 2), 0.5)
    trials += [Trial(other, False), Trial(other, True)]
    assert isclose(chance(trials, 1), 0.625)
    try:
        chance(trials, 3)
    except ValueError:
        pass
    else:
        raise AssertionError("no")
    try:
        chance(trials, 0)
    except ValueError:
        pass
    else:
        raise AssertionError("no")
    assert isclose(
        chance([Trial(one, True), Trial(one, True), Trial(Task("One?", 1), False)], 1), 2 / 3
    )


def read_wrong_sum():
    return 3, "incomplete"
