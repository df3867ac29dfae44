"""What lateness costs: so much a day, or what nbgrader's late submission plugin says."""

import math
from datetime import datetime, timedelta

from nbgrader.preprocessors import AssignLatePenalties
from traitlets.config import Config

from autograder.classroom.store.folder import QUIET
from autograder.errors import UserError

DAY = 24 * 3600
# Seconds, with which to ask a plugin whether it cares how late.
_LATER = (1, 3600, DAY + 3600, 8 * DAY, 366 * DAY)


def seconds_late(moment: datetime | None, due: datetime | None, extension: timedelta) -> float:
    """As nbgrader counts them."""
    return max(0.0, (moment - due - extension).total_seconds()) if moment and due else 0.0


class LatePolicy:
    """A plugin that fails stops the command, since no late grade could be trusted."""

    def __init__(self, config: Config, percent_per_day: float | None) -> None:
        self._percent = percent_per_day
        try:
            self._step = AssignLatePenalties(config=config, log=QUIET)
            self._step.init_plugin()
        except Exception as error:
            raise UserError(f"The late policy cannot be loaded: {error}") from None

    def penalty(self, student: str, points: float, seconds: float) -> float | None:
        """The points that work loses, or None where the policy takes nothing."""
        if seconds <= 0:
            return None
        if self._percent is not None:
            return points * min(100, self._percent * math.ceil(seconds / DAY)) / 100
        try:
            taken = self._step.plugin_inst.late_submission_penalty(student, points, seconds)
            if taken is not None and math.isnan(taken):
                raise ValueError("it returned nan")
        except Exception as error:
            raise UserError(f"The late policy fails on {student}: {error!r}") from None
        return None if taken is None else float(min(max(taken, 0), points))

    def hangs_on_time(self, student: str, points: float, least: float) -> bool:
        """Whether work that is at least so late loses other points if it is later still."""
        times = [least, *(max(0, least) + more for more in _LATER)]
        return len({self.penalty(student, points, seconds) or 0 for seconds in times}) > 1
