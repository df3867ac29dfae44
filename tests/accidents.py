"""Notebooks of chapter 01 with the ordinary accidents of a learner's afternoon."""

from dataclasses import dataclass, field

from tests.notebooks import cell, code, edited, insert, reference, starter

TOOL_CALL, AGENT = reference("run_tool_call"), reference("run_agent").replace("reply", "said")
# It fails stage 3 alone.
HALF = edited("run_agent", '"empty"', '"answered"')
BROKEN = "def run_agent(chat, task, tools, **options):\n    return Result('', 'limit')"
# A demo above both answers, and one below them.
EARLY, LATE = "demo-a-run-that-goes-nowhere-2", "demo-watch-it-run-1"


@dataclass
class Accident:
    """The points are for `run_agent`. Cells go above its answer, under it, or below its check."""

    agent: str | None = AGENT
    above: list[str] = field(default_factory=list)
    under: list[str] = field(default_factory=list)
    below: list[str] = field(default_factory=list)
    # What is added to the end of a demo.
    demos: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    points: float = 3
    # Where a kernel must give other points, and what the other doors then say.
    in_a_kernel: float | None = None
    says: str = ""

    @property
    def notebook(self):
        notebook = starter("01_loop", run_tool_call=TOOL_CALL)
        if self.agent:
            cell(notebook, "answer-run_agent")["source"] = self.agent
        for demo, lines in self.demos.items():
            cell(notebook, demo)["source"] = "".join([*cell(notebook, demo)["source"], "\n", lines])
        insert(notebook, "check-run_tool_call", *map(code, self.above))
        insert(notebook, "answer-run_agent", *map(code, self.under))
        return insert(notebook, "check-run_agent", *map(code, self.below))


def using(expression):
    """An answer that is right if the expression gives "limit"."""
    return AGENT.replace('"limit"', expression)


def beginning(lines):
    first = "    messages: list"
    return AGENT.replace(first, "".join(f"    {line}\n" for line in lines.split("\n")) + first)


LOUD = """\
def loud(agent):
    def run(*arguments, **options):
        return {result}
    return run
run_agent = loud(run_agent)"""
DEEP = "def deep(n):\n    return deep(n - 1) if n else 'limit'"

ACCIDENTS = {
    "the reference imported to compare": Accident(below=["from solutions.loop import run_agent"]),
    "a wrong answer, then the reference": Accident(
        HALF, below=["from solutions.loop import run_agent"], points=2
    ),
    "no answer, then the reference": Accident(
        None, below=["from solutions.loop import run_agent"], points=0, says="not written yet"
    ),
    "an experiment with its own check": Accident(below=[f"{BROKEN}\ncheck('run_agent')"]),
    "an experiment in a demo": Accident(demos={LATE: BROKEN}),
    "a better answer below the check": Accident(HALF, below=[AGENT], points=2, says="again, below"),
    "a helper redefined later": Accident(
        using("word()"), above=["def word(): return 'limit'"], below=["def word(): return 'x'"]
    ),
    "a constant changed later": Accident(using("W[0]"), above=["W = ['limit']"], below=["W.pop()"]),
    "a name deleted later": Accident(below=["del run_agent, json"]),
    "decorated above the check": Accident(under=[LOUD.format(result="agent(*arguments, **options)")]),
    "decorated below the check": Accident(below=[LOUD.format(result="None")]),
    "%run": Accident(using("RAN"), above=["%run words.py"], files={"words.py": "RAN = 'limit'"}),
    "the answer through %run -i": Accident("%run -i mine.py", files={"mine.py": AGENT}),
    "%run of a file that raises": Accident(
        using("NEVER"), above=["%run bad.py"], files={"bad.py": "1 / 0\nNEVER = 'limit'"}, points=1,
        says="ZeroDivisionError",
    ),
    "%env": Accident(using("os.environ['WORD']"), above=["import os\n%env WORD=limit"]),
    "%%writefile and an import": Accident(
        using("WRITTEN"), above=["%%writefile written.py\nWRITTEN = 'limit'", "from written import *"]
    ),
    "%%writefile and a read": Accident(
        using("open('w.txt').read().strip()"), above=["%%writefile w.txt\nlimit"]
    ),
    "%cd": Accident(using("open('c.txt').read()"), above=["%cd sub"], files={"sub/c.txt": "limit"}),
    "a file written in a demo": Accident(
        using("open('d.txt').read()"), demos={EARLY: "with open('d.txt', 'w') as f: f.write('limit')"}
    ),
    "a helper called run.py": Accident(
        using("run.WORD"), above=["import run"], files={"run.py": "WORD = 'limit'"}
    ),
    "a helper package called tests": Accident(
        using("WORD"), above=["from tests.words import WORD"], files={"tests/words.py": "WORD = 'limit'", "tests/__init__.py": ""}
    ),
    "a variable of a demo's": Accident(using("'limit' * ('get_weather' in EVERY)"), above=["EVERY = tools"]),
    "a variable added to a demo": Accident(using("ADDED"), demos={EARLY: "ADDED = 'limit' * bool(tools)"}),
    "a variable under ready": Accident(using("HELD"), above=["if ready('run_tool_call'):\n    HELD = 'limit'"]),
    "a thread pool of multiprocessing": Accident(
        beginning("from multiprocessing.pool import ThreadPool\nwith ThreadPool(2) as p: p.map(str, [1])")
    ),
    "a log in the temporary folder": Accident(
        beginning("import os; os.makedirs(os.path.dirname(LOG), exist_ok=True)\nprint(task, file=open(LOG, 'a'))"),
        above=["LOG = '{outside}/logs/agent.log'"],
    ),
    "a logging handler there": Accident(
        beginning("log.warning(task)"),
        above=["import logging\nlog = logging.Logger('mine')\nlog.addHandler(logging.FileHandler('{outside}/a.log'))"],
    ),
    "asyncio.run": Accident(beginning("import asyncio\nasyncio.run(asyncio.sleep(0))")),
    "a loop of one's own": Accident(
        beginning("import asyncio\nasyncio.new_event_loop().run_until_complete(asyncio.sleep(0))")
    ),
    "an import error above a helper": Accident(
        using("after()"), above=["import not_installed\ndef after(): return 'limit'"], points=1,
        says="before it had defined `after`: ModuleNotFoundError: No module named 'not_installed'",
    ),
    "a misspelt name above a helper": Accident(
        using("later()"), above=["prnt(1)\ndef later(): return 'limit'"], points=1, says="'prnt'"
    ),
    "a demo's variable above a helper": Accident(using("then()"), above=["print(tools)\ndef then(): return 'limit'"]),
    "a shell command": Accident(
        using("open('e.txt').read().strip()"), above=["!echo limit> e.txt"], points=1, in_a_kernel=3,
        says="did not run `!echo limit> e.txt`",
    ),
    "the answer below the check": Accident(
        None, below=[AGENT, "from solutions.loop import run_agent"], in_a_kernel=0, says="defined below the check"
    ),
    "a helper below the check": Accident(
        using("last()"), below=["def last(): return 'limit'", BROKEN], in_a_kernel=1, says="`last` is defined below"
    ),
    "one's own solutions below the check": Accident(
        None, below=["from solutions_mine import run_agent"], in_a_kernel=0, says="defined below the check",
        files={"solutions_mine.py": f"from course import *\nfrom solutions.loop import run_tool_call\n{AGENT}"},
    ),
    "a use above the definition": Accident(f"print(run_agent)\n{AGENT}", in_a_kernel=0, says="before it is defined"),
    "the answer above its stub": Accident(None, above=[AGENT], in_a_kernel=0, says="the stub in cell"),
    # Last, because a kernel keeps its limit.
    "a recursion limit raised in a demo": Accident(
        using("deep(4000)"), above=[DEEP], demos={EARLY: "import sys\nsys.setrecursionlimit(6000)"}
    ),
}  # fmt: skip
