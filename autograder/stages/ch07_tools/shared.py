"""What the checks of chapter 07 have in common."""

from autograder.checking.expect import (
    Mismatch,
    expect,
    has_message,
    shown,
)


def expect_refusal(kind, action, other_kind=""):
    """The action raises `kind`, with a message, which is returned."""
    try:
        value = action()
    except kind as error:
        expect(
            has_message(error),
            f"Your {kind.__name__} has no message.",
            "Whoever made the call has only your message to go on. Say what is wrong.",
        )
        return str(error)
    except (ValueError, OSError) as error:
        raise Mismatch(
            f"Your code raised {type(error).__name__}: {error}\nIt should raise {kind.__name__}.",
            other_kind or "It is right to raise here. Look up the kind of error in the statement.",
        ) from None
    raise Mismatch(f"Your code returned {shown(value)}.\nIt should raise {kind.__name__}.")


def unchecked(subject, given, *arguments):
    """Call the answer, whatever type it returns. `given` is what the report shows as its input."""
    subject.given = given
    return subject.answer(*arguments)


STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
