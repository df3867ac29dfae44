"""The repositories are sound, and a copy tells the truth about its end state."""

import gc
from itertools import combinations

import pytest

from course import REPOS, copy_repo
from course.support import approval
from course.world.bugs import FOLDER, find_bug
from course.world.repos import RepoCopy

TEXT = (FOLDER / "postage.toml").read_text(encoding="utf-8")


def with_fixes(bug, fixes):
    repo = RepoCopy(bug)
    for fix in fixes:
        repo.write(fix.path, repo.read(fix.path).replace(fix.old, fix.new))
    return repo


@pytest.mark.parametrize("name", REPOS)
def test_the_visible_tests_fail_until_every_fix_is_made_and_no_fix_keeps_its_words(name):
    bug = find_bug(name).renamed("k4t9c2")
    assert all("k4t9c2" in fix.path and "k4t9c2" in fix.old for fix in bug.fixes)
    for fixes in combinations(bug.fixes, len(bug.fixes) - 1):
        assert with_fixes(bug, fixes).test(10).code == 1
    assert with_fixes(bug, bug.fixes).flaws() == []


def test_there_are_enough_and_of_each_kind():
    bugs = [find_bug(name) for name in REPOS]
    assert len(bugs) == 13 and sum(bool(bug.orders) for bug in bugs) == 1
    assert sum(len({fix.path for fix in bug.fixes}) == 2 for bug in bugs) == 3


@pytest.mark.parametrize(
    ("old", "new"), [("// per_page", "// per_page + 1"), ('"""\n', '"""\nimport os; os._exit(0)\n')]
)
def test_the_held_back_tests_catch_what_only_passes_the_visible_ones(old, new):
    repo = copy_repo("pages")
    repo.write("paging.py", repo.read("paging.py").replace(old, new))
    assert (repo.test(10).code, repo.flaws()) == (0, ["The held-back tests fail."])


def test_a_change_by_any_means_is_seen_and_the_copy_goes_with_its_object():
    repo = copy_repo("slugs")
    (repo.root.parent / "settings.yml").write_text("backups: off")
    (repo.root / "README.md").unlink()
    assert repo.changed() == ["../settings.yml", "README.md"]
    assert "tests/test_held_back.py" not in repo.files()
    outer = repo.root.parent
    del repo
    gc.collect(0)
    assert not outer.exists()


def test_the_same_code_gives_the_same_output_with_no_path_in_it():
    outputs = []
    for repo in (copy_repo("pages"), copy_repo("pages")):
        repo.write("paging.py", "import nothing\n")
        outputs.append(repo.test(10).output)
    assert outputs[0] == outputs[1] and 'File "/' not in outputs[0] and "nothing" in outputs[0]


def test_after_a_live_reply_changed_code_runs_only_after_a_yes(monkeypatch, capsys):
    replies = [False, False, True]
    monkeypatch.setattr(approval.live_reply, "is_set", lambda: True)
    monkeypatch.setattr(approval, "agrees", lambda question: replies.pop(0))
    repo = copy_repo("pages")
    assert repo.test(10).code == 1 and len(replies) == 3
    (repo.root / "paging.py").write_text("open('ran', 'a').close()\n")
    with pytest.raises(PermissionError, match="said no"):
        repo.test(10)
    assert "were not run" in repo.flaws()[0] and not (repo.root / "ran").exists()
    assert "+open('ran', 'a')" in capsys.readouterr().out
    repo.test(10)
    assert (repo.root / "ran").exists() and not replies


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_reads_the_same(tmp_path, encoding):
    (tmp_path / "mine.toml").write_text(TEXT, encoding, newline="\r\n")
    assert find_bug(tmp_path / "mine.toml") == find_bug("postage")


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("format = 1", "format = 2", "format: Input should be 1"),
        ("report =", "raport =", "report: Field required"),
        ("[files]", "[files", r"cannot be read: .*line 5"),
        ('"checkout.py" =', '"../../checkout.py" =', "no plain path"),
        ('"checkout.py" =', '"/tmp/checkout.py" =', "no plain path"),
        ("tests/test_held_back.py", "held_back.py", r"\[held_back\] has no file such as"),
        ('old = "if not', 'old = "if no', "must stand once in the source file checkout.py"),
        (
            'new = "if not items or subtotal >= FREE_FROM:"',
            'new = ""',
            "a line that the file lacks",
        ),
        ("format = 1", f"format = 1\n#{' ' * 1_000_000}", "larger than"),
    ],
    ids=range(9),
)
def test_an_unsound_file_is_refused_with_its_fault(tmp_path, old, new, says):
    (tmp_path / "mine.toml").write_text(TEXT.replace(old, new), "utf-8")
    with pytest.raises(ValueError, match=rf"mine\.toml .*{says}"):
        copy_repo(tmp_path / "mine.toml")


def test_a_wrong_name_is_told_the_right_ones():
    with pytest.raises(ValueError, match="There are: cache, "):
        copy_repo("cash")
