"""What to say of code that had to be stopped."""

from autograder.checking.guard import AskedForInput, Run
from autograder.checking.watchdog import OutOfTime

FLOOD = 100_000
SWALLOWED = "Your code was told to stop, caught that signal, and went on."
BARE_EXCEPT = (
    "A bare `except:` (or `except BaseException`) catches everything: the end of the script, the "
    "time limit, even Interrupt. Name the errors that you mean, and keep the model call outside."
)
# For each way in which a child process can be lost, what happened.
FATAL = {
    "hung": "Your code did not finish, could not be interrupted, and had to be killed. Python "
    "cannot be interrupted inside one operation, such as a huge power, a regex that backtracks, or "
    "a wait for something that never comes.",
    "died": "The Python process died while your code was running.",
    "memory": "Your code filled the memory, and was stopped.",
}


def explain_stop(error: BaseException, run: Run) -> tuple[str, str]:
    """What happened, and its cause where stopping the code has shown one."""
    if isinstance(error, SystemExit):
        return "Your code called exit(), which ends the whole program and not just a function.", ""
    if isinstance(error, AskedForInput):
        return "Your code called input(), and nobody is there to type during a check.", ""
    if not isinstance(error, OutOfTime):
        return error.args[0], "".join(error.args[1:])
    flood = f" It printed {run.characters:,} characters on the way." * (run.characters > FLOOD)
    return (
        f"Your code did not finish in time, as in an endless loop or wait, and was stopped.{flood}",
        "",
    )
