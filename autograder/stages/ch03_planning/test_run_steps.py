import pytest

from autograder.checking.expect import Mismatch, expect_equal, expect_tools_ran, shown, stage
from autograder.checking.rules import Cause, Rule, Wrote, lacks
from autograder.stages.ch03_planning.shared import expect_ids, expect_results
from autograder.stages.generated import ODD_TEXTS, cases_for
from autograder.stages.plans import plan, read, search, step
from autograder.stages.scenes import weather
from course import Toolbox, call

RETURNED = "The dict that you returned"

IN_ORDER = Rule("Run the steps in the order in which they are written")
NO_TOOL = Rule("Pass over a step that has no tool")
BY_ID = Rule(
    "Return each result under its step's id",
    Cause(
        "This is Python's notation, which `str` gives. `as_text` gives JSON.",
        lambda seen: seen.got == "['Oslo', 'Lima']",
    ),
)
FILLED = Rule("In an argument that is text, replace each `#n`")
FAILS = Rule("A step fails if its tool raises ... Its result starts with `Error`")
GOES_ON = Rule("A step fails if its tool raises ... The other steps go on")
BLOCKED = Rule("A step with a tool does not run if ... It fails too")
NOTHING_KEPT = Rule("Leave the caller's plan as it was, and keep nothing between runs")
IS_A_DEPENDENCY = Rule(
    "A step with a tool does not run if ... It fails too ... A `#n` counts as a dependency",
    Cause(
        '`findall` gives texts, and ids are numbers: `"1"` is not `1`. Convert each with `int`.',
        Wrote(r"(set|update|extend)\(REFERENCE\.findall\(|[+|]= REFERENCE\.findall\("),
        lacks(r"map\(int|\b(int|str)\((?!\w+(\[1\]|\.group\(1\)))"),
        lambda seen: len(seen.got) > len(seen.wanted),
    ),
)
STAYS = Rule("A `#n` with no result stays as it is")
AS_IT_IS = Rule("A result goes in as it is")


class OutOfStock(Exception):
    pass


@pytest.fixture
def tools(tools, token):
    def echo(text: str) -> str:
        """Say it again."""
        return text

    def route(start: str, end: str, nights: int = 1) -> str:
        """Plan a journey."""
        return "By train."

    def order(item: str) -> str:
        """Order something."""
        raise OutOfStock(f"no {item} left.\nAsk at desk {token(item)}") if item else OutOfStock()

    return tools | [echo, route, order]


def echo(text):
    return call("echo", text=text)


def route(start, end):
    return call("route", start=start, end=end)


def expect_failed(results, number, *words):
    result = results.get(number)
    found = f"Step {number}'s result is {shown(result)}."
    if not (isinstance(result, str) and result.startswith("Error")):
        found = found if number in results else f"Step {number} has no result."
        raise Mismatch(f"{found}\nIts result should start with Error.", got=result)
    for word in words:
        if word not in result:
            raise Mismatch(f"{found}\nIt should hold {word!r}.", got=result, wanted=word)


def generated_failures(run_steps, tools, trace, *, references):
    """Plans with odd ids, in which some tools fail and each step needs up to three earlier ones."""
    for rng, size in cases_for(run_steps, trace, 24):
        steps, ran, failed, sound = [], [], [], {}
        for number in rng.sample([0, 1, 2, 3, 7, 10, 12, 21, 123], size + 1):
            needs = rng.sample([one.id for one in steps], min(len(steps), rng.randint(0, 3)))
            named = [n for n in needs if references and rng.random() < 0.7]
            listed = [n for n in needs if n not in named]
            made = echo(f"{number}:" + "".join(f" #{n}" for n in named))
            if not needs and rng.random() < 0.5:
                made = call("order", item=f"part {number}")
            steps.append(step(number, made, *listed))
            if set(needs) & set(failed):
                failed.append(number)
            elif made.name == "order":
                failed.append(number)
                ran.append(made)
            else:
                sound[number] = f"{number}:" + "".join(f" {sound[n]}" for n in named)
                ran.append(echo(sound[number]))
        run_steps.setting = "The tool order always raises, and echo returns its text."
        results = run_steps(plan(*steps), tools)
        # The first step that differs decides which sentence was broken.
        done = [(run.name, run.arguments) for run in trace.tool_runs]
        begun = [str(next(iter(arguments.values()), "")).split(":")[0] for _, arguments in done]
        if any(str(number) in begun for number in failed):
            expect_tools_ran(trace, ran)
        with GOES_ON if len(done) != len(ran) else FILLED:
            expect_tools_ran(trace, ran)
        for number in failed:
            expect_failed(results, number)
        with BY_ID:
            expect_results(RETURNED, results, {n: results[n] for n in failed} | sound)


@stage(1, IN_ORDER)
def test_steps_run_in_written_order(run_steps, tools, trace, token):
    """The ids are 7, 0, 12 and 3. The last step makes the same call as the first."""
    calls = {7: read("a.txt"), 0: read("c.txt"), 12: read("b.txt"), 3: read("a.txt")}
    steps = [step(number, made, description="Read") for number, made in calls.items()]
    results = run_steps(plan(*steps), tools)
    expect_tools_ran(trace, list(calls.values()))
    with BY_ID:
        wanted = {number: token(made.arguments["path"]) for number, made in calls.items()}
        expect_results(RETURNED, results, wanted)


@stage(1, NO_TOOL)
def test_a_step_without_a_tool_is_passed_over(run_steps, tools, trace):
    """Steps 1, 3 and 5 have no tool, and step 4 depends on step 3."""
    steps = step(1), step(2, weather("Oslo")), step(3), step(4, weather("Lima"), 3), step(5)
    results = run_steps(plan(*steps), tools)
    expect_tools_ran(trace, [weather("Oslo"), weather("Lima")])
    expect_ids(RETURNED, results, [2, 4])


@stage(1, NO_TOOL)
def test_a_plan_without_tools_has_no_results(run_steps, tools):
    """The plan's only step has no tool."""
    expect_ids(RETURNED, run_steps(plan(step(1)), tools), [])


@stage(1, FILLED)
def test_earlier_results_reach_later_steps(run_steps, tools, trace, token):
    """Step 2 takes step 5's result. Step 3 uses both, in two arguments, and one of them twice."""
    last = step(3, route("#2 or #5, or #2?", " Near #5 "), 5, 2)
    run_steps(plan(step(5, read("a.txt")), step(2, read("#5"), 5), last), tools)
    first, second = token("a.txt"), token(token("a.txt"))
    filled = route(f"{second} or {first}, or {second}?", f" Near {first} ")
    expect_tools_ran(trace, [read("a.txt"), read(first), filled])


@stage(1, FILLED)
def test_an_empty_result_is_a_result(run_steps, tools, trace):
    """Step 0's result is the empty text, and step 1 uses it."""
    results = run_steps(plan(step(0, echo("")), step(1, echo("(#0)"), 0)), tools)
    expect_tools_ran(trace, [echo(""), echo("()")])
    with BY_ID:
        expect_results(RETURNED, results, {0: "", 1: "()"})


@stage(1, BY_ID)
def test_results_are_text(run_steps, tools, trace):
    """The calculator returns a number, which the next step uses."""
    first, second = (call("calculate", expression=text) for text in ("6 * 7", "#1 + 8"))
    results = run_steps(plan(step(1, first), step(2, second)), tools)
    expect_equal("Step 1's result", results.get(1), "42")
    with FILLED:
        expect_tools_ran(trace, [first, call("calculate", expression="42 + 8")])
    expect_results(RETURNED, results, {1: "42", 2: "50"})


@stage(1, BY_ID)
def test_a_list_becomes_json(run_steps):
    """A tool without arguments returns a list, then None, 0, False, [] and a dict."""
    values = iter([["Oslo", "Lima"], None, 0, False, [], {"city": "苏州"}])
    texts = dict(enumerate(['["Oslo", "Lima"]', "null", "0", "false", "[]", '{"city": "苏州"}'], 1))

    def take_next() -> object:
        """Take the next value."""
        return next(values)

    steps = [step(number, call("take_next")) for number in texts]
    results = run_steps(plan(*steps), Toolbox([take_next]))
    expect_ids(RETURNED, results, texts)
    for number, text in texts.items():
        expect_equal(f"Step {number}'s result", results[number], text)


@stage(2, FAILS)
@pytest.mark.parametrize(
    ("fault", "bad", "word"),
    [
        ("tool raises", weather("Atlantis"), "Atlantis"),
        ("tool does not exist", call("get_forecast", city="Oslo"), ""),
        ("arguments are wrong", call("get_weather", place="Oslo"), ""),
        ("tool raises an exception of its own, in two lines", call("order", item="tea"), "tea"),
        ("tool raises an exception with no message", call("order", item=""), ""),
    ],
    ids=["raises", "unknown", "arguments", "own exception", "no message"],
)
def test_a_failure_is_a_result(run_steps, tools, token, fault, bad, word):
    """Step 2's {fault}. Step 3 does not need it, and step 4 does."""
    steps = step(1, read("a")), step(2, bad), step(3, read("b"), 1), step(4, read("c"), 2)
    results = run_steps(plan(*steps), tools)
    expect_failed(results, 2, *[token(word)] * bool(word))
    with GOES_ON:
        for number, path in [(1, "a"), (3, "b")]:
            expect_equal(f"Step {number}'s result", results.get(number), token(path))
    with BLOCKED:
        expect_failed(results, 4)


@stage(2, FAILS)
def test_a_key_error_in_a_tool_keeps_its_message(run_steps, token):
    """Two steps use a tool that exists, and it raises a different KeyError for each."""

    def find_room(guest: str) -> str:
        """Find a guest's room."""
        raise KeyError(token(guest))

    steps = [step(n, call("find_room", guest=guest)) for n, guest in [(1, "Ann"), (2, "Bo")]]
    results = run_steps(plan(*steps), Toolbox([find_room]))
    expect_failed(results, 1, token("Ann"))
    expect_failed(results, 2, token("Bo"))


@stage(2, BLOCKED)
def test_a_failure_stops_the_steps_that_depend_on_it(run_steps, tools, trace, token):
    """Step 1 fails. Step 2 depends on it and step 3 on step 2, but step 4 stands alone."""
    later = step(2, weather("Oslo"), 1), step(3, weather("Lima"), 2), step(4, read("a.txt"))
    results = run_steps(plan(step(1, read("missing.txt")), *later), tools)
    expect_failed(results, 2)
    expect_failed(results, 3)
    with GOES_ON:
        expect_equal("Step 4's result", results.get(4), token("a.txt"))
    expect_tools_ran(trace, [read("missing.txt"), read("a.txt")])


@stage(2, BLOCKED)
def test_every_failure_is_remembered(run_steps, tools, trace):
    """Steps 5 and 0 fail. Steps 3, 4 and 6 each depend on one of them, and step 7 on neither."""
    calls = read("missing.txt"), weather("Atlantis"), read("a"), read("b")
    steps = [step(number, made) for number, made in zip((5, 0, 1, 2), calls, strict=True)]
    blocked = step(3, read("c"), 1, 5, 2), step(4, read("d"), 0), step(6, read("e"), 5)
    results = run_steps(plan(*steps, *blocked, step(7, read("f"), 1, 2)), tools)
    for one in blocked:
        expect_failed(results, one.id)
    with Rule("A step with a tool does not run if ... The other steps go on"):
        expect_tools_ran(trace, [*calls, read("f")])


@stage(2, NOTHING_KEPT)
def test_the_plan_is_left_as_it_was(run_steps, tools):
    """Two steps use #4, one fails and one has no tool. Then the caller looks at the plan again."""
    steps = step(4, read("a")), step(2, search("#4"), 4), step(9, search("#4")), step(1)
    given = plan(*steps, step(5, read("missing.txt"), 9, 2), step(6, read("b"), 5))
    before = given.model_copy(deep=True)
    run_steps(given, tools)
    expect_equal("After the run, the plan", given, before)


@stage(2, NOTHING_KEPT)
def test_steps_start_from_nothing(run_steps, tools, trace, token):
    """A plan whose step 1 fails is run, and then a sound one that reads a.txt again."""
    first = run_steps(plan(step(1, read("missing.txt")), step(5, read("a.txt"))), tools)
    before = dict(first)
    results = run_steps(plan(step(1, read("a.txt")), step(2, read("b.txt"), 1)), tools)
    expect_results("The second run's dict", results, {1: token("a.txt"), 2: token("b.txt")})
    expect_tools_ran(trace, [read("missing.txt"), read("a.txt"), read("a.txt"), read("b.txt")])
    expect_results("After the second run, the first run's dict", first, before)


@stage(2, BLOCKED)
def test_a_failure_stops_just_what_depends_on_it(run_steps, tools, trace):
    """In a generated plan, some steps fail, and a step may depend on several."""
    generated_failures(run_steps, tools, trace, references=False)


@stage(3, IS_A_DEPENDENCY)
@pytest.mark.parametrize(
    ("start", "end"), [("#1", "2 Main Street"), ("#2", "#2 or #1")], ids=["first", "last"]
)
def test_a_reference_is_a_dependency(run_steps, tools, trace, start, end):
    """Step 1 fails. Step 3 uses #1, but does not list it in depends_on."""
    journey = call("route", start=start, nights=2, end=end)
    steps = step(1, read("missing.txt")), step(2, read("a")), step(3, journey)
    results = run_steps(plan(*steps), tools)
    expect_tools_ran(trace, [read("missing.txt"), read("a")])
    expect_failed(results, 3)


@stage(
    3,
    Rule(
        "`#12` is not `#1` and a 2",
        Cause(
            '`replace("#1", ...)` also hits the start of `#12`. Give `REFERENCE.sub` a function.',
            Wrote(r"\.replace\("),
            lambda seen: f"{seen.token('a')}2" in seen.got[-1][1]["query"],
        ),
    ),
)
def test_a_reference_is_a_whole_number(run_steps, tools, trace, token):
    """An argument holds both #1 and #12."""
    run_steps(plan(step(1, read("a")), step(12, read("b")), step(13, search("#1 #12 #1"))), tools)
    filled = search(f"{token('a')} {token('b')} {token('a')}")
    expect_tools_ran(trace, [read("a"), read("b"), filled])


@stage(3, Rule("A `#n` counts as a dependency ... `#12` is not `#1` and a 2"))
def test_a_dependency_is_a_whole_number(run_steps, tools, trace, token):
    """Step 1 fails, and step 13 uses only #12."""
    steps = step(1, read("missing.txt")), step(12, read("b")), step(13, search("#12"))
    run_steps(plan(*steps), tools)
    expect_tools_ran(trace, [read("missing.txt"), read("b"), search(token("b"))])


@stage(3, STAYS)
@pytest.mark.parametrize(
    ("which", "text"),
    [
        ("No step has the id 1 or 66", "issue #1 or #66"),
        ("Step 2 has no tool", "see #2"),
        ("Step 8 comes later", "see #8"),
    ],
    ids=["no such step", "no tool", "later"],
)
def test_a_reference_without_a_result_stays(run_steps, tools, trace, token, which, text):
    """{which}, and step 7's argument holds "{text}"."""
    steps = step(6, read("a")), step(2), step(7, search(f"{text} in #6")), step(8, read("b"))
    run_steps(plan(*steps), tools)
    expect_tools_ran(trace, [read("a"), search(f"{text} in {token('a')}"), read("b")])


@stage(3, AS_IT_IS)
def test_a_result_is_put_in_as_it_is(run_steps, tools, trace):
    """Step 1's result holds spaces, quotes, a backslash, a #2 and a #3. Step 3 fails."""
    note = ' "Seat #2" or #3,\nin C:\\1\\new {0} '

    def read_note() -> str:
        """Read the note."""
        return note

    calls = call("read_note"), echo("b"), read("missing.txt")
    steps = [step(number, made) for number, made in enumerate([*calls, search("#1#2")], 1)]
    results = run_steps(plan(*steps), tools | [read_note])
    expect_tools_ran(trace, [*calls, search(f"{note}b")])
    with BY_ID:
        expect_equal("Step 1's result", results.get(1), note)


@stage(3, AS_IT_IS)
def test_any_text_can_be_a_result(run_steps, tools, trace):
    """Step 1 returns its text, and step 2 uses that."""
    for text in [*(one for one in ODD_TEXTS if "Error" not in one), "[1, 2]", "And so on. " * 300]:
        trace.events.clear()
        run_steps(plan(step(1, echo(text)), step(2, search("#1"), 1)), tools)
        expect_tools_ran(trace, [echo(text), search(text)])


@stage(
    3,
    Rule(
        "A result that merely mentions an error",
        Cause(
            "Your code tells a failure by the word Error in a result, which a sound result can "
            "hold too. Keep the ids of the failed steps in a set.",
            Wrote(r"(?i)'error:? ?' in "),
            lambda seen: len(seen.got) < len(seen.wanted),
        ),
    ),
)
def test_a_result_may_mention_an_error(run_steps, tools, trace):
    """Step 1 works, and its result holds the word Error. Step 2 uses it."""
    text = "No Error: all is well"
    run_steps(plan(step(1, echo(text)), step(2, search("#1"), 1)), tools)
    expect_tools_ran(trace, [echo(text), search(text)])


@stage(3, Rule("Arguments that are not text pass unchanged"))
def test_other_arguments_pass_unchanged(run_steps, tools, trace):
    """Step 2's arguments are numbers, a truth value, None, a dict, and a list that holds "#1"."""

    def book(nights: int, pets: int, meals: bool, code: str | None, beds: dict, rooms: list) -> str:
        """Book rooms."""
        return "Booked."

    booking = call("book", nights=2, pets=0, meals=False, code=None, beds={}, rooms=["#1", 2])
    run_steps(plan(step(1, read("a")), step(2, booking)), tools | [book])
    expect_tools_ran(trace, [read("a"), booking])


@stage(3, IS_A_DEPENDENCY)
def test_both_kinds_of_dependency_count(run_steps, tools, trace):
    """In a generated plan, some steps fail, and a step may need others by depends_on and by #n."""
    generated_failures(run_steps, tools, trace, references=True)
