"""What the checks of chapter 07 have in common."""

import sys
from contextlib import contextmanager

from autograder.checking.difference import short
from autograder.checking.expect import Mismatch, expect, has_message

STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}


def unchecked(subject, given, *arguments):
    """Call the answer, whatever type it returns. `given` is what the report shows as its input."""
    subject.given = given
    return subject.unchecked(*arguments)


def wrongly_raised(error, should, wanted):
    """The answer raised, and `should` says what it ought to do."""
    happened = f"Your code raised {type(error).__name__}: {error}\nIt should {should}."
    return Mismatch(happened, got=error, wanted=wanted)


def wrongly_returned(value, kind):
    """The answer returned, and ought to raise `kind`."""
    happened = f"Your code returned {short(value)}.\nIt should raise {kind.__name__}."
    return Mismatch(happened, got=value, wanted=kind)


def expect_refusal(kind, action, rule, also=()):
    """The action raises `kind`, or one of `also`, with the message that `rule` asks for."""
    try:
        value = action()
    except (kind, *also) as error:
        return message_of(error, rule)
    except (ValueError, OSError) as error:
        raise wrongly_raised(error, f"raise {kind.__name__}", kind) from error
    raise wrongly_returned(value, kind)


def message_of(error, rule):
    """An error's message, which `rule` says that it must have."""
    with rule:
        expect(has_message(error), f"Your {type(error).__name__} has no message.")
    return str(error)


def expect_holds(message, text):
    """An error's message holds this text."""
    if text not in message:
        happened = f"Your message is {short(message)}.\nIt should hold {text!r}."
        raise Mismatch(happened, got=message, wanted=text)


def was_accepted(seen):
    """The answer returned where it should have raised."""
    return seen.returned is seen.got and issubclass(seen.wanted, Exception)


@contextmanager
def builtins_watched(notice):
    """`notice` gets each built-in function or method that has returned inside the block.

    It only looks on, so an answer that asks `function is operator.pow` works as ever.
    """
    if sys.getprofile():
        yield
        return
    sys.setprofile(lambda _, event, function: event == "c_return" and notice(function))
    try:
        yield
    finally:
        sys.setprofile(None)
