"""Chapter 06: run a plan as a graph, and change it on the way."""

__all__ = ["run_graph", "run_replanning", "schedule"]

# %% imports
import json
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor

from course import (
    Chat,
    Decision,
    Message,
    Plan,
    PlanResult,
    Progress,
    Step,
    Toolbox,
    as_text,
    describe_tools,
    parse_decision,
)
from solutions.planning import ANSWER_NOW, REFERENCE, make_plan


# %% needs
def needs(step: Step, plan: Plan) -> set[int]:
    """The ids that a step waits for: its `depends_on`, and each `#n` that is another step."""
    others = {other.id for other in plan.steps} - {step.id}
    text = " ".join(value for value in step.args.values() if isinstance(value, str))
    return {*step.depends_on, *others.intersection(map(int, REFERENCE.findall(text)))}


# %% schedule
def schedule(plan: Plan) -> list[list[int]]:
    """The steps' ids in waves. Each step is in the first wave that follows all that it needs."""
    # Take out every step whose needs are met: that is one wave. Repeat until no step is left.
    ### BEGIN SOLUTION
    waiting = {step.id: needs(step, plan) for step in plan.steps}
    if len(waiting) < len(plan.steps):
        raise ValueError("Two steps have the same id. Give each its own.")
    waves: list[list[int]] = []
    placed: set[int] = set()
    while waiting:
        wave = [number for number, needed in waiting.items() if needed <= placed]
        if not wave:
            raise ValueError(f"Steps {list(waiting)} wait for each other, or for a missing step.")
        waves.append(wave)
        placed.update(wave)
        waiting = {number: needed for number, needed in waiting.items() if number not in placed}
    return waves
    ### END SOLUTION


# %% one_step
def fill(step: Step, results: dict[int, str]) -> Step:
    """A copy of a step, with each `#n` in its arguments replaced by step n's result."""
    args = dict(step.args)
    for name, value in args.items():
        if isinstance(value, str):
            args[name] = REFERENCE.sub(lambda found: results.get(int(found[1]), found[0]), value)
    return step.model_copy(update={"args": args})


def try_step(step: Step, tools: Toolbox) -> tuple[str, str]:
    """Run a filled step once: ("done", its result) or ("failed", "Error: ...")."""
    if step.tool and step.tool not in tools:
        return "failed", f"Error: there is no tool {step.tool}"
    try:
        return "done", as_text(tools[step.tool](**step.args)) if step.tool else ""
    except Exception as error:
        return "failed", f"Error: {error}"


def call_key(step: Step) -> str:
    """A text that is the same for two filled steps if they make the same call."""
    return json.dumps([step.tool, step.args], sort_keys=True, default=str)


# %% run_graph
def run_graph(
    plan: Plan,
    tools: Toolbox,
    *,
    retries: int = 1,
    max_workers: int = 8,
    on_state: Callable[[Step, str], object] | None = None,
) -> Progress:
    """Run a plan with its independent steps in parallel, and return what became of each."""
    if retries < 0 or max_workers < 1:
        raise ValueError("retries must be 0 or more, and max_workers 1 or more.")
    progress = Progress(plan, on_state)

    # For each wave: sort out the steps to skip and the repeats, run the rest at once, and wait.
    ### BEGIN SOLUTION
    def work(step: Step) -> None:
        for _ in range(1 + retries):
            progress.mark(step, "running")
            state, result = try_step(step, tools)
            if state == "done":
                break
        progress.mark(step, state, result)

    first: dict[str, int] = {}
    with ThreadPoolExecutor(max_workers) as pool:
        for wave in schedule(plan):
            jobs, repeats = [], []
            for number in wave:
                written = progress.steps[number]
                step = fill(written, progress.results)
                if any(progress.states[n] != "done" for n in needs(written, plan)):
                    progress.mark(step, "skipped")
                elif call_key(step) in first:
                    repeats.append(step)
                else:
                    first[call_key(step)] = number
                    jobs.append(step)
            list(pool.map(work, jobs))
            for step in repeats:
                twin = first[call_key(step)]
                progress.mark(step, progress.states[twin], progress.results[twin])
    return progress
    ### END SOLUTION


# %% replanner
REPLANNER = """You made a plan, and part of it has run. Reply with one JSON object. It has a short
"reason", and a "decision", which is one of these words:
- continue: the pending steps still make sense.
- revise: they do not. Add "steps", a list of all that is still to do, each in this form,
  here for a tool define(term):
  {"id": 7, "description": "Define the result", "tool": "define", "args": {"term": "#1"}}
  In an argument, #1 stands for the result of step 1.
- finish: the results are enough to answer the task.
- abort: the task cannot be done.
These are the tools:
"""


def situation(task: str, progress: Progress) -> str:
    """The task, and every step with its state and its result, as text for a prompt."""
    lines = [f"Task: {task}"]
    for number, step in progress.steps.items():
        used = f" ({step.tool} {as_text(step.args)})" if step.tool else ""
        lines.append(f"{number}. [{progress.states[number]}] {step.description}{used}")
        if progress.results.get(number):
            lines.append(f"   Result: {progress.results[number]}")
    return "\n".join(lines)


def replan_messages(task: str, tools: Toolbox, progress: Progress) -> list[Message]:
    """A new history that asks the planner for a decision."""
    return [
        {"role": "system", "content": REPLANNER + describe_tools(tools)},
        {"role": "user", "content": situation(task, progress)},
    ]


def write_answer(chat: Chat, task: str, progress: Progress) -> PlanResult:
    """The last call of a run, as in chapter 03."""
    prompt = f"{situation(task, progress)}\n\n{ANSWER_NOW}"
    answer = chat(messages=[{"role": "user", "content": prompt}]).choices[0].message.content or ""
    return PlanResult(answer, "answered" if answer else "empty", progress.plan, progress.results)


def nobody(step: Step) -> Decision:
    """What is decided when there is no person to ask."""
    return Decision("abort", f"Nobody was there to approve {step.tool}.")


# %% run_replanning
def run_replanning(
    chat: Chat,
    task: str,
    tools: Toolbox,
    *,
    flag: Callable[[Step, str], bool] = lambda step, result: False,
    irreversible: Collection[str] = (),
    person: Callable[[Step], Decision] = nobody,
    max_replans: int = 5,
    on_state: Callable[[Step, str], object] | None = None,
) -> PlanResult:
    """Run a plan step by step, and let the planner or a person change it on the way."""
    unknown = set(irreversible) - set(tools)
    if unknown:
        raise ValueError(f"irreversible is a list of tools' names, and {min(unknown)!r} is none.")
    # Write a small function for each box of the diagram, and then a loop that follows its arrows.
    ### BEGIN SOLUTION
    try:
        plan = make_plan(chat, task, tools)
    except ValueError:
        return PlanResult("", "failed")
    progress = Progress(plan, on_state)
    finished: dict[str, str] = {}  # The result of each call that has worked, by its call_key.
    replans = 0

    def skip_or_reuse(step: Step) -> bool:
        """End a step that is not to be run, and say whether it was one."""
        written = progress.steps[step.id]
        if any(progress.states[n] in ("failed", "skipped") for n in needs(written, progress.plan)):
            progress.mark(step, "skipped")
            return True
        if call_key(step) in finished:
            progress.mark(step, "done", finished[call_key(step)])
            return True
        return False

    def ask_person(step: Step) -> Decision:
        """Only about a step that cannot be undone."""
        return person(step) if step.tool in irreversible else Decision("continue")

    def run(step: Step) -> bool:
        """Try a step once, and say whether it went well."""
        progress.mark(step, "running")
        state, result = try_step(step, tools)
        progress.mark(step, state, result)
        if state == "failed":
            return False
        finished[call_key(step)] = result
        return not flag(step, result)

    def ask_planner() -> Decision | None:
        """Its first decision that can be read, or None if the replans run out."""
        nonlocal replans
        messages = replan_messages(task, tools, progress)
        while replans < max_replans:
            replans += 1
            text = chat(messages=messages).choices[0].message.content or ""
            try:
                return parse_decision(text, tools, progress)
            except ValueError as error:
                messages.append({"role": "assistant", "content": text})
                messages.append({"role": "user", "content": str(error)})
        return None

    decision: Decision | None
    while progress.pending:
        step = fill(progress.pending[0], progress.results)
        if skip_or_reuse(step):
            continue
        decision = ask_person(step)
        if decision.action == "continue":
            if run(step):
                continue
            decision = ask_planner()

        # Act on the decision, whoever made it.
        if decision is None:
            return PlanResult("", "limit", progress.plan, progress.results)
        if decision.action != "continue":
            progress.revise(decision.steps)
        if decision.action == "abort":
            return PlanResult(decision.reason, "aborted", progress.plan, progress.results)
    return write_answer(chat, task, progress)
    ### END SOLUTION
