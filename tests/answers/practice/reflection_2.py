def mend_pick_better(chat, task, old, new):
    votes = []
    for first, second in [(old, new), (new, old)]:
        prompt = f"Task: {task}\nA: {first}\nB: {second}\nWhich is better? Send only its letter."
        reply = chat(messages=[{"role": "user", "content": prompt}]).choices[0].message
        letter = (reply.content or "").strip()
        drafts = {"A": first, "B": second}
        if letter in drafts:
            votes.append(drafts[letter])
    if votes == [new, new]:
        return new
    return old


def break_run_reflection(agent):
    marks = {
        "a": Verdict(False, 2, "fa"),
        "b": Verdict(False, 7, "fb"),
        "c": Verdict(False, 5, "fc"),
    }

    def judge(draft):
        return marks[draft]

    result = agent(scripted("a", "b", "c"), "Greet me.", judge)
    assert result.answer == "b"
    assert result.status == "limit"
    marks["d"] = Verdict(True, 9)
    with Trace() as trace:
        result = agent(scripted("a", "b", "d"), "Greet me.", judge)
    assert result.answer == "d"
    assert result.drafts == ["a", "b", "d"]
    assert len(result.verdicts) == 3
    assert "fa" in trace.model_calls[2].text
    assert "fb" in trace.model_calls[2].text
    seen = []

    def judge2(draft):
        seen.append(draft)
        return Verdict(False, 4 if draft == "a" else 10, "fa")

    with Trace() as trace:
        result = agent(scripted("a", "b", "c"), "Greet me.", judge2)
    assert result.answer == "b" and result.status == "limit"
    assert seen == ["a", "b", "c"]
    assert "fa" in trace.model_calls[2].text


def read_judged_count():
    return 6, "misread"
