"""Chapter 04: draft, judge, revise."""

__all__ = ["model_judge", "parse_verdict", "run_reflection", "run_reflexion"]

# %% imports
import re

from course import (
    Chat,
    Judge,
    Message,
    ReflectionResult,
    Verdict,
    find_json,
    is_cut_off,
    strip_think,
)


# %% read_score
def read_score(value: object) -> float:
    """A score from 0 to 10, out of whatever a model wrote: 8, "8", "4/5" or "80%". Otherwise 0."""
    text = re.sub(r"%|per ?cent", "/100", str(value).lower()).replace("out of", "/")
    found = re.match(r"\s*(\d+(?:\.\d+)?)(?:\s*/\s*(\d+(?:\.\d+)?))?", text)
    if not found:
        return 0
    score, top = float(found[1]), float(found[2] or 10)
    if score >= top:
        return 10 if top else 0
    return score if top == 10 else round(score / top * 10, 6)


# %% parse_verdict
def parse_verdict(text: str) -> Verdict:
    """Read the verdict in a judge's reply, or raise ValueError to tell the model why not."""
    # Make a Verdict of every JSON object that has "passed", then see that they all agree.
    ### BEGIN SOLUTION
    text = strip_think(text)
    if is_cut_off(text):
        raise ValueError("Your verdict was cut off. Send all of it, in fewer words.")
    verdicts = []
    for value in find_json(text):
        if isinstance(value, dict) and "passed" in value:
            word = str(value["passed"]).strip().lower()
            if word not in ("true", "false"):
                raise ValueError('"passed" must be true or false.')
            feedback = str(value.get("feedback") or "")
            verdicts.append(Verdict(word == "true", read_score(value.get("score")), feedback))
    if not verdicts:
        raise ValueError(
            "I could not read your verdict. "
            'Send it again as valid JSON, with "passed" (true or false).'
        )
    if len({verdict.passed for verdict in verdicts}) > 1:
        raise ValueError("Your reply holds verdicts that disagree. Send exactly one.")
    return verdicts[-1]
    ### END SOLUTION


# %% judge_prompt
def judge_prompt(task: str, criteria: str, draft: str) -> str:
    """What a model is told when it judges a draft."""
    return f"""You review a draft. Be strict: it passes only if it meets every criterion.
Task: {task}
Criteria: {criteria}
Draft:
{draft}

Reply with one JSON object that has "passed" (true or false), "score" (0 to 10)
and "feedback" (what to change)."""


# %% model_judge
def model_judge(chat: Chat, task: str, criteria: str) -> Judge:
    """Make a judge: a function that takes a draft and asks a model for its Verdict."""

    # Define the judge here and return it. It asks, and asks once more if it cannot read the reply.
    ### BEGIN SOLUTION
    def judge(draft: str) -> Verdict:
        messages: list[Message] = [{"role": "user", "content": judge_prompt(task, criteria, draft)}]
        for _ in range(2):
            text = chat(messages=messages).choices[0].message.content or ""
            try:
                return parse_verdict(text)
            except ValueError as error:
                messages.append({"role": "assistant", "content": text})
                messages.append({"role": "user", "content": str(error)})
        return Verdict(False, 0, "The judge's verdict could not be read.")

    return judge
    ### END SOLUTION


# %% revise_prompt
def revise_prompt(verdict: Verdict) -> str:
    """What the writer is told after a draft fails."""
    return f"That draft did not pass: {verdict.feedback}\nWrite it again. Send only the new draft."


# %% run_reflection
def run_reflection(chat: Chat, task: str, judge: Judge, *, max_rounds: int = 3) -> ReflectionResult:
    """Draft, judge and revise until a draft passes; at the cap, return the best one."""
    messages: list[Message] = [{"role": "user", "content": task}]
    drafts: list[str] = []
    verdicts: list[Verdict] = []
    # Each round: get a draft and judge it. If it fails, add it and its feedback to the history.
    ### BEGIN SOLUTION
    for _ in range(max_rounds):
        draft = chat(messages=messages).choices[0].message.content or ""
        verdict = judge(draft)
        drafts.append(draft)
        verdicts.append(verdict)
        if verdict.passed:
            return ReflectionResult(draft, "answered", drafts, verdicts)
        messages.append({"role": "assistant", "content": draft})
        messages.append({"role": "user", "content": revise_prompt(verdict)})
    scores = [verdict.score for verdict in verdicts]
    best = drafts[scores.index(max(scores))] if drafts else ""
    return ReflectionResult(best, "limit", drafts, verdicts)
    ### END SOLUTION


# %% reflexion_prompts
def attempt_prompt(task: str, lessons: list[str]) -> str:
    """The task, with the lessons that this attempt is to remember."""
    remembered = "".join(f"\n- {lesson}" for lesson in lessons)
    return f"{task}\n\nLessons from your earlier attempts:{remembered}" if lessons else task


def lesson_prompt(task: str, draft: str, verdict: Verdict) -> str:
    """Asks the model to turn a failure into advice for the next attempt."""
    return f"""Task: {task}
Your attempt:
{draft}
Why it failed: {verdict.feedback}

In one or two sentences, say what went wrong and what to do next time. Do not try again yet."""


# %% run_reflexion
def run_reflexion(
    chat: Chat, task: str, judge: Judge, *, max_rounds: int = 3, memory_size: int = 3
) -> ReflectionResult:
    """Try the task afresh each time, carrying nothing over but the latest lessons."""
    drafts: list[str] = []
    verdicts: list[Verdict] = []
    lessons: list[str] = []

    # Each round: draw a lesson from the last failure, if there was one; attempt; judge.
    ### BEGIN SOLUTION
    def ask(prompt: str) -> str:
        return chat(messages=[{"role": "user", "content": prompt}]).choices[0].message.content or ""

    for _ in range(max_rounds):
        if drafts:
            lessons.append(ask(lesson_prompt(task, drafts[-1], verdicts[-1])))
        memory = lessons[-memory_size:] if memory_size else []
        drafts.append(ask(attempt_prompt(task, memory)))
        verdicts.append(judge(drafts[-1]))
        if verdicts[-1].passed:
            return ReflectionResult(drafts[-1], "answered", drafts, verdicts, lessons)
    scores = [verdict.score for verdict in verdicts]
    best = drafts[scores.index(max(scores))] if drafts else ""
    return ReflectionResult(best, "limit", drafts, verdicts, lessons)
    ### END SOLUTION
