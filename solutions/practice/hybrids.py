"""Practice for chapter 09."""

import operator
from collections.abc import Callable
from typing import Any

from course import Chat, Message, WorkflowResult
from solutions.hybrids import END, START, OutOfCalls, reply_to


# %% warmup_one_budget
def warmup_one_budget(models: list[Chat], max_calls: int) -> list[Chat]:
    """Wrap each model, so that together they make at most `max_calls` calls."""
    ### BEGIN SOLUTION
    spent = 0

    def wrap(model: Chat) -> Chat:
        def counted(**request: Any) -> Any:
            nonlocal spent
            if spent >= max_calls:
                raise OutOfCalls
            spent += 1
            return model(**request)

        return counted

    return [wrap(model) for model in models]
    ### END SOLUTION


# %% mend_front_desk
def mend_front_desk(clerk: Chat, guest: Chat, opening: str, turns: int) -> list[str]:
    """Let a hotel's clerk talk with a model that plays a guest, and return all that was said."""
    said = [("guest", opening)]

    def speak(name: str, chat: Chat) -> None:
        messages: list[Message] = [{"role": "system", "content": f"You are a hotel's {name}."}]
        for speaker, line in said:
            role = "assistant" if speaker == name else "user"
            messages.append({"role": role, "content": line})
        said.append((name, reply_to(chat, messages)))

    for turn in range(turns):
        if turn % 2 == 0:
            speak("clerk", clerk)
        else:
            speak("guest", guest)
    return [line for _, line in said]


# %% break_run_workflow
def break_run_workflow(engine: Callable[..., WorkflowResult]) -> None:
    """Run `engine` on graphs of your own, and assert what a right `run_workflow` would do."""
    ### BEGIN SOLUTION
    nodes = {"note": lambda state: {"facts": ["new"], "n": 0}}
    mine = {"facts": ["old"], "n": 5}
    result = engine(nodes, {START: "note", "note": END}, mine, reducers={"facts": operator.add})
    assert result.state == {"facts": ["old", "new"], "n": 0}
    assert mine == {"facts": ["old"], "n": 5}

    result = engine(nodes, {START: "note", "note": "note"}, {}, max_visits=2)
    assert (result.status, result.path) == ("limit", ["note", "note"])
    ### END SOLUTION
