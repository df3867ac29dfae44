"""What the chapters and the teacher's page say of each other is so."""

import re

import pytest

from autograder.catalogue import CHECKOUT, all_chapters, chapters

TEXTS = {name: one.text_file.read_text(encoding="utf-8") for name, one in all_chapters().items()}
TEACHING = (CHECKOUT / "docs" / "teaching.md").read_text(encoding="utf-8")
TAUGHT = list(chapters())[1:]


def anchors(name):
    """As JupyterLab names them."""
    headings = re.findall(r"(?m)^#+ (.*)", TEXTS[name])
    return {heading.replace("`", "").replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", TEXTS)
def test_every_link_leads_to_a_notebook_and_a_heading_there(name):
    for target, anchor in re.findall(r"\]\((?:(\w+)\.ipynb)?(?:#([^)]+))?\)", TEXTS[name]):
        assert (target or name) in TEXTS and anchor in {"", *anchors(target or name)}


def test_each_part_of_the_primer_is_linked_from_a_chapter():
    parts = {part.replace(" ", "-") for part in re.findall(r"(?m)^## (.*)", TEXTS["python_primer"])}
    linked = re.findall(r"python_primer\.ipynb#([\w-]+)", "".join(TEXTS[one] for one in TAUGHT))
    assert set(linked) == parts


@pytest.mark.parametrize("name", TAUGHT)
def test_a_chapter_has_its_hours_a_stop_the_glossary_and_notes_for_a_teacher(name):
    [hours] = re.findall(r"\*About (\d to \d) hours.*no class has tested", TEXTS[name])
    assert re.search(rf"\({name}\.ipynb\) \|.*\| {hours} \|\n", TEXTS["00_welcome"])
    assert "A place to stop" in TEXTS[name] and "(glossary.ipynb)" in TEXTS[name]
    notes = TEACHING.partition(f"\n### {name[:2]} ")[2].partition("\n#")[0]
    parts = re.findall(r"(?m)^\*\*(.*?)\.\*\*", notes)
    assert parts == ["Goals", "Usual mistakes", "Demonstrate", "Discuss"]


def test_each_written_answer_has_a_rubric():
    written = re.findall(r'written="(\w+)"', "".join(TEXTS.values()))
    rubrics = (CHECKOUT / "docs" / "rubrics.md").read_text(encoding="utf-8")
    assert written == re.findall(r"(?m)^## `(\w+)`", rubrics)
