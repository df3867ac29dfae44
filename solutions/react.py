"""Chapter 02: ReAct, in native tool calls and in plain text."""

__all__ = ["parse_step", "react_prompt", "run_react", "run_text_react"]

# %% imports
import json
import re

from course import (
    Action,
    Chat,
    Final,
    Message,
    ReactResult,
    Result,
    Toolbox,
    ToolCall,
    as_text,
    describe_tools,
    plain_labels,
    strip_think,
)
from solutions.loop import run_tool_call

# %% think_aloud
THINK_ALOUD = "Before each tool call, say in one sentence what you know and what you need next."


# %% run_react
def run_react(chat: Chat, task: str, tools: Toolbox, *, max_steps: int = 8) -> ReactResult:
    """The tool loop, keeping each thought, and stopping a model that goes round in circles."""
    messages: list[Message] = [
        {"role": "system", "content": THINK_ALOUD},
        {"role": "user", "content": task},
    ]
    thoughts: list[str] = []

    # Each round: note the thought, compare the calls with the last two replies', then run them.
    ### BEGIN SOLUTION
    def meaning(call: ToolCall) -> tuple[str, object]:
        try:
            return call.function.name, json.loads(call.function.arguments or "{}")
        except (ValueError, RecursionError):
            return call.function.name, call.function.arguments

    asked = []
    for _ in range(max_steps):
        reply = chat(messages=messages, tools=tools.schemas).choices[0].message
        thoughts.append(getattr(reply, "reasoning_content", None) or reply.content or "")
        if not reply.tool_calls:
            status = "answered" if reply.content else "empty"
            return ReactResult(reply.content or "", status, thoughts)
        asked.append([meaning(call) for call in reply.tool_calls])
        if asked[-3:] == [asked[-1]] * 3:
            return ReactResult("", "stuck", thoughts)
        messages.append(reply)
        messages += [run_tool_call(call, tools) for call in reply.tool_calls]
    return ReactResult("", "limit", thoughts)
    ### END SOLUTION


# %% react_prompt
def react_prompt(tools: Toolbox) -> str:
    """The system prompt that teaches a model the text protocol."""
    return f"""Answer the question step by step. You have these tools:
{describe_tools(tools, as_actions=True)}

Each reply of yours is one thought and one action. An action is a tool's name, and then one
input in square brackets. If you had a tool called translate, you could reply:
Thought: I need the English for this word.
Action: translate[Regenschirm]

Then stop. The result will come back to you as an Observation.
When you know the answer, reply with:
Thought: why you are sure
Action: Finish[the answer]"""


# %% label
LABEL = re.compile(r"^(Question|Thought|Action|Action Input|Observation|Final Answer):", re.M)


# %% parse_step
def parse_step(text: str) -> Action | Final:
    """Read the first action or answer in a reply, or raise ValueError to tell the model why not."""

    # Clean the text, split it at its labels, and read the first section that acts or answers.
    ### BEGIN SOLUTION
    def up_to_closing_bracket(rest: str) -> str:
        depth = 1
        for position, character in enumerate(rest):
            depth += (character == "[") - (character == "]")
            if depth == 0:
                return rest[:position].strip()
        raise ValueError("Your Action has no closing bracket. End it with ].")

    form = "Put the input in square brackets [ ], not round ones, as in Action: search[Oslo]."
    pieces = [piece.strip() for piece in LABEL.split(plain_labels(strip_think(text)))]
    labels, bodies = pieces[1::2], pieces[2::2]
    for index, (label, body) in enumerate(zip(labels, bodies, strict=True)):
        if label == "Final Answer" and body:
            return Final(body)
        if label != "Action" or re.match(r"[Nn]one(?![\w\[-])", body):
            continue
        tool, bracket, rest = body.partition("[")
        if not re.fullmatch(r"[\w.-]+", tool):
            raise ValueError(f"I cannot read that action. {form}")
        if bracket:
            value = up_to_closing_bracket(rest)
        elif labels[index + 1 : index + 2] == ["Action Input"] and bodies[index + 1]:
            value = bodies[index + 1]
        else:
            raise ValueError(f"Your action has no input. {form}")
        return Final(value) if tool in ("Finish", "finish") else Action(tool, value)
    raise ValueError(f"I found no action. {form} To answer, write Action: Finish[your answer].")
    ### END SOLUTION


# %% run_text_react
def run_text_react(chat: Chat, task: str, tools: Toolbox, *, max_steps: int = 8) -> Result:
    """ReAct for a model that can only write text."""
    messages: list[Message] = [
        {"role": "system", "content": react_prompt(tools)},
        {"role": "user", "content": f"Question: {task}"},
    ]
    # Each round: get a reply, cut off any Observation in it, act on it, add the real Observation.
    ### BEGIN SOLUTION
    for _ in range(max_steps):
        reply = chat(messages=messages, stop=["\nObservation:"]).choices[0].message
        kept = ""
        try:
            text = plain_labels(strip_think(reply.content or ""))
            kept = re.split(r"(?m)^Observation:", text)[0].strip()
            step = parse_step(kept)
            if isinstance(step, Final):
                return Result(step.answer, "answered" if step.answer else "empty")
            if step.tool not in tools:
                raise ValueError(f"There is no tool {step.tool}. Use {', '.join(tools)} or Finish.")
            observation = as_text(tools[step.tool](step.input))
        except Exception as error:
            observation = f"Error: {error}"
        messages.append({"role": "assistant", "content": kept})
        messages.append({"role": "user", "content": f"Observation: {observation}"})
    return Result("", "limit")
    ### END SOLUTION
