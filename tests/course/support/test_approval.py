import io

import pytest

from course import ask_person

MAIL = {"to": "ana@home.example", "text": "Hi"}


@pytest.fixture
def keyboard(monkeypatch):
    """Puts text on standard input, which is a terminal unless told otherwise."""
    monkeypatch.delenv("NBGRADER_EXECUTION", raising=False)

    def type_in(text, terminal=True):
        stream = io.StringIO(text)
        stream.isatty = lambda: terminal
        monkeypatch.setattr("sys.stdin", stream)

    return type_in


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("y\n", True),
        (" YES \n", True),
        ("n\n", False),
        ("\n", False),
        ("yes?\n", False),
        ("", False),
    ],
)
def test_only_a_plain_yes_is_a_yes(keyboard, typed, answer):
    keyboard(typed)
    assert ask_person("send_mail", MAIL) is answer


def test_a_pipe_is_nobody(keyboard, capsys):
    keyboard("y\n", terminal=False)
    assert ask_person("send_mail", MAIL) is False
    assert "Nobody is here to ask" in capsys.readouterr().out


def test_nobody_is_asked_under_nbgrader(keyboard, monkeypatch):
    keyboard("y\n")
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    assert ask_person("send_mail", MAIL) is False


def test_the_call_is_shown_in_full_and_cannot_redraw_the_question(keyboard, capsys):
    keyboard("n\n")
    ask_person("send\rmail", {"to\nx": "\x1b[2J\u202e苏州", "text": "word " * 1000})
    assert capsys.readouterr().out.split("\n") == [
        r"The model wants to run 'send\rmail'",
        r"    'to\nx' = '\x1b[2J\u202e苏州'",
        f"    text = '{'word ' * 1000}'",
        "Allow it? [y/N] ",
    ]
