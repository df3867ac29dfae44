"""What usually lies behind a refused request or a common crash, in any exercise."""

import json
import re

from course.kit.hook import ToolRun
from course.runs.trace import ModelCall, Trace

_REFUSALS = {
    "orphan_result": "A tool message must follow the assistant message that made the call. Do you "
    "append the model's reply, with its `tool_calls`, before the results?",
    "no_content": "Append the model's reply as it came, with its `tool_calls`. If you build the "
    'message from its text, use `content or ""`: content can be None.',
    "wrong_call_id": "A tool message's `tool_call_id` is the `id` of the call that it answers, and "
    "each call is answered once.",
    "content_not_text": "A message's content must be text. Turn a tool's result into JSON. A "
    "whole message is appended as it is, not put inside another.",
    "empty_tool_calls": "A model may send `tool_calls: []`, but a server refuses it in a request. "
    "When a reply has no calls, keep only its role and its text.",
    "bad_tool_call": "Append the model's reply as it came. Its arguments stay JSON text.",
    "not_a_message": "Each item of the history is one message. Did you append a whole response, a "
    "bare text, or a list (`append` where you meant `extend`)?",
    "no_messages": "`messages=` takes a list of messages, and the first request holds the task.",
    "bad_tools": "`tools=` takes `tools.schemas`. To offer no tools, leave the argument out.",
    "bad_tool_name": "A tool's name has at most 64 letters, digits, `_` and `-`.",
    "bad_stop": "`stop=` takes a short list of texts.",
    "json_word": "Leave `response_format` out, or ask for JSON in the prompt.",
}

MEMORY = "Does a list or a text of yours grow without end?"

_CRASHES = {
    r"^MemoryError": MEMORY,
    r"Missing required arguments|create\(\) takes": "`chat` takes keyword arguments only: "
    "`chat(messages=...)`.",
    r"Tool(box)? is not JSON serializable": "`tools=` takes `tools.schemas`, not the toolbox.",
    r"is not JSON serializable": "JSON has no form for this value. `json.dumps(value, "
    "default=str)` writes such values as text.",
    r"'ChatCompletion\w*' object (is not subscriptable|has no attribute 'get')": "The SDK gives "
    'objects, not dicts: write `reply.content`, not `reply["content"]`.',
    r"'(ChatCompletion|Choice)' object has no attribute": "The reply is inside the response: "
    "`chat(...).choices[0].message`.",
    r"ToolCall' object has no attribute '(name|arguments)'": "They are one level down: "
    "`call.function.name` and `call.function.arguments`.",
    r"no attribute 'reasoning_content'": "Only some replies have that field: "
    '`getattr(reply, "reasoning_content", None)`.',
    r"'Toolbox' object (does not support item|has no attribute '(update|append|add)')": "A toolbox "
    "cannot be changed in place: it belongs to the caller. `tools | other` makes a new one.",
    r"BaseModel.__init__\(\) takes": "`Plan` and `Step` take keyword arguments: `Plan(steps=...)`.",
    r"^KeyError: '\W*\"steps\"|Replacement index|in format string": "This is `str.format` on a "
    "prompt that is full of braces. Join the parts with `+` or an f-string.",
    r"^(NameError|UnboundLocalError)": "Check the spelling. If the name is defined in another "
    "cell, run that cell first.",
    r"^RecursionError": "Your function calls itself without end. What should stop it?",
    r"(missing \d+ required|takes \d+ positional|unexpected keyword) argument": "Compare the call "
    "with the function's signature. Keep the signature that the stub came with.",
}

BARE_EXCEPT = (
    "A bare `except:` (or `except BaseException`) catches everything: the end of the script, the "
    "time limit, even Interrupt. Name the errors that you mean, and keep the model call outside."
)
# For each way in which a child process can be lost: what happened, and its likely cause.
FATAL = {
    "hung": (
        "Your code did not finish, could not be interrupted, and had to be killed.",
        "Look for a huge power, a regex that backtracks, or a wait for something that never comes. "
        + BARE_EXCEPT,
    ),
    "died": (
        "The Python process died while your code was running.",
        "Does your code end the process, or fill the memory?",
    ),
    "memory": ("Your code filled the memory, and was stopped.", MEMORY),
}
KEPT_STATE = (
    "{} comes from an earlier run, so your code keeps state between runs. Is a list or a dict of "
    "yours a global, or a default argument? Make it inside the function."
)


def crash_cause(error_line: str) -> str:
    """The usual cause of an error with this last line, or an empty text."""
    return next((cause for sign, cause in _CRASHES.items() if re.search(sign, error_line)), "")


def is_refusal(call: ModelCall) -> bool:
    """Whether the server turned a request down for being malformed."""
    return call.code == "unanswered_call" or call.code in _REFUSALS


def explain_refusal(trace: Trace, refused: ModelCall) -> tuple[str, str]:
    """What was wrong with a malformed request, and its likely cause."""
    too = "A hosted API refuses this request too."
    if refused.code != "unanswered_call":
        reason = str(refused.error).removeprefix("400: ")
        cause = _REFUSALS[str(refused.code)]
        if refused.code == "orphan_result" and not any(c.tool_calls for c in trace.model_calls):
            cause = (
                "The role `tool` only answers a native tool call. Send this with the role `user`."
            )
        return f"The server refused your request: {reason}. {too}", cause
    asking = [json.dumps(m["tool_calls"]) for m in refused.messages if m.get("tool_calls")]
    if len(set(asking)) < len(asking):
        return (
            f"Your history holds the same reply more than once. {too}",
            "Is the reply appended inside the loop over its calls? Append it once, before.",
        )
    asked = ran = 0
    for event in trace.events:
        if event is refused:
            break
        if isinstance(event, ModelCall):
            asked, ran = len(event.tool_calls), 0
        ran += isinstance(event, ToolRun)
    if 0 < ran < asked:
        return (
            f"Your loop ran {ran} of the {asked} calls. {too}",
            "One reply can hold several calls: does your code read only `tool_calls[0]`, or go "
            "back to the model before it has answered them all?",
        )
    return (
        f"A call in the model's reply was not answered. {too}",
        "Every call needs its own tool message, directly after the reply and before anything else. "
        "Is each result appended, with the role `tool`?",
    )
