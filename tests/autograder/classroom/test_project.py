"""Chapter 14 in a class's sandbox, with a hidden repository of the instructor's own."""

import re

from autograder.catalogue import CHECKOUT
from tests.classes import write
from tests.notebooks import edited, reference, starter

PAGE = (CHECKOUT / "docs" / "project.md").read_text(encoding="utf-8")
VAT = re.search(r"(?s)```toml\n(.*?)```", PAGE)[1]
TOOLS = {name: reference(name) for name in ("view_file", "edit_file", "run_tests")}
# It knows the course's repositories by their reports, and gives up on any other.
KNOWS_ONLY_OURS = edited(
    "my_coder",
    "    tools = coding",
    '    if "tax on" in report:\n        return Result("", "unfinished")\n    tools = coding',
)


def test_the_manuals_repository_is_graded_and_never_shown(course):
    hidden = course.root / "private" / "hidden"
    course("hidden", "my_coder", 2)
    assert "no repository yet" in course("hidden", "my_coder", 2, code=2)
    write(hidden, {"vat.toml": VAT.replace("* 20 / 100", "* 20 / 10")})
    assert "another change breaks it" not in (said := course("hidden", "my_coder", 2, code=2))
    assert "The reference solution fails" in said and "with all its fixes" in said
    write(hidden, {"vat.toml": VAT})
    course("hidden", "my_coder", 2)
    for student, coder in {"a": reference("my_coder"), "b": KNOWS_ONLY_OURS}.items():
        notebook = starter("14_project", **TOOLS, my_coder=coder)
        course.submit(student, notebook, "14_project.ipynb", "14_project")
    course("grade", "14")
    scores = course.scores("14_project")
    assert [scores[one]["hidden_my_coder"] for one in "ab"] == [2, 0]
    assert {scores[one][f"check_{name}"] for one in "ab" for name in [*TOOLS, "my_coder"]} == {3}
    course("report")
    page = (course.root / "feedback/b/14_project/14_project.html").read_text(encoding="utf-8")
    assert "tax on 100" not in page and "vat.toml" not in page
