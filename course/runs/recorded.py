"""Runs of a real model that ship with the course, and the files that hold them."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from course.runs.origin import Origin
from course.runs.saved import from_content, naming_damage, to_content
from course.runs.trace import ModelCall, Trace
from course.runs.trials import Trial
from course.support.atomic import write_atomically
from course.support.json_data import Json
from course.support.text import decoded
from course.world.tasks import Task

FOLDER = Path(__file__).with_name("recordings")
SUFFIX = ".jsonl"
Part = TypeVar("Part", bound=BaseModel)


class Maker(BaseModel):
    """The model that made all the runs of a file."""

    model: str
    # The name by which its server knows it.
    served_as: str
    quantisation: str
    server: str
    credit: str


class Take(BaseModel):
    """One run. With a `task`, it is a trial."""

    seed: int
    date: str
    settings: Json
    # The names under which it can be asked for: what it shows, or the agent of a trial.
    tags: list[str] = []
    task: Task | None = None
    correct: bool = False
    # A saved run, in which a request's `tools` is a place in `offers`.
    run: Json = {}
    offers: list[Any] = []

    def keep(self, trace: Trace) -> None:
        """Store this trace, with each list of tools once."""
        self.run, self.offers = to_content(trace), []
        for event in _offering(self.run):
            if (tools := event["request"]["tools"]) not in self.offers:
                self.offers.append(tools)
            event["request"] = event["request"] | {"tools": self.offers.index(tools)}

    def trace(self) -> Trace:
        """The stored trace."""
        content = json.loads(json.dumps(self.run))
        for event in _offering(content):
            event["request"]["tools"] = self.offers[event["request"]["tools"]]
        return from_content(content)


def _offering(content: Json) -> list[Json]:
    calls = [entry["event"] for entry in content["events"] if entry["kind"] == "model"]
    return [call for call in calls if "tools" in call["request"]]


class _Head(BaseModel):
    format: Literal["loopbook-recording"]
    version: Literal[1]
    maker: Maker
    tags: dict[str, str]


def _parsed(kind: type[Part], place: str, text: str) -> Part:
    with naming_damage(place):
        return kind.model_validate(json.loads(text))


@dataclass
class Recording:
    """Every run that was made of one scene. `tags` says what a run with each tag does."""

    maker: Maker
    tags: dict[str, str]
    takes: list[Take]

    @classmethod
    def read(cls, file: Path) -> "Recording":
        """The recording in a file, or `ValueError` with what is wrong."""
        with naming_damage(file):
            numbered = enumerate(decoded(file.read_bytes()).splitlines(), 1)
            lines = [(f"Line {n} of {file}", text) for n, text in numbered if text.strip()]
            if len(lines) < 2:
                raise ValueError("it holds no run")
        head = _parsed(_Head, *lines[0])
        return cls(head.maker, head.tags, [_parsed(Take, *line) for line in lines[1:]])

    def write(self, file: Path) -> None:
        """A line for the whole, and one for each run."""
        head = _Head(format="loopbook-recording", version=1, maker=self.maker, tags=self.tags)
        parts = [one.model_dump() for one in (head, *self.takes)]
        lines = [json.dumps(part, separators=(",", ":"), default=str) for part in parts]
        write_atomically(file, "\n".join(lines) + "\n")

    def stamped(self, take: Take, chosen: str = "") -> Trace:
        """A run's trace, in which each call says where it comes from."""
        maker, trace = self.maker, take.trace()
        origin = Origin(
            maker.model,
            maker.quantisation,
            maker.server,
            take.settings,
            take.date,
            maker.credit,
            chosen,
        )
        trace.events = [
            replace(event, origin=origin) if isinstance(event, ModelCall) else event
            for event in trace.events
        ]
        return trace

    def trials(self, agent: str = "") -> list[Trial]:
        """A benchmark's trials: those of one agent, or all."""
        trials = []
        for take in self.takes:
            if take.task and agent in ("", *take.tags):
                trace = self.stamped(take)
                calls = len(trace.model_calls)
                trials.append(Trial(take.task, take.correct, calls, trace.tokens, trace))
        return trials


def recorded(name: str, *, folder: str | Path | None = None) -> Any:
    """A real model's run as a `Trace`, or a benchmark's as a list of `Trial`s. Nothing is called.

    `"weekend"` is the first run of that scene, `"weekend/3"` the third, and `"weekend/empty"` the
    first with that tag. In a benchmark, a tag is an agent's name. `folder` is one that
    `loopbook record` has filled.
    """
    if not isinstance(name, str):
        raise TypeError('Give the recording\'s name as text: recorded("weekend").')
    files = {file.stem: file for file in sorted(Path(folder or FOLDER).glob(f"*{SUFFIX}"))}
    scene, _, tag = name.partition("/")
    if scene not in files:
        there = f"There are: {', '.join(files)}" if files else f"{folder} holds none"
        raise ValueError(f"There is no recording called {scene!r}. {there}.")
    recording = Recording.read(files[scene])
    is_benchmark = any(take.task for take in recording.takes)
    places = [] if is_benchmark else [str(n + 1) for n in range(len(recording.takes))]
    if tag not in ("", *recording.tags, *places):
        known = [*recording.tags, *([f"1 to {len(places)}"] if places else [])]
        raise ValueError(f"After {scene}/ comes one of: {', '.join(known)}.")
    if is_benchmark:
        with naming_damage(files[scene]):
            return recording.trials(tag)
    take, chosen = _choose(recording, scene, tag or "1")
    with naming_damage(files[scene]):
        # The cell's own title tells what its script does, which the real model need not have done.
        return replace(recording.stamped(take, chosen), title=name)


def _choose(recording: Recording, scene: str, tag: str) -> tuple[Take, str]:
    """The run with this tag or number, and how it was chosen."""
    total = len(recording.takes)
    if tag not in recording.tags:
        return recording.takes[int(tag) - 1], f"Run {tag} of {total}."
    tagged, words = [take for take in recording.takes if tag in take.tags], recording.tags[tag]
    if not tagged:
        raise ValueError(f"There is no run of {scene}, among {total}, in which {words}.")
    return tagged[0], f"In {len(tagged)} of {total} runs, {words}. This is the first of those."
