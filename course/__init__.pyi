# The public names. `__init__.py` reads this file, and loads each when it is first used.

from .kit.decisions import parse_decision
from .kit.progress import Progress
from .kit.replies.json_values import find_json, is_cut_off
from .kit.replies.labels import plain_labels
from .kit.replies.text import as_text, strip_bullet, strip_think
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
    Step,
    Todo,
    ToolCall,
    Verdict,
    WorkflowResult,
)
from .models.live.code import run_code
from .models.live.model import connect
from .models.live.switch import demo_model, is_live
from .models.script import call, http_error, say, scripted
from .models.server import CapReached, ScriptEnded
from .models.simulated import simulated
from .runs.recorded import recorded
from .runs.saved import save_run
from .runs.trace import Trace
from .runs.trials import Agent, Trial
from .support.approval import ask_person
from .viewer.html.pages import compare, open_run, show_json, show_run
from .viewer.html.scores import show_scores
from .viewer.narration.graph import watch_step
from .viewer.narration.panels import watch_judge
from .viewer.plots.scores import plot_scores
from .viewer.widgets.live import watch
from .viewer.widgets.measuring import measure, sliders
from .viewer.widgets.roleplay import be_the_model
from .viewer.widgets.stepper import step_through
from .world.calculator import calculate
from .world.files import Workspace, read_file
from .world.mcp_servers.loopback import serve_http
from .world.mcp_servers.program import save_server
from .world.pdf import make_pdf
from .world.places import OUTING, SPREAD, find_sights, get_weather, search
from .world.tasks import Task, make_tasks, task_tools

__all__ = [
    "OUTING",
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
    "Result",
    "ScriptEnded",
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
    "as_text",
    "ask_person",
    "be_the_model",
    "calculate",
    "call",
    "compare",
    "connect",
    "demo_model",
    "describe_tools",
    "find_json",
    "find_sights",
    "get_weather",
    "http_error",
    "is_cut_off",
    "is_live",
    "make_pdf",
    "make_tasks",
    "measure",
    "open_run",
    "parse_decision",
    "plain_labels",
    "plot_scores",
    "read_file",
    "recorded",
    "run_code",
    "save_run",
    "save_server",
    "say",
    "scripted",
    "search",
    "serve_http",
    "show_json",
    "show_run",
    "show_scores",
    "simulated",
    "sliders",
    "step_through",
    "strip_bullet",
    "strip_think",
    "task_tools",
    "watch",
    "watch_judge",
    "watch_step",
]
