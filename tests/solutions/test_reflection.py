"""Chapter 04's `read_score`, and answers that read scores in another way."""

import pytest

from autograder import grade
from solutions.reflection import read_score
from tests.notebooks import answer, edited, reference

UNSCALED = r"""
def read_score(value):
    number = re.match(r"\d+(\.\d+)?", str(value).strip())
    return min(float(number[0]), 10) if number else 0
"""
OWN = """
def own_score(value):
    try:
        return max(0, min(10, float(str(value).removesuffix("/10"))))
    except ValueError:
        return 0
"""
SCORES = {
    0: [0, None, True, "", "high", -3, "0/5", "5/0", "0/0", []],
    3.3: [3.3, "3.3", "3.3/10", "33%"],
    4: ["40/100", " 2 / 5 ", "4 points", "4/ten"],
    7: ["7 out of 10", "3.5 Out Of 5", "70 percent"],
    8: [8, "8", "8/10", "4/5", "4/5, since one is missing"],
    8.5: ["85%", "85 %"],
    10: [85, "12/10", "1/1", "120%", f"{'9' * 400}/{'9' * 400}"],
}


@pytest.mark.parametrize(("score", "values"), SCORES.items(), ids=map(str, SCORES))
def test_a_score_is_scaled_to_ten(score, values):
    assert [read_score(value) for value in values] == [score] * len(values)


@pytest.mark.parametrize(
    "source",
    [
        UNSCALED + reference("parse_verdict"),
        OWN + edited("parse_verdict", "read_score(", "own_score("),
    ],
    ids=["a notebook's earlier cell", "code of its own"],
)
def test_an_answer_that_does_not_scale_keeps_its_points(source):
    report = grade("parse_verdict", answer("parse_verdict", source))
    assert report.points == report.max_points, str(report)
