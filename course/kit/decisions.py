"""Reads what a planner has decided about a run that is under way."""

from .progress import Progress, check_revision
from .replies import find_json, is_cut_off, strip_think
from .toolbox import Toolbox
from .types import Decision, Plan


def parse_decision(text: str, tools: Toolbox, progress: Progress) -> Decision:
    """Read the decision in a reply, or raise ValueError to tell the model what is wrong with it."""
    text = strip_think(text)
    if is_cut_off(text):
        raise ValueError("Your decision was cut off. Send all of it, in fewer words.")
    found = [value for value in find_json(text) if isinstance(value, dict) and "decision" in value]
    if not found:
        raise ValueError('I found no decision. Reply with a JSON object that has "decision".')
    actions = {str(value["decision"]).strip().lower() for value in found}
    if len(actions) > 1:
        raise ValueError("Your reply holds decisions that disagree. Send exactly one.")
    action, last = actions.pop(), found[-1]
    # Models often repeat the steps beside "continue", where they change nothing.
    listed = last.get("steps") if action == "revise" else None
    steps = Plan.model_validate({"steps": listed or []}).steps
    for step in steps:
        if step.tool and step.tool not in tools:
            raise ValueError(
                f"There is no tool {step.tool}. Use: {', '.join(tools)}. "
                'If a step needs none of them, leave out its "tool".'
            )
    check_revision(steps, progress)
    return Decision(action, str(last.get("reason") or ""), steps)
