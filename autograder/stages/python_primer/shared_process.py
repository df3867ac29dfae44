"""A process in memory. Where a real one would leave the learner waiting, it says why."""

import io

from autograder.checking.expect import Mismatch, shown
from autograder.checking.rules import Rule

SENT = Rule("Send `text` to the process")
READ = Rule("Read one line back")
LEFT_OPEN = Rule("Leave the process running")
HANGS = "With a real process, your code would wait here for ever."


class Input(io.TextIOBase):
    """`stdin`, which holds back what is written until it is flushed."""

    def __init__(self):
        self.held, self.sent = "", ""

    def writable(self):
        return True

    def write(self, text):
        if self.closed:
            raise ValueError("I/O operation on closed file.")
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        self.held += text
        return len(text)

    def flush(self):
        self.held, self.sent = "", self.sent + self.held


class Output(io.TextIOBase):
    """`stdout`, with a reply for each whole line that was sent, until the replies run out."""

    def __init__(self, process, replies):
        self._process, self._replies, self._taken = process, replies, 0
        # What `read(size)` has left of a line.
        self._rest = ""

    def readable(self):
        return True

    def readline(self, size=-1):
        stdin, refuse = self._process.stdin, self._process.refuse
        if self.closed:
            raise ValueError("I/O operation on closed file.")
        if self._rest:
            line, self._rest = self._rest, ""
            return line
        if stdin.sent.count("\n") > self._taken:
            if self._taken == len(self._replies):
                return ""
            self._taken += 1
            return self._replies[self._taken - 1] + "\n"
        if stdin.closed:
            refuse(LEFT_OPEN, "Your code closed `stdin`, which ends the program.")
        unread = (stdin.sent + stdin.held).split("\n", self._taken)[-1]
        if not unread:
            waits = "Your code reads a line, but the process has no unanswered line from you."
            refuse(Rule(f"{SENT.words} ... {READ.words}"), f"{waits}\n{HANGS}")
        said = [f"Your code wrote {shown(unread)}, and then waited for an answer."]
        if "\n" not in unread:
            said.append('That text has no newline, "\\n", so the process waits for the rest of it.')
        if stdin.held:
            said.append("What you wrote is held back until you call `process.stdin.flush()`.")
        return refuse(SENT, "\n".join([*said, HANGS]))

    def read(self, size=-1):
        if size is None or size < 0:
            self._read_all("read")
        text = ""
        while len(text) < size and (line := self.readline()):
            text += line
        self._rest += text[size:]
        return text[:size]

    def readlines(self, hint=-1):
        return self._read_all("readlines")

    def _read_all(self, name):
        waits = f"`{name}()` waits for the end of all output. For one line, use `readline()`."
        self._process.refuse(READ, waits)


class Process:
    """Answers each line with the next of `replies`. With none left, it ends instead."""

    returncode = None

    def __init__(self, *replies):
        self.stdin, self.stdout = Input(), Output(self, replies)
        self._refusal = None

    def exchange(self, answer, text):
        """What the answer returns. A refusal counts even if the answer has caught it."""
        try:
            return answer(self, text)
        finally:
            if self._refusal:
                raise self._refusal

    def refuse(self, rule, happened):
        """Fail the check. The first reason stands."""
        if self._refusal:
            raise self._refusal
        self._refusal = Mismatch(happened)
        with rule:
            raise self._refusal

    def poll(self):
        """A real one may still seem to run just after its output has ended."""

    def communicate(self, *arguments, **keywords):
        self.refuse(LEFT_OPEN, "`communicate` closes `stdin`, and waits for the process to end.")

    def wait(self, timeout=None):
        self.refuse(LEFT_OPEN, "Your code waits for the process to end.")

    def kill(self):
        self.refuse(LEFT_OPEN, "Your code ends the process.")

    terminate = kill

    def __enter__(self):
        self.refuse(LEFT_OPEN, "The end of a `with process:` block closes both pipes.")

    def __exit__(self, *error):
        pass

    def __repr__(self):
        return "<a running process>"
