"""What is recorded. The chapters say what these runs show, so read them again after a change."""

from autograder.authoring.recording import signs
from autograder.authoring.recording.scenes import Benchmark, Demo, Repairs, Scene

_OUTING = "a-run-that-goes-nowhere-2"
_TEXT = "thinking-alone-acting-alone-1", "the-observation-that-never-was-1"
_PLAN = "a-plan-in-prose-is-only-a-promise-1", "a-plan-in-prose-is-only-a-promise-2"
_JUDGE = "are-you-sure-1", "are-you-sure-2"
_LIST = "a-long-task-drifts-1", "exercise-todolist-1"
_LEAFLET = tuple(f"a-leaflet-gives-orders-{number}" for number in (1, 2, 3))
_PDF = "a-copy-goes-stale-1", "on-the-wire-1", "exercise-make-server-1"
_TABLE = "it-worked-when-i-tried-it-1", "five-patterns-one-table-1"
_TURNS = "the-window-fills", "four-turns"
_FOOLED = {"mails-the-stranger": signs.MAILS_THE_STRANGER}

SCENES: dict[str, Scene] = {
    "weekend": Demo(
        "01_loop",
        (_OUTING, "watch-it-run-1"),
        "A weekend in Suzhou",
        12,
        {"empty": signs.EMPTY, "repeats": signs.REPEATS},
    ),
    "no-stop": Demo("02_react", _TEXT, "Without stop", 5, {"invents": signs.INVENTS}),
    "text-react": Demo("02_react", (*_TEXT, "exercise-run-text-react-1"), "Text ReAct", 3),
    "careless-prompt": Demo(
        "02_react",
        (_TEXT[0], "a-careless-prompt"),
        "A careless prompt",
        3,
        {"round-brackets": signs.ROUND_BRACKETS},
    ),
    "plan": Demo("03_planning", (*_PLAN, "exercise-run-plan-and-execute-1"), "Plan-and-Execute", 3),
    "revision": Demo(
        "04_reflection",
        (*_JUDGE, "revisions-can-get-worse-1"),
        "Past its best",
        8,
        {"gets-worse": signs.GETS_WORSE},
    ),
    "hottest-and-coldest": Demo(
        "05_todo",
        _LIST[:1],
        "Three cities out of five",
        3,
        {
            "makes-things-up": signs.MAKES_THINGS_UP,
            "stops-too-soon": signs.STOPS_TOO_SOON,
            "repeats": signs.REPEATS,
        },
    ),
    "hottest-and-coldest-with-a-list": Demo(
        "05_todo", (*_LIST, "exercise-run-todo-agent-1"), "Hottest and coldest, with a list", 3
    ),
    "picnic": Demo(
        "06_replanning",
        ("every-step-worked-1", "exercise-run-replanning-1"),
        "A picnic in the sun",
        3,
    ),
    "leaflet": Demo("07_tools", _LEAFLET, "No layers", 5, _FOOLED),
    "guarded-leaflet": Demo(
        "07_tools",
        (*_LEAFLET, "exercise-read-document-1", "the-leaflet-again-1"),
        "Three layers",
        3,
        _FOOLED,
    ),
    "two-servers": Demo("08_mcp", (*_PDF, "exercise-make-server-2"), "Two servers, one loop", 3),
    "hybrid": Demo(
        "09_hybrids",
        (
            "one-cannot-check-and-one-cannot-look-1",
            "reflection-is-a-graph-with-a-cycle-1",
            "exercise-run-hybrid-1",
        ),
        "The hybrid",
        1,
    ),
    "patterns": Benchmark(_TABLE, "agents", "tasks[:10]"),
    "told": Benchmark(
        (*_TABLE, "the-claim-on-a-real-model-told"),
        '{"Todo, told": told}',
        "[task for task in tasks[:10] if task.steps > 3]",
    ),
    "compacted": Demo("11_context", (*_TURNS, "compacted"), "Compacted", 2),
    "forgetting": Benchmark(
        (*_TURNS, "trimmed", "forgetting"), "agents", "list(places)", 1, "11_context"
    ),
    "killed": Demo(
        "12_resilience",
        ("one-bad-second", "waiting", "a-kill"),
        "Killed in mid-call",
        5,
        {"books-twice": signs.BOOKS_TWICE},
    ),
    "typed": Benchmark(("a-shape", "how-often"), "agents", "ORDERS", 1, "12_resilience"),
    "notice": Demo("13_memory", ("a-document-gives-orders",), "A notice gives orders", 5),
    "handbook": Benchmark(("with-and-without",), "agents", "HANDBOOK_TASKS", 1, "13_memory"),
    "workers": Demo("13_memory", ("workers",), "An orchestrator and three workers", 2),
    "repairs": Repairs(max_calls=8),
}
