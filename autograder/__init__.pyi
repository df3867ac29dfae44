# The public names. `__init__.py` reads this file, and loads each when it is first used.

from .diagnosis.grading import grade
from .learner.cell_commands import check, check_hidden, debug, hint, progress, ready

__all__ = ["check", "check_hidden", "debug", "grade", "hint", "progress", "ready"]
