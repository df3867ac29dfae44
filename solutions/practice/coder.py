"""Practice for chapter 14."""

from collections.abc import Callable
from contextlib import suppress

from course import Repository, copy_repo


# %% break_edit_file
def break_edit_file(edit: Callable[[Repository, str, str, str], str]) -> None:
    """Make edits with this function, and assert what a right `edit_file` would do."""
    ### BEGIN SOLUTION
    repo = copy_repo("postage")
    for before, old, new, after in [
        ("a = 1\n", "1", "2", "a = 2\n"),
        ("a = 1 + 1\n", "1", "2", "a = 1 + 1\n"),
        ("a = 1\n", "1", "(", "a = 1\n"),
        ("a = (\nb = [\n", "(", "()", "a = ()\nb = [\n"),
    ]:
        repo.write("code.py", before)
        with suppress(ValueError):
            edit(repo, "code.py", old, new)
        assert repo.read("code.py") == after
    ### END SOLUTION


# %% read_noon
def read_noon() -> tuple[int, str]:
    """The number of the call at which the run went wrong, and the kind of failure."""
    ### BEGIN SOLUTION
    return 1, "format"
    ### END SOLUTION
