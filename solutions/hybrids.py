"""Chapter 09: the patterns, combined."""

__all__ = [
    "END",
    "START",
    "OutOfCalls",
    "refine_prompt",
    "review_plan",
    "run_hybrid",
    "run_workflow",
]

# %% imports
import json
from collections.abc import Callable, Mapping
from typing import Any

from course import (
    Chat,
    HybridResult,
    Judge,
    Message,
    Plan,
    PromptResult,
    Step,
    Toolbox,
    Verdict,
    WorkflowResult,
    describe_tools,
    strip_think,
)
from solutions.planning import ANSWER_NOW, PLANNER, REFERENCE, make_plan, parse_plan
from solutions.react import run_react
from solutions.reflection import run_reflection

# %% graph_types
START, END = "START", "END"

State = dict[str, Any]
Node = Callable[[State], State | None]
Edge = str | Callable[[State], str]
Reducer = Callable[[Any, Any], Any]


# %% run_workflow
def run_workflow(
    nodes: Mapping[str, Node],
    edges: Mapping[str, Edge],
    state: State,
    *,
    reducers: Mapping[str, Reducer] | None = None,
    max_visits: int = 20,
) -> WorkflowResult:
    """Follow the edges from START to END, and merge each node's update into the state."""
    reducers = reducers or {}
    path: list[str] = []

    # Each round: follow an edge, stop at END or at the limit, run the node, merge its update.
    ### BEGIN SOLUTION
    def follow(name: str, state: State) -> str:
        if name not in edges:
            raise ValueError(f"No edge leaves {name!r}.")
        edge = edges[name]
        target = edge(state) if callable(edge) else edge
        if target != END and target not in nodes:
            raise ValueError(f"The edge from {name!r} leads to {target!r}, which is no node.")
        return target

    state, name = dict(state), START
    while (name := follow(name, state)) != END:
        if len(path) >= max_visits:
            return WorkflowResult("limit", state, path)
        path.append(name)
        update = nodes[name](state)
        if not isinstance(update, dict | None):
            raise ValueError(f"The node {name!r} returned {update!r}, and not a dict of changes.")
        for key, value in (update or {}).items():
            merges = key in reducers and key in state
            state[key] = reducers[key](state[key], value) if merges else value
    return WorkflowResult("finished", state, path)
    ### END SOLUTION


# %% reply_to
def reply_to(chat: Chat, messages: list[Message]) -> str:
    """The text of the model's reply, or "" if it has none."""
    return chat(messages=messages).choices[0].message.content or ""


# %% review_plan
def review_plan(
    chat: Chat, task: str, tools: Toolbox, judge: Judge, *, max_rounds: int = 3
) -> Plan:
    """Have the model revise its plan until the judge passes it, or raise ValueError."""
    request = f"{PLANNER}{describe_tools(tools)}\n\nTask: {task}"

    # Write a judge of drafts that lets only valid plans reach `judge`. Then run Reflection with it.
    ### BEGIN SOLUTION
    def judge_draft(draft: str) -> Verdict:
        try:
            plan = parse_plan(draft)
        except ValueError as error:
            return Verdict(False, 0, str(error))
        for step in plan.steps:
            if step.tool and step.tool not in tools:
                problem = (
                    f"There is no tool {step.tool}. The tools are: {', '.join(tools)}. "
                    'If a step needs none of them, leave out its "tool".'
                )
                return Verdict(False, 0, problem)
        return judge(plan.model_dump_json(exclude_defaults=True))

    result = run_reflection(chat, request, judge_draft, max_rounds=max_rounds)
    if result.status != "answered":
        objection = result.verdicts[-1].feedback if result.verdicts else ""
        raise ValueError(f"No plan passed the review. {objection}")
    return parse_plan(result.answer)
    ### END SOLUTION


# %% editor_prompt
def editor_prompt(prompt: str, verdicts: Mapping[str, Verdict]) -> str:
    """Asks a model for a better prompt, given each dimension's verdict on what this one wrote."""
    marks = "\n".join(
        f"- {name}: {'passed' if verdict.passed else 'failed'}, {verdict.score:g} of 10. "
        f"{verdict.feedback}"
        for name, verdict in verdicts.items()
    )
    return f"""A writer was given this prompt:
{prompt}

Its work was marked:
{marks}

Rewrite the prompt to mend what failed and keep what passed. It will be used on other texts too,
so give rules, and quote nothing from this one. Send only the new prompt."""


# %% refine_prompt
def refine_prompt(
    chat: Chat,
    prompt: str,
    text: str,
    judges: Mapping[str, Judge],
    *,
    editor: Chat | None = None,
    max_rounds: int = 3,
) -> PromptResult:
    """Rewrite a prompt until what it makes of `text` passes every judge."""
    if not judges:
        raise ValueError("refine_prompt needs at least one judge.")
    scores: list[dict[str, float]] = []

    # Each round: have the prompt edited, if a round has failed; draft afresh; ask every judge.
    ### BEGIN SOLUTION
    def edited(prompt: str, verdicts: dict[str, Verdict]) -> str:
        request = editor_prompt(prompt, verdicts)
        reply = reply_to(editor or chat, [{"role": "user", "content": request}])
        try:
            return strip_think(reply).strip() or prompt
        except ValueError:
            return prompt

    verdicts: dict[str, Verdict] = {}
    best, weakest = ("", prompt), -1.0
    for _ in range(max_rounds):
        if verdicts:
            prompt = edited(prompt, verdicts)
        system = {"role": "system", "content": prompt}
        draft = reply_to(chat, [system, {"role": "user", "content": text}])
        verdicts = {name: judge(draft) for name, judge in judges.items()}
        scores.append({name: verdict.score for name, verdict in verdicts.items()})
        if all(verdict.passed for verdict in verdicts.values()):
            return PromptResult(draft, "answered", prompt, scores)
        if min(scores[-1].values()) > weakest:
            best, weakest = (draft, prompt), min(scores[-1].values())
    return PromptResult(best[0], "limit", best[1], scores)
    ### END SOLUTION


# %% job_of
def job_of(step: Step, plan: Plan) -> str:
    """What a step does, whatever its id: its tool and arguments, or else its description."""

    def written(step: Step) -> str:
        if step.tool and step.args:
            return f"{step.tool} {json.dumps(step.args, sort_keys=True, ensure_ascii=False)}"
        return " ".join(step.description.split())

    # A #1 means something else in the next plan, so say which result it stands for.
    results = {other.id: f"<the result of {written(other)}>" for other in plan.steps}
    return REFERENCE.sub(lambda found: results.get(int(found[1]), found[0]), written(step))


# %% hybrid_kit
class OutOfCalls(Exception):
    """The run's budget of model calls is spent."""


def situation(task: str, done: dict[str, str], setbacks: list[str]) -> str:
    """The task, each finished job with its conclusion, and what has gone wrong, for a prompt."""
    lines = [f"Task: {task}"]
    lines += [f"Already done: {job}\n  Result: {result}" for job, result in done.items()]
    lines += [f"Went wrong: {setback}" for setback in setbacks]
    return "\n".join(lines)


# %% run_hybrid
def run_hybrid(
    chat: Chat,
    task: str,
    tools: Toolbox,
    make_judge: Callable[[Chat, str], Judge],
    *,
    writer: Chat | None = None,
    max_calls: int = 20,
    max_steps: int = 6,
) -> HybridResult:
    """Plan, run ReAct for each step, write, judge and replan, all within `max_calls`."""
    done: dict[str, str] = {}
    setbacks: list[str] = []

    # Wrap both models so that they share one count. Then go round the diagram until a draft passes.
    ### BEGIN SOLUTION
    spent = 0

    def budgeted(model: Chat) -> Chat:
        """The same model, with each call taken from the one budget."""

        def counted(**request: Any) -> Any:
            nonlocal spent
            if spent >= max_calls:
                raise OutOfCalls
            spent += 1
            return model(**request)

        return counted

    chat, writer = budgeted(chat), budgeted(writer or chat)

    def new_plan() -> Plan | None:
        """None if the model gives no usable one."""
        try:
            return make_plan(chat, situation(task, done, setbacks), tools)
        except ValueError:
            return None

    def carry_out(plan: Plan) -> bool:
        """Run ReAct for each unfinished step, and say whether they all worked."""
        for step in plan.steps:
            job = job_of(step, plan)
            if job in done:
                continue
            prompt = f"{situation(task, done, [])}\n\nDo only this: {step.description} ({job})"
            outcome = run_react(chat, prompt, tools, max_steps=max_steps)
            if outcome.status != "answered":
                setbacks.append(f"{job}: the step ended as {outcome.status}, with no result.")
                return False
            done[job] = outcome.answer
        return True

    def write() -> str:
        prompt = f"{situation(task, done, setbacks)}\n\n{ANSWER_NOW}"
        return reply_to(writer, [{"role": "user", "content": prompt}])

    def judge(draft: str) -> Verdict:
        return make_judge(chat, situation(task, done, []))(draft)

    best_draft, best_score = "", -1.0
    try:
        while True:
            plan = new_plan()
            if plan is None:
                return HybridResult(best_draft, "failed", done)
            if not carry_out(plan):
                continue  # A step failed: back to the planner.
            draft = write()
            verdict = judge(draft)
            if verdict.passed:
                return HybridResult(draft, "answered", done)
            # The draft failed: back to the planner, with the feedback.
            setbacks.append(f"An answer did not pass: {verdict.feedback}")
            if verdict.score > best_score:
                best_draft, best_score = draft, verdict.score
    except OutOfCalls:
        return HybridResult(best_draft, "limit", done)
    ### END SOLUTION
