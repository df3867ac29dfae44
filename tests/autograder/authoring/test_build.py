"""From a chapter's source to its notebooks."""

import pytest

from autograder.authoring.assemble import assemble
from autograder.authoring.quiz import expand_quizzes
from autograder.catalogue import Chapter, all_chapters, chapters
from autograder.errors import UserError


def rewrite(monkeypatch, tmp_path, old, new):
    """Have every chapter's text read as if it had been edited."""
    for chapter in all_chapters().values():
        text = chapter.text_file.read_text(encoding="utf-8").replace(old, new)
        (tmp_path / chapter.id).write_text(text, encoding="utf-8")
    monkeypatch.setattr(Chapter, "text_file", property(lambda chapter: tmp_path / chapter.id))


def test_the_built_notebooks_are_current(loopbook):
    assert loopbook("build", "--check").exit_code == 0


def test_an_edit_makes_its_notebooks_stale(loopbook, monkeypatch, tmp_path):
    rewrite(monkeypatch, tmp_path, "# 02 ReAct", "# 02 React")
    result = loopbook("build", "--check")
    assert result.exit_code == 1
    assert "Stale: starter/02_react.ipynb, worked/02_react.ipynb." in result.stderr


def test_an_exercise_that_is_never_placed_stops_the_build(monkeypatch, tmp_path):
    rewrite(monkeypatch, tmp_path, ' exercise="run_agent"', ' demo="mine"')
    with pytest.raises(UserError, match="never places: run_agent"):
        assemble(chapters()["01_loop"], str)


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        (' demo="keep-a-run-1"', "", 'needs a name.*put demo="NAME"'),
        (' demo="keep-a-run-1"', ' demo="Keep it"', "small letters, digits and hyphens"),
        ('<!-- text="01-the-loop-1" -->', "", "begins '# 01 The loop.*put <!-- text="),
        (' demo="keep-a-run-1"', ' demo="be-the-model-1"', "two cells with the id demo-be-the-"),
    ],
)
def test_each_cell_needs_a_name_of_its_own(monkeypatch, tmp_path, old, new, says):
    rewrite(monkeypatch, tmp_path, old, new)
    with pytest.raises(UserError, match=says):
        assemble(chapters()["01_loop"], str)


def test_the_glossary_has_each_chapters_terms_and_each_only_once(monkeypatch, tmp_path):
    [page] = assemble(all_chapters()["glossary"], str).cells
    assert (
        "| step limit | The most" in page.source and "| [10](10_evaluation.ipynb) |" in page.source
    )
    rewrite(monkeypatch, tmp_path, "| stop sequence |", "| Step limit |")
    with pytest.raises(UserError, match="defines 'step limit', as another does"):
        assemble(all_chapters()["glossary"], str)


def test_a_quiz_is_markdown_in_which_html_stays_text():
    page = expand_quizzes("```quiz\nIs `a<b` *so*?\n+ <b>Yes</b> :: **It** is.\n```")
    assert "Is <code>a&lt;b</code> <em>so</em>?" in page
    assert "&lt;b&gt;Yes&lt;/b&gt;" in page and "<strong>It</strong> is." in page


def test_a_quiz_needs_one_right_answer():
    with pytest.raises(ValueError, match=r"needs one \+ option"):
        expand_quizzes("```quiz\nWhy?\n- a :: b\n```")


def test_nbval_notices_a_worked_output_that_has_changed(python, tmp_path):
    text = chapters()["00_welcome"].worked_file.read_text(encoding="utf-8")
    changed = text.replace("ask: 2 of 2 points", "ask: 1 of 2 points")
    (tmp_path / "changed.ipynb").write_text(changed, encoding="utf-8")
    result = python("pytest", "--nbval-lax", "--nbval-current-env", cwd=tmp_path)
    assert "1 failed" in result.stdout
    assert "Cell outputs differ" in result.stdout
