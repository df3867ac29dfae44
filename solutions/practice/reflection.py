"""Practice for chapter 04."""

from collections.abc import Callable

from course import Chat, ReflectionResult, Trace, Verdict, scripted


# %% mend_pick_better
def mend_pick_better(chat: Chat, task: str, old: str, new: str) -> str:
    """Have a model compare two drafts in both orders, and return the one to keep."""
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


# %% break_run_reflection
def break_run_reflection(agent: Callable[..., ReflectionResult]) -> None:
    """Run `agent` with judges of your own, and assert what a right `run_reflection` would do."""
    ### BEGIN SOLUTION
    scores = {"One.": 4, "Two.": 10, "Three.": 10}
    seen = []

    def judge(draft: str) -> Verdict:
        seen.append(draft)
        return Verdict(False, scores[draft], "Try again.")

    with Trace() as trace:
        result = agent(scripted("One.", "Two.", "Three."), "Count.", judge)
    assert (result.answer, result.status) == ("Two.", "limit")
    assert seen == ["One.", "Two.", "Three."]
    assert "One." in trace.model_calls[2].text
    ### END SOLUTION


# %% read_judged_count
def read_judged_count() -> tuple[int, str]:
    """The number of the call at which the run went wrong, and the kind of failure."""
    ### BEGIN SOLUTION
    return 6, "misread"
    ### END SOLUTION
