from course import Step, describe_tools
from solutions.planning import PLANNER, parse_plan


def view_file(repo: Repository, path: str, start: int = 1, *, size: int = 40) -> str:
    """A window of `size` numbered lines of a file, and where in the file it is."""
    lines = lines_of(repo.read(path))
    heading = f"{path} has {len(lines)} lines."
    if not 1 <= start <= max(len(lines), 1):
        raise ValueError(f"That start is outside the file. {heading}")
    end = min(start + size - 1, len(lines))
    shown = [f"{number}|{shorten(lines[number - 1])}" for number in range(start, end + 1)]
    more = [f"For more, view it with start={end + 1}."] if end < len(lines) else []
    return "\n".join([heading, *shown, *more])


def places(text: str, piece: str, start: int = 0):
    while (start := text.find(piece, start) + 1) > 0:
        yield len(text[: start - 1].split("\n"))


def edit_file(repo: Repository, path: str, old: str, new: str) -> str:
    """Put `new` in the one place where `old` stands, or raise ValueError and change nothing."""
    if old == new or not old.split():
        raise ValueError("Quote the text that you want to replace, and give another for it.")
    head, _, tail = repo.read(path).partition(old)
    match list(places(repo.read(path), old)):
        case []:
            raise ValueError(f"old is not in {path}. View the file again.")
        case [line]:
            before, after = (syntax_error(head + middle + tail) for middle in (old, new))
            if after and not before and Path(path).suffix == ".py":
                raise ValueError(after)
            repo.write(path, head + new + tail)
            return view_file(repo, path, max(line - 1, 1), size=len(new.split("\n")) + 2)
        case several:
            raise ValueError(f"old is in several places, on lines {several[:5]}. Quote more.")


def run_tests(repo: Repository, *, seconds: float = 60, limit: int = 2000) -> str:
    """Run the tests, and say how it went in at most `limit` characters."""
    run = repo.test(seconds)
    heading = {0: "PASSED", None: "TIMED OUT"}.get(run.code, "FAILED")
    body = "".join("\n" + shorten(line) for line in lines_of(run.output)) if run.code != 0 else ""
    if len(heading + body) > limit:
        heading += ", and the start of the output is cut"
        body = body[body.index("\n", len(heading + body) - limit) :]
    return heading + body


FILE_ROOM = 12_000  # characters of files in one request


def is_source(name: str) -> bool:
    return name.endswith(".py") and not is_test(name)


def gather(repo: Repository, asked: list[tuple[str, int]]) -> str:
    """The windows that the model asked for, and then as much of the code as there is room for."""
    names = sorted((name for name in repo.files() if name.endswith(".py")), key=is_test)
    windows = asked + [
        (name, start)
        for name in names
        for start in range(1, len(lines_of(repo.read(name))) + 1, 40)
    ]
    parts, room = [f"Files: {', '.join(repo.files())}"], FILE_ROOM
    for name, start in dict.fromkeys(windows):
        with suppress(OSError, ValueError):
            window = view_file(repo, name, start)
            if len(window) <= room:
                parts.append(window)
                room -= len(window)
    return "\n\n".join(parts)


def carry_out(step: Step, repo: Repository, asked: list[tuple[str, int]]) -> str:
    """Do one step if it is allowed, and say what came of it."""
    try:
        if step.tool == "view_file":
            name, start = repo.name(step.args["path"]), int(step.args.get("start", 1))
            view_file(repo, name, start)
            asked.insert(0, (name, start))
            return f"{name} is shown above."
        if step.tool == "edit_file":
            name = repo.name(step.args["path"])
            if not is_source(name):
                return f"Error: {name} is not a source file, so it may not be changed."
            edit_file(repo, name, step.args["old"], step.args["new"])
            return f"{name} was changed."
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        return f"Error: {error}"
    if step.tool in (None, "run_tests"):
        return "The tests are run for you after each change."
    return f"Error: there is no tool {step.tool}."


def my_coder(chat: Chat, report: str, repo: Repository, *, max_calls: int = 30) -> Result:
    """A workflow: gather, ask for a plan, carry out what is allowed, test, and go round."""
    system = f"{CODER}\n{PLANNER}{describe_tools(coding_tools(repo))}"
    asked: list[tuple[str, int]] = []
    notes: list[str] = []
    tested, outcome = repo.diff(), run_tests(repo)

    for _ in range(max_calls):
        parts = [report, gather(repo, asked), f"The tests now:\n{outcome}", *notes[-5:]]
        messages = [
            {"role": "system", "content": system},
            {"role": "user", "content": "\n\n".join(parts)},
        ]
        reply = chat(messages=messages).choices[0].message.content or ""
        try:
            steps = parse_plan(reply).steps
        except ValueError as error:
            notes = [f"Error: your last reply was no plan. {error}"]
            continue
        notes = [carry_out(step, repo, asked)[:500] for step in steps]

        if (diff := repo.diff()) != tested:
            tested, outcome = diff, run_tests(repo)
            if diff and outcome.startswith("PASSED"):
                return Result(diff, "fixed")
    return Result("The calls ran out before a change passed the tests.", "unfinished")
