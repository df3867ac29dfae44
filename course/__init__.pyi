# The public names. `__init__.py` reads this file, and loads each when it is first used.

from .kit.decisions import parse_decision
from .kit.progress import Progress
from .kit.replies.json_values import find_json, is_cut_off
from .kit.replies.labels import plain_labels
from .kit.replies.text import as_text, strip_bullet, strip_think
from .kit.repository import Repository, is_test
from .kit.tokens import count_tokens, is_too_long
from .kit.toolbox import Tool, Toolbox, describe_tools
from .kit.types import (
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
from .models.live.code import run_code
from .models.live.model import connect
from .models.live.switch import demo_model, is_live
from .models.programmer import programmer
from .models.script import call, http_error, rate_limit, say, scripted, streamed, time_out
from .models.server import CapReached, ScriptEnded
from .models.simulated import simulated
from .models.window import limit_context
from .runs.recorded import recorded
from .runs.saved import save_run
from .runs.trace import Trace
from .runs.trials import Agent, Trial
from .support.approval import ask_person
from .viewer.html.context import show_context
from .viewer.html.pages import compare, open_run, show_json, show_run
from .viewer.html.scores import show_scores
from .viewer.narration.graph import watch_step
from .viewer.narration.panels import watch_judge
from .viewer.plots.scores import plot_scores
from .viewer.widgets.live import watch
from .viewer.widgets.measuring import measure, sliders
from .viewer.widgets.roleplay import be_the_model
from .viewer.widgets.stepper import step_through
from .world.bugs import REPOS
from .world.calculator import calculate
from .world.files import Workspace, read_file
from .world.handbook import HANDBOOK, HANDBOOK_TASKS, read_page
from .world.mcp_servers.loopback import serve_http
from .world.mcp_servers.program import save_server
from .world.pdf import make_pdf
from .world.places import OUTING, SPREAD, find_sights, get_weather, search
from .world.repos import copy_repo
from .world.tasks import Task, make_tasks, task_tools

__all__ = [
    "HANDBOOK",
    "HANDBOOK_TASKS",
    "OUTING",
    "REPOS",
    "SPREAD",
    "Action",
    "Agent",
    "CapReached",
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
    "ScriptEnded",
    "SourcedResult",
    "Step",
    "Task",
    "Todo",
    "Tool",
    "ToolCall",
    "Toolbox",
    "Trace",
    "Trial",
    "Verdict",
    "WorkflowResult",
    "Workspace",
    "as_dict",
    "as_text",
    "ask_person",
    "be_the_model",
    "calculate",
    "call",
    "compare",
    "connect",
    "copy_repo",
    "count_tokens",
    "demo_model",
    "describe_tools",
    "find_json",
    "find_sights",
    "get_weather",
    "http_error",
    "is_cut_off",
    "is_live",
    "is_test",
    "is_too_long",
    "limit_context",
    "make_pdf",
    "make_tasks",
    "measure",
    "open_run",
    "parse_decision",
    "plain_labels",
    "plot_scores",
    "programmer",
    "rate_limit",
    "read_file",
    "read_page",
    "recorded",
    "run_code",
    "save_run",
    "save_server",
    "say",
    "scripted",
    "search",
    "serve_http",
    "show_context",
    "show_json",
    "show_run",
    "show_scores",
    "simulated",
    "sliders",
    "step_through",
    "streamed",
    "strip_bullet",
    "strip_think",
    "task_tools",
    "time_out",
    "watch",
    "watch_judge",
    "watch_step",
]
