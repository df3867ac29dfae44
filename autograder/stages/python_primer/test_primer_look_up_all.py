import pytest

from autograder.checking.expect import Mismatch, expect_equal, expect_raises, stage
from autograder.checking.references import namespace_of
from autograder.checking.rules import Cause, Rule, Wrote, lacks, raised
from autograder.stages.threads import PATIENT, watched_threads

CITIES = ["Oslo", "Lima", "Cairo", "Suzhou"]
CALLED_HERE = Cause(
    "`look_up(...)` with brackets runs the call at once, on your own thread. Give the pool the "
    "function itself: `pool.map(look_up, cities)`.",
    lambda seen: isinstance(seen.error, Mismatch) or raised(TypeError)(seen),
    Wrote(r"\.(map|submit)\(look_up\("),
)
NO_THREADS = Cause(
    "Your code starts no thread, so each call waits for the one before it. Use a pool.",
    lambda seen: seen.got == 1,
    lacks(r"(?i)thread|pool|executor"),
)
RESULTS = Rule("once for each city", CALLED_HERE)


@pytest.fixture
def threads():
    with watched_threads() as opened:
        yield opened


def run(answer, threads, look_up, cities):
    return threads.run(lambda: answer(look_up, list(cities)), namespace_of(answer.answer))


@stage(1, RESULTS)
@pytest.mark.parametrize("cities", [CITIES[:3], CITIES[:1]], ids=["three", "one"])
def test_each_city_gets_its_result(primer_look_up_all, threads, token, cities):
    """The cities are {cities}."""
    reports, asked = {city: token(city) for city in cities}, []

    def look_up(city):
        if not isinstance(city, str):
            raise TypeError(f"look_up takes one city, and was given {city!r}")
        asked.append(city)
        return reports[city]

    expect_equal("Your dict", run(primer_look_up_all, threads, look_up, cities), reports)
    expect_equal("The sorted list of cities looked up", sorted(asked), sorted(cities))


@stage(1, Rule("Make all the calls at the same time", CALLED_HERE, NO_THREADS))
def test_the_calls_overlap(primer_look_up_all, threads, token):
    """There are four cities, and each call waits for the other three to start."""
    meeting, reports = threads.meeting(len(CITIES), PATIENT), {city: token(city) for city in CITIES}

    def look_up(city):
        meeting.attend()
        return reports[city]

    results = run(primer_look_up_all, threads, look_up, CITIES)
    if meeting.present < meeting.size:
        happened = f"Your code started {meeting.present} of the 4 calls, and then waited."
        raise Mismatch(happened, got=meeting.present, wanted=meeting.size)
    with RESULTS:
        expect_equal("Your dict", results, reports)


@stage(1, Rule("If a call raises"))
def test_an_error_of_a_worker_is_raised(primer_look_up_all, threads):
    """For Lima, `look_up` raises `ConnectionError`."""

    def look_up(city):
        if city == "Lima":
            raise ConnectionError("the station in Lima is down")
        return "4 C"

    expect_raises(ConnectionError, lambda: run(primer_look_up_all, threads, look_up, CITIES))
