"""`loopbook record`: makes the runs that a folder lacks, and saves after each one."""

import datetime
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from openai import APIError

from autograder.authoring.recording.catalogue import SCENES
from autograder.authoring.recording.scenes import Job, Played, Repairs, Scene
from autograder.errors import UserError
from course import ScriptEnded, Trace, scripted
from course.models.live.model import LiveModel
from course.models.live.settings import read_settings
from course.runs.recorded import SUFFIX, Maker, Recording, Take
from course.support.approval import agreeing_to_code
from course.support.json_data import Json
from course.support.text import count

# Cool, as agents are run, but with enough chance for trials to differ. A cell's own settings win,
# and so does LLM_EXTRA.
SETTINGS = {"temperature": 0.3, "max_tokens": 700}
# No agent of the course's gets near these, so its own step limit is what ends a run.
MAX_CALLS, MAX_TOKENS = 200, 2_000_000


def record(
    names: list[str], folder: Path, about: dict[str, str], may_run_code: bool = False
) -> Iterator[str]:
    """Bring these scenes' files up to date, or all, and yield a line for each run that is made.

    `about` has the fields of `Maker`, which no server can be asked for.
    """
    if unknown := [name for name in names if name not in SCENES]:
        raise UserError(
            f"There is no recording called {unknown[0]}. There are: {', '.join(SCENES)}."
        )
    scenes = {name: SCENES[name] for name in names or SCENES}
    for name in [name for name in scenes if isinstance(scenes[name], Repairs) and not may_run_code]:
        why = f"{name} runs code that the model writes, with no sandbox. To allow that, add --yes."
        if names:
            raise UserError(why)
        del scenes[name]
        yield why
    try:
        name = read_settings().model
        maker = Maker(**about | {"model": about["model"] or name}, served_as=name)
        with agreeing_to_code() if may_run_code else nullcontext():
            yield from _record(scenes, folder, maker)
    except APIError as error:
        raise UserError(f"{error} The finished runs are kept: run this again to go on.") from None
    except ValueError as error:
        raise UserError(str(error)) from None


def _record(scenes: Mapping[str, Scene], folder: Path, maker: Maker) -> Iterator[str]:
    files = {name: folder / f"{name}{SUFFIX}" for name in scenes}
    for file in filter(Path.exists, files.values()):
        _expect_maker(file, maker)
    for name, scene in scenes.items():
        jobs = list(scene.jobs())
        takes = _still_good(jobs, files[name])
        recording = Recording(maker, scene.tags, [])
        for number, job in enumerate(jobs):
            if is_new := number not in takes:
                takes[number] = _make(job)
            if is_new or number == len(jobs) - 1:
                recording.takes = [takes[place] for place in sorted(takes)]
                recording.write(files[name])
            if is_new:
                yield f"{name}, run {number + 1} of {len(jobs)}: {_told(takes[number])}"
        for tag, words in recording.tags.items():
            if not any(tag in take.tags for take in recording.takes):
                yield f"{name}: there is no run in which {words}."
        yield f"{name}: all {count(len(jobs), 'run')} are in {files[name]}."


def lacking(scene: Scene, file: Path) -> int:
    """How many of a scene's runs its file lacks, or has from code that now asks something else."""
    jobs = list(scene.jobs())
    return len(jobs) - len(_still_good(jobs, file))


def _expect_maker(file: Path, maker: Maker) -> None:
    earlier = Recording.read(file).maker.model_dump()
    for name, value in maker.model_dump().items():
        if earlier[name] != value:
            option = "LLM_MODEL" if name == "served_as" else f"--{name}"
            raise UserError(
                f"{file} was made with {option} {earlier[name]!r}, and now that is {value!r}. "
                "Give the same to go on with it, or another folder with --into."
            )


def _still_good(jobs: list[Job], file: Path) -> dict[int, Take]:
    """The stored runs in which today's code sends the same requests, by their jobs' places."""
    stored = Recording.read(file).takes if file.exists() else []
    by_job = {(one.seed, one.task, one.tags[0] if one.task else ""): one for one in stored}
    good = {}
    for number, job in enumerate(jobs):
        take = by_job.get((job.seed, job.task, job.agent))
        if take and (again := _replayed(job, take)):
            good[number] = take.model_copy(update={"tags": again.tags, "correct": again.correct})
    return good


def _replayed(job: Job, take: Take) -> Played | None:
    trace = take.trace()
    replies = [
        {**(call.reply or {}), "finish_reason": call.finish_reason} for call in trace.model_calls
    ]
    try:
        outcome = job.run(scripted(*replies))
    except ScriptEnded:
        return None
    return outcome if _requests(outcome.trace) == _requests(trace) else None


def _requests(trace: Trace) -> list[Json]:
    """Less the model's name and the settings, which are the recorder's and not the code's."""
    ours = ("model", "seed", *SETTINGS)
    return [{k: v for k, v in c.request.items() if k not in ours} for c in trace.model_calls]


def _make(job: Job) -> Take:
    live = read_settings()
    model = LiveModel(live, MAX_CALLS, MAX_TOKENS)
    asked = {name: value for name, value in SETTINGS.items() if name not in live.extra}
    outcome = job.run(partial(model.chat(), **asked, seed=job.seed))
    used, requests = dict(live.extra), [call.request for call in outcome.trace.model_calls]
    for name in (*SETTINGS, "seed"):
        # The parts of a hybrid may each have their own.
        if values := list(dict.fromkeys(one[name] for one in requests if name in one)):
            used[name] = values if len(values) > 1 else values[0]
    take = Take(
        seed=job.seed,
        date=datetime.date.today().isoformat(),
        settings={k: v for k, v in used.items() if v is not None and k not in model.quirks.refused},
        tags=outcome.tags,
        task=job.task,
        correct=outcome.correct,
    )
    take.keep(outcome.trace)
    return take


def _told(take: Take) -> str:
    verdict = ["right" if take.correct else "wrong"] if take.task else []
    return ", ".join([*take.tags, *verdict, count(len(take.trace().model_calls), "call")])
