"""Chapter 03: plan first, then act."""

__all__ = [
    "ANSWER_NOW",
    "PLANNER",
    "REFERENCE",
    "make_plan",
    "parse_plan",
    "run_plan_and_execute",
    "run_plan_and_solve",
    "run_steps",
]

# %% imports
import re

from course import (
    Chat,
    Message,
    Plan,
    PlanResult,
    Step,
    Toolbox,
    as_text,
    describe_tools,
    find_json,
    is_cut_off,
    strip_think,
)
from solutions.loop import run_agent

# %% reference
REFERENCE = re.compile(r"#(\d{1,9})\b")


# %% run_steps
def run_steps(plan: Plan, tools: Toolbox) -> dict[int, str]:
    """Run the steps that have a tool, in order, and return each one's result by its id."""
    results: dict[int, str] = {}

    # For each step: has anything that it needs failed? If not, fill in its #n and run its tool.
    ### BEGIN SOLUTION
    def fill(value: object) -> object:
        if not isinstance(value, str):
            return value
        return REFERENCE.sub(lambda found: results.get(int(found[1]), found[0]), value)

    failed: set[int] = set()
    for step in plan.steps:
        texts = [value for value in step.args.values() if isinstance(value, str)]
        needs = {*step.depends_on, *map(int, REFERENCE.findall(" ".join(texts)))}
        blocked = needs & failed
        if blocked:
            failed.add(step.id)
        if not step.tool:
            continue
        try:
            if blocked:
                raise ValueError(f"not run, because step {min(blocked)} failed")
            if step.tool not in tools:
                raise ValueError(f"there is no tool {step.tool}")
            arguments = {name: fill(value) for name, value in step.args.items()}
            results[step.id] = as_text(tools[step.tool](**arguments))
        except Exception as error:
            failed.add(step.id)
            results[step.id] = f"Error: {error}"
    return results
    ### END SOLUTION


# %% numbered
NUMBERED = re.compile(r"^[ \t]*\d+[.)][ \t]+(\S.*)", re.M)


# %% parse_plan
def parse_plan(text: str) -> Plan:
    """Read the plan in a reply, or raise ValueError to tell the model what is wrong with it."""

    # Find the list of steps, make a Step of each item, then check the ids and the dependencies.
    ### BEGIN SOLUTION
    def find_items(text: str) -> list[object]:
        for value in find_json(text):
            if isinstance(value, dict) and isinstance(value.get("steps"), list):
                return list(value["steps"])
            if isinstance(value, list) and value and all(map(is_step, value)):
                return value
        if is_cut_off(text):
            raise ValueError("Your plan was cut off. Send all of it, in fewer words.")
        return [line.strip() for line in NUMBERED.findall(text)]

    def is_step(item: object) -> bool:
        return isinstance(item, str) or (isinstance(item, dict) and "description" in item)

    steps = [
        Step(id=number, description=item) if isinstance(item, str) else Step.model_validate(item)
        for number, item in enumerate(find_items(strip_think(text)), start=1)
    ]
    if not steps:
        raise ValueError(
            "I found no steps in valid JSON. "
            'Send only JSON, which starts with {"steps": [ and ends with ]}'
        )
    earlier: set[int] = set()
    for step in steps:
        if step.id in earlier:
            raise ValueError(f"Two steps have the id {step.id}. Give each its own.")
        if unknown := set(step.depends_on) - earlier:
            raise ValueError(f"Step {step.id} depends on {min(unknown)}, which is no earlier step.")
        earlier.add(step.id)
    return Plan(steps=steps)
    ### END SOLUTION


# %% planner
PLANNER = """Make a plan for the user's task. Do not carry it out. Reply with JSON in this form:
(The example is for other tools than yours: translate(word) and define(term).)
{"steps": [
  {"id": 1, "description": "Translate the word", "tool": "translate", "args": {"word": "Schirm"}},
  {"id": 2, "description": "Define the result", "tool": "define", "args": {"term": "#1"},
   "depends_on": [1]}
]}
In an argument, #1 stands for the result of step 1. A step that needs no tool has no "tool".
Use #n only for an earlier step that has a tool.
If an argument is to hold a text such as "issue #7" as it is, give no step the id 7.
These are the tools:
"""


# %% make_plan
def make_plan(chat: Chat, task: str, tools: Toolbox, *, retries: int = 2) -> Plan:
    """Ask the model for a plan, and send each bad one back with what is wrong."""
    # Start from PLANNER, the tools' description and the task. Then: ask, parse, check the tools.
    ### BEGIN SOLUTION
    messages: list[Message] = [
        {"role": "system", "content": PLANNER + describe_tools(tools)},
        {"role": "user", "content": task},
    ]
    problem = ""
    for _ in range(1 + retries):
        text = chat(messages=messages).choices[0].message.content or ""
        try:
            plan = parse_plan(text)
            for step in plan.steps:
                if step.tool and step.tool not in tools:
                    raise ValueError(
                        f"There is no tool {step.tool}. The tools are: {', '.join(tools)}. "
                        'If a step needs none of them, leave out its "tool".'
                    )
            return plan
        except ValueError as error:
            problem = str(error)
        messages.append({"role": "assistant", "content": text})
        messages.append({"role": "user", "content": f"That plan cannot be used. {problem}"})
    raise ValueError(f"The model gave no usable plan. {problem}")
    ### END SOLUTION


# %% briefing
def briefing(task: str, plan: Plan, results: dict[int, str]) -> str:
    """The task and the results so far, as text for a prompt."""
    lines = [
        f"{step.id}. {step.description}\n   Result: {results[step.id]}"
        for step in plan.steps
        if step.id in results
    ]
    return "\n".join([f"Task: {task}", "Steps done so far:", *(lines or ["none"])])


ANSWER_NOW = "Answer the task from these results. If a step failed, say what you could not learn."


# %% run_plan_and_execute
def run_plan_and_execute(chat: Chat, task: str, tools: Toolbox, *, retries: int = 2) -> PlanResult:
    """Get a plan, run it with no model, and let one last call write the answer."""
    # Three parts, in order: make_plan, run_steps, and a call that sees the task and the results.
    ### BEGIN SOLUTION
    try:
        plan = make_plan(chat, task, tools, retries=retries)
    except ValueError:
        return PlanResult("", "failed")
    results = run_steps(plan, tools)
    prompt = f"{briefing(task, plan, results)}\n\n{ANSWER_NOW}"
    answer = chat(messages=[{"role": "user", "content": prompt}]).choices[0].message.content or ""
    return PlanResult(answer, "answered" if answer else "empty", plan, results)
    ### END SOLUTION


# %% run_plan_and_solve
def run_plan_and_solve(
    chat: Chat,
    task: str,
    tools: Toolbox,
    *,
    executor: Chat | None = None,
    retries: int = 2,
    max_steps: int = 6,
) -> PlanResult:
    """Get a plan, hand each step to a fresh agent, and let one last call write the answer."""
    # For each step, brief a new run_agent, and keep nothing of its work but its conclusion.
    ### BEGIN SOLUTION
    try:
        plan = make_plan(chat, task, tools, retries=retries)
    except ValueError:
        return PlanResult("", "failed")
    results: dict[int, str] = {}
    for step in plan.steps:
        prompt = f"{briefing(task, plan, results)}\n\nDo only this step: {step.description}"
        outcome = run_agent(executor or chat, prompt, tools, max_steps=max_steps)
        if outcome.status != "answered":
            return PlanResult("", outcome.status, plan, results)
        results[step.id] = outcome.answer
    prompt = f"{briefing(task, plan, results)}\n\n{ANSWER_NOW}"
    answer = chat(messages=[{"role": "user", "content": prompt}]).choices[0].message.content or ""
    return PlanResult(answer, "answered" if answer else "empty", plan, results)
    ### END SOLUTION
