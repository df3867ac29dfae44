"""Practice for chapter 06."""

from collections.abc import Callable, Collection

from course import Chat, Decision, Plan, PlanResult, Progress, Step, Toolbox, parse_decision
from solutions.replanning import needs, replan_messages, try_step


# %% warmup_next_wave
def warmup_next_wave(plan: Plan, placed: set[int]) -> list[int]:
    """The ids of the steps that are not yet placed, and need only steps that are."""
    ### BEGIN SOLUTION
    wave = []
    for step in plan.steps:
        if step.id not in placed and needs(step, plan) <= placed:
            wave.append(step.id)
    return wave
    ### END SOLUTION


# %% warmup_run_step
def warmup_run_step(step: Step, tools: Toolbox, progress: Progress, retries: int) -> str:
    """Try a filled step until it works or its tries are used up, and return its state."""
    ### BEGIN SOLUTION
    for _ in range(1 + retries):
        progress.mark(step, "running")
        state, result = try_step(step, tools)
        if state == "done":
            break
    progress.mark(step, state, result)
    return state
    ### END SOLUTION


# %% warmup_must_skip
def warmup_must_skip(step: Step, progress: Progress) -> bool:
    """Whether a step needs one that has failed or was skipped."""
    ### BEGIN SOLUTION
    written = progress.steps[step.id]
    states = [progress.states[number] for number in needs(written, progress.plan)]
    return "failed" in states or "skipped" in states
    ### END SOLUTION


# %% warmup_ask_planner
def warmup_ask_planner(
    chat: Chat, task: str, tools: Toolbox, progress: Progress, calls_left: int
) -> tuple[Decision | None, int]:
    """The first decision that can be read, or None, and how many calls are left after it."""
    ### BEGIN SOLUTION
    messages = replan_messages(task, tools, progress)
    while calls_left > 0:
        calls_left -= 1
        text = chat(messages=messages).choices[0].message.content or ""
        try:
            return parse_decision(text, tools, progress), calls_left
        except ValueError as error:
            messages.append({"role": "assistant", "content": text})
            messages.append({"role": "user", "content": str(error)})
    return None, 0
    ### END SOLUTION


# %% warmup_act_on
def warmup_act_on(decision: Decision | None, progress: Progress) -> PlanResult | None:
    """Carry out a decision. Return the run's result if it stops here, and None if it goes on."""
    ### BEGIN SOLUTION
    if decision is None:
        return PlanResult("", "limit", progress.plan, progress.results)
    if decision.action != "continue":
        progress.revise(decision.steps)
    if decision.action == "abort":
        return PlanResult(decision.reason, "aborted", progress.plan, progress.results)
    return None
    ### END SOLUTION


# %% mend_book_and_tell
def mend_book_and_tell(chat: Chat, city: str, tools: Toolbox, retries: int = 2) -> bool:
    """Book a picnic and send the user a note about it. Say whether the note went out."""

    def confirmation() -> str:
        receipt = tools["book_picnic"](city=city)
        prompt = f"Tell the user, in one sentence: {receipt}"
        return chat(messages=[{"role": "user", "content": prompt}]).choices[0].message.content or ""

    note = confirmation()
    for _ in range(1 + retries):
        try:
            tools["send_note"](text=note)
        except ConnectionError:
            continue
        return True
    return False


# %% break_schedule
def break_schedule(scheduler: Callable[[Plan], list[list[int]]]) -> None:
    """Run `scheduler` on plans of your own, and assert what a right `schedule` would do."""

    def step(number: int, after: Collection[int] = (), path: str = "notes.txt") -> Step:
        args, needed = {"path": path}, list(after)
        return Step(id=number, description="Read", tool="read_file", args=args, depends_on=needed)

    ### BEGIN SOLUTION
    assert scheduler(Plan(steps=[step(2), step(1)])) == [[2, 1]]

    plan = Plan(steps=[step(1), step(2, after=[1]), step(3, after=[1, 2])])
    assert scheduler(plan) == [[1], [2], [3]]

    assert scheduler(Plan(steps=[step(1), step(2, path="#1")])) == [[1], [2]]

    refused = False
    try:
        scheduler(Plan(steps=[step(1, after=[2]), step(2, after=[1])]))
    except ValueError:
        refused = True
    assert refused
    ### END SOLUTION
