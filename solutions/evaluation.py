"""Chapter 10: choose a pattern by measuring."""

__all__ = ["classify_failure", "evaluate", "my_agent", "pass_hat_k"]

# %% imports
from dataclasses import replace
from math import comb

from openai import APIError
from openai.types.chat import ChatCompletion

from course import Agent, Chat, Message, Result, Task, Tool, Toolbox, Trace, Trial
from solutions.hybrids import OutOfCalls
from solutions.loop import run_tool_call
from solutions.reflection import model_judge, run_reflection
from solutions.todo import run_todo_agent


# %% evaluate
def evaluate(
    agent: Agent, chat: Chat, tasks: list[Task], tools: Toolbox, *, trials: int = 3
) -> list[Trial]:
    """Run the agent on each task `trials` times, and return a Trial for every run."""
    # Give each run a Trace of its own. Whether it ends or crashes, read its cost from that trace.
    ### BEGIN SOLUTION
    done = []
    for task in tasks:
        for _ in range(trials):
            trace = Trace()
            try:
                with trace:
                    correct = task.accepts(agent(chat, task.question, tools).answer)
            except APIError:
                raise
            except Exception:
                correct = False
            done.append(Trial(task, correct, len(trace.model_calls), trace.tokens, trace))
    return done
    ### END SOLUTION


# %% reflect
def reflect(chat: Chat, task: str, tools: Toolbox) -> Result:
    """Reflection, with a writer that may use the tools before each draft."""

    def writer(messages: list[Message]) -> ChatCompletion:
        messages = list(messages)
        for _ in range(12):
            response = chat(messages=messages, tools=tools.schemas)
            reply = response.choices[0].message
            if not reply.tool_calls:
                break
            messages += [reply, *(run_tool_call(call, tools) for call in reply.tool_calls)]
        return response

    criteria = (
        "It gives the temperature of each city that the task asks about, "
        "and its last number answers the task."
    )
    return run_reflection(writer, task, model_judge(chat, task, criteria))


# %% pass_hat_k
def pass_hat_k(trials: list[Trial], k: int) -> float:
    """The chance that k tries of a task are all correct, averaged over the tasks."""
    # Group the outcomes by task. Work out each task's chance, and then the mean of those.
    ### BEGIN SOLUTION
    outcomes: dict[Task, list[bool]] = {}
    for trial in trials:
        outcomes.setdefault(trial.task, []).append(trial.correct)
    fewest = min(map(len, outcomes.values()), default=0)
    if not 1 <= k <= fewest:
        raise ValueError(f"k must be from 1 to the fewest trials of any task, {fewest}, not {k}.")
    chances = [comb(sum(tries), k) / comb(len(tries), k) for tries in outcomes.values()]
    return sum(chances) / len(chances)
    ### END SOLUTION


# %% classify_failure
def classify_failure(trace: Trace) -> str:
    """Say why a failed trial failed: "tool", "efficiency" or "planning"."""
    # Try the rules in order: an error that was never mended, then wasted steps, then the rest.
    ### BEGIN SOLUTION
    runs = trace.tool_runs
    worked = [None if run.error else (run.name, run.arguments) for run in runs]
    for place, run in enumerate(runs):
        if run.error and (run.name, run.arguments) not in worked[place:]:
            return "tool"
    still_at_work = bool(trace.model_calls and trace.model_calls[-1].tool_calls)
    if still_at_work or any(worked.count(call) >= 3 for call in worked if call):
        return "efficiency"
    return "planning"
    ### END SOLUTION


# %% limited
def limited(chat: Chat, max_calls: int) -> Chat:
    """A chat that passes on `max_calls` calls, and then raises OutOfCalls."""
    allowed = iter(range(max_calls))

    def limited_chat(**request: object) -> ChatCompletion:
        if next(allowed, None) is None:
            raise OutOfCalls(f"all {max_calls} model calls are used")
        return chat(**request)

    return limited_chat


# %% my_agent
def my_agent(chat: Chat, task: str, tools: Toolbox, *, max_calls: int = 20) -> Result:
    """Your own design: right on tasks that it has not seen, in at most `max_calls` model calls."""

    # Give each fault its own cure, and measure after every change.
    ### BEGIN SOLUTION
    def patient(tool: Tool) -> Tool:
        # These tools only read, so a second try can do no harm, and it costs no model call.
        def twice(**arguments: object) -> object:
            try:
                return tool.function(**arguments)
            except TimeoutError:
                return tool.function(**arguments)

        return replace(tool, function=twice)

    steady = Toolbox([patient(tool) for tool in tools.values()])
    # This cures a slip, which costs nothing in the checks but shows in a measurement.
    prompt = f"{task}\nDo all arithmetic with the calculate tool."
    return run_todo_agent(chat, prompt, steady, max_steps=max_calls)
    ### END SOLUTION
