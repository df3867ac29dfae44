"""What is recorded: a demo, many times over, a benchmark, or the coding agent's repairs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from typing import Any, NamedTuple, TypeAlias

from autograder.authoring.recording.playing import Player
from course import REPOS, Agent, Chat, Result, Task, Toolbox, Trace, copy_repo, task_tools
from solutions.coder import my_coder
from solutions.evaluation import evaluate


class Sign(NamedTuple):
    """Something that a run may do: in words that follow "In 3 of 10 runs,", and as a test."""

    words: str
    test: Callable[[Trace], object]


class Played(NamedTuple):
    """What came of one run."""

    trace: Trace
    tags: list[str]
    correct: bool = False


class Job(NamedTuple):
    """One run to make. Its seed, task and agent tell it from the others of its scene."""

    seed: int
    run: Callable[[Chat], Played]
    task: Task | None = None
    agent: str = ""


@dataclass(frozen=True)
class Demo:
    """The block with this `title` in the last of these `demos`. The others prepare for it."""

    chapter: str
    demos: tuple[str, ...]
    title: str
    runs: int
    signs: Mapping[str, Sign] = field(default_factory=dict)

    @property
    def tags(self) -> dict[str, str]:
        """What each tag says of a run."""
        return {tag: sign.words for tag, sign in self.signs.items()}

    def jobs(self) -> Iterator[Job]:
        """One for each seed."""
        player = Player(self.chapter, self.demos[:-1])

        def run(chat: Chat) -> Played:
            trace = player.play(self.demos[-1], self.title, chat)
            return Played(trace, [tag for tag, sign in self.signs.items() if sign.test(trace)])

        return (Job(seed, run) for seed in range(1, self.runs + 1))


@dataclass(frozen=True)
class Benchmark:
    """A chapter's `agents` on these `tasks`. Both are expressions in the names of its `demos`."""

    demos: tuple[str, ...]
    agents: str
    tasks: str
    trials: int = 3
    chapter: str = "10_evaluation"

    @cached_property
    def _names(self) -> dict[str, Any]:
        return Player(self.chapter, self.demos).names

    @property
    def tags(self) -> dict[str, str]:
        """The agents' names."""
        return {name: f"the agent is {name}" for name in eval(self.agents, self._names)}

    def jobs(self) -> Iterator[Job]:
        """One for each trial. An agent's follow each other, so a server can reuse their start."""
        tasks: list[Task] = eval(self.tasks, self._names)
        for name, agent in eval(self.agents, self._names).items():
            for task, seed in product(tasks, range(1, self.trials + 1)):
                yield Job(seed, partial(_trial, name, agent, task), task, name)


@dataclass(frozen=True)
class Repairs:
    """The course's `my_coder`, once on each repository. It runs code that the model has written."""

    max_calls: int

    @property
    def tags(self) -> dict[str, str]:
        """The repositories' names."""
        return {name: f"the repository is {name}" for name in REPOS}

    def jobs(self) -> Iterator[Job]:
        """A task's right answer is the number of flaws that a repair should leave."""
        for name in REPOS:
            yield Job(1, partial(_trial, name, self._agent, task := Task(name, 0)), task, name)

    def _agent(self, chat: Chat, name: str, tools: Toolbox) -> Result:
        repo = copy_repo(name)
        result = my_coder(chat, repo.report, repo, max_calls=self.max_calls)
        return Result(str(len(repo.flaws())), result.status)


Scene: TypeAlias = Demo | Benchmark | Repairs


def _trial(name: str, agent: Agent, task: Task, chat: Chat) -> Played:
    [trial] = evaluate(agent, chat, [task], task_tools(), trials=1)
    trial.trace.title = name
    return Played(trial.trace, [name], trial.correct)
