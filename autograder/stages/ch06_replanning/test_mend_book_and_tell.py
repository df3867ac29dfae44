import pytest

from autograder.checking.expect import expect, expect_equal, expect_raises, expect_sent, stage
from autograder.checking.rules import Rule
from course import Toolbox, scripted
from course.support.text import count

ONE_PICNIC = Rule("It books one picnic")
SHOWN = Rule("The model is shown the receipt")
TRIES = Rule("if the note did not go out. It gets up to 1 + `retries` tries")
CASES = {
    "no fault": ("The connection works", 0, 2),
    "one fault": ("The connection is down at the first try", 1, 2),
    "the last try": ("The connection is down for three tries", 3, 3),
    "never": ("The connection stays down", 9, 1),
    "no retries": ("The connection is down at the first try", 1, 0),
}


class Office:
    """The two tools, and what each was asked to do."""

    def __init__(self, token, faults=0, booking_times_out=False):
        self.booked, self.notes = [], []

        def book_picnic(city: str) -> str:
            """Book and pay for a picnic."""
            self.booked.append(city)
            if booking_times_out:
                raise TimeoutError("the bank did not reply")
            return f"Paid, with receipt {token('receipt')}."

        def send_note(text: str) -> str:
            """Send the user a note."""
            self.notes.append(text)
            if len(self.notes) <= faults:
                raise ConnectionError("the connection is down")
            return "Sent."

        self.tools = Toolbox([book_picnic, send_note])

    def expect_one_booking(self, city):
        with ONE_PICNIC:
            times = len(self.booked)
            expect(times == 1, f"book_picnic ran {count(times, 'time')}. It should run 1 time.")
            expect_equal("The city that was booked", self.booked[0], city)


@stage(1, TRIES)
@pytest.mark.parametrize(("scenario", "faults", "retries"), CASES.values(), ids=CASES)
def test_only_the_note_is_tried_again(mend_book_and_tell, trace, token, scenario, faults, retries):
    """{scenario}, and retries is {retries}."""
    office, chat = Office(token, faults), scripted(token("note"), repeat=True)
    went_out = mend_book_and_tell(chat, token("city"), office.tools, retries)
    office.expect_one_booking(token("city"))
    made, tries = len(office.notes), 1 + min(faults, retries)
    happened = f"send_note ran {count(made, 'time')}. It should run {count(tries, 'time')}."
    expect(made == tries, happened)
    with SHOWN:
        expect_sent(trace, 1, "the receipt", token("receipt"))
        expect_equal("The list of texts that send_note got", office.notes, [token("note")] * tries)
    with Rule("The function returns `True` if"):
        expect_equal("What you returned", went_out, faults <= retries)


@stage(1, ONE_PICNIC)
def test_each_run_books_its_own_picnic(mend_book_and_tell, token):
    """The function is called twice for the same city, since the user wants two picnics."""
    for _ in range(2):
        office = Office(token)
        mend_book_and_tell(scripted("Booked.", repeat=True), token("city"), office.tools, 2)
        office.expect_one_booking(token("city"))


@stage(1, Rule("If the booking raises `TimeoutError`"))
def test_a_booking_that_times_out_is_not_tried_again(mend_book_and_tell, token):
    """The booking times out, so nobody knows whether it was paid."""
    office, chat = Office(token, booking_times_out=True), scripted("Booked.", repeat=True)
    expect_raises(TimeoutError, lambda: mend_book_and_tell(chat, "Lima", office.tools, 2))
    office.expect_one_booking("Lima")
    expect_equal("The list of texts that send_note got", office.notes, [])
