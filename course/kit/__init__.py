"""All that an agent's code imports: types, the toolbox, reply helpers and a plan's progress.

The folder can be copied into any package as it is, so its imports are relative and never leave it.
"""

from .decisions import parse_decision
from .progress import Progress
from .replies import as_text, find_json, is_cut_off, plain_labels, strip_bullet, strip_think
from .repository import Repository, is_test
from .tokens import count_tokens, is_too_long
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
    SourcedResult,
    Step,
    Todo,
    ToolCall,
    Verdict,
    WorkflowResult,
    as_dict,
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
    "Repository",
    "Result",
    "SourcedResult",
    "Step",
    "Todo",
    "Tool",
    "ToolCall",
    "Toolbox",
    "Verdict",
    "WorkflowResult",
    "as_dict",
    "as_text",
    "count_tokens",
    "describe_tools",
    "find_json",
    "is_cut_off",
    "is_test",
    "is_too_long",
    "parse_decision",
    "plain_labels",
    "strip_bullet",
    "strip_think",
]
