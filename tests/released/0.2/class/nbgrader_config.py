"""nbgrader's settings for this class. Run nbgrader in this folder."""

from pathlib import Path

from autograder.classroom.stock import configure

c = get_config()  # noqa: F821
# The class's seed and hidden checks, and the repairs to damaged notebooks.
configure(c, Path(__file__).resolve().parent)

c.CourseDirectory.course_id = 'class'

# "zero" gives late work no points. For a penalty by the day, see class.toml.
c.LateSubmissionPlugin.penalty_method = "none"
