"""All that an agent's code imports: types, the toolbox, reply helpers and a plan's progress.

The folder can be copied into any package as it is, so its imports are relative and never leave it.
"""

from .decisions import parse_decision
from .progress import Progress
from .replies import as_text, find_json, is_cut_off, plain_labels, strip_bullet, strip_think
from .toolbox import Tool, Toolbox, describe_tools
from .types import (
    Action,
    Chat,
    Decision,
    Final,
    HybridResult,
    Judge,
    Message,
    Plan,
    PlanResult,
    PromptResult,
    ReactResult,
    ReflectionResult,
    Result,
    Step,
    Todo,
    ToolCall,
    Verdict,
    WorkflowResult,
)

__all__ = [
    "Action",
    "Chat",
    "Decision",
    "Final",
    "HybridResult",
    "Judge",
    "Message",
    "Plan",
    "PlanResult",
    "Progress",
    "PromptResult",
    "ReactResult",
    "ReflectionResult",
    "Result",
    "Step",
    "Todo",
    "Tool",
    "ToolCall",
    "Toolbox",
    "Verdict",
    "WorkflowResult",
    "as_text",
    "describe_tools",
    "find_json",
    "is_cut_off",
    "parse_decision",
    "plain_labels",
    "strip_bullet",
    "strip_think",
]
