"""What the checks of chapter 06 have in common."""

from collections import defaultdict

from autograder.checking.difference import difference, same, short
from autograder.checking.expect import Mismatch, expect_equal
from autograder.checking.rules import Cause, Wrote, lacks
from autograder.stages.plans import read, step
from course import call

# Ids of one, two and three digits, some of which begin with others.
IDS = (0, 1, 2, 3, 5, 8, 9, 10, 11, 12, 20, 21, 100, 101)

ONLY_DEPENDS_ON = Cause(
    "Your code reads `depends_on`, and never calls `needs`, which finds each `#n` too.",
    Wrote(r"\.depends_on"),
    lacks(r"\bneeds\(|REFERENCE|#"),
)
BY_THE_TEXT = Cause(
    "Your code looks for `Error` in a result's text, and a sound result can have that word too. "
    "Go by the state that `try_step` returns.",
    Wrote(r"(?i)startswith\(\(?'error|'error:? ?' (not )?in "),
)


def layered(rng, size):
    """Pairs of an id and the ids that it needs, each after its needs, and each id's wave."""
    pairs, depths = [], {}
    for number in rng.sample(IDS, size + 2):
        needed = rng.sample(list(depths), min(len(depths), rng.choice([0, 0, 1, 1, 2, 3])))
        depths[number] = max((depths[one] + 1 for one in needed), default=0)
        pairs.append((number, needed))
    return pairs, depths


def untidy(rng, number, needed, make_call=read):
    """A step that names each need in `depends_on`, as a `#n` or both, and some of them twice."""
    named = [one for one in needed if rng.random() < 0.5]
    listed = [one for one in needed if one not in named or rng.random() < 0.3]
    text = " ".join(f"#{one}" for one in named) or rng.choice(["a", "b", "route #66"])
    return step(number, make_call(text), *listed, *listed[: rng.randrange(2)])


def station(token, meeting=None, failures=0):
    """A tool that attends a meeting, or that fails the first few times that it is asked."""
    asked = defaultdict(int)

    def ask_station(city: str) -> str:
        """Ask a city's weather station."""
        asked[city] += 1
        if asked[city] <= failures:
            raise TimeoutError(f"no reply, code {token(f'try {asked[city]}')}")
        if meeting:
            meeting.attend()
        return token(city)

    return ask_station


def ask(city):
    return call("ask_station", city=city)


def echo(text: str) -> str:
    """Give a text back as it is."""
    return text


def echo_back(text: str) -> str:
    """Another tool that takes the same argument."""
    return text


def travel(start: str, end: str) -> str:
    """Find a train."""
    return ""


def load() -> str:
    """Load a long page."""
    return " A line.\n" * 600


def chart() -> str:
    """Read the charts."""
    return "the #1 hit"


def echoing(text):
    return call("echo", text=text)


def expect_error(results, number, word):
    result = results.get(number)
    if not (isinstance(result, str) and result.startswith("Error") and word in result):
        has = f"Step {number}'s result is {short(result)}"
        happened = has if number in results else f"Step {number} has no result"
        raise Mismatch(f"{happened}.\nIt should start with Error and hold {word!r}.", got=result)


def expect_results(results, wanted):
    """These steps have these results. What a skipped step has is left open."""
    for number, text in wanted.items():
        if number not in results:
            happened = f"Step {number} has no result. It should be {short(text)}."
            raise Mismatch(happened, got=results, wanted=text)
        expect_equal(f"Step {number}'s result", results[number], text)


class Heard:
    """An `on_state` that keeps each step's states by its id, from when it leaves `pending`."""

    def __init__(self):
        self.states = defaultdict(list)

    def __call__(self, changed, state):
        if state != "pending":
            self.states[changed.id].append(state)

    def last(self, number):
        return ["pending", *self.states[number]][-1]

    def expect_last(self, wanted):
        for number, state in wanted.items():
            if not same(got := self.last(number), state):
                what = f"The last state that on_state heard for step {number}"
                happened = difference(what, got, state)
                if not any(self.states.values()):
                    happened = f"on_state heard of no change. Step {number} should end as {state}."
                raise Mismatch(happened, got=got, wanted=state)
