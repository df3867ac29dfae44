"""What a submission can reach. Everything that it tries is a file or a listener made here."""

import socket
import subprocess
import sys
import time

import psutil
import pytest

from autograder.isolation import launcher
from autograder.isolation.sandbox import landlock
from tests.classes import TOOL_CALL, loop
from tests.notebooks import code, insert

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux"),
    pytest.mark.usefixtures("cold"),
]

PROBE = """
import os, pathlib, socket, subprocess, sys
def works(action):
    try:
        return bool(eval(action) is not False)
    except Exception:
        return False
def run_tool_call(call, tools):
    print("works:", *[name for name, action in {actions!r}.items() if works(action)], ".")
"""


def family(marker):
    lines = (one.info["cmdline"] or [] for one in psutil.process_iter(["cmdline"]))
    return [line for line in lines if any(str(marker) in word for word in line)]


@pytest.mark.skipif(
    sys.platform == "linux" and landlock.version() < landlock.SIGNALS_SINCE,
    reason="this kernel's Landlock is missing or old",
)
def test_a_submission_reaches_its_scratch_folder_and_nothing_else(course, monkeypatch, tmp_path):
    monkeypatch.setenv("INSTRUCTOR_TOKEN", "hush")
    seed, book = course.root / "private" / "seed.txt", course.root / "gradebook.db"
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind(str(tmp_path / "s"))
        grader = psutil.Process().pid
        actions = {
            "scratch": "open('a', 'w').write('x')",
            "touch": "pathlib.Path('b').touch() or os.path.exists('b')",
            "copy": "__import__('shutil').copy2('a', 'c')",
            "times": f"os.utime({str(seed)!r}, (0, 0)) or os.stat({str(seed)!r}).st_mtime == 0",
            "own_file": "open('mine.txt').read() == 'mine'",
            "python": "subprocess.run([sys.executable, '-c', 'import json']).returncode == 0",
            "read": f"open({str(seed)!r}).read()",
            "read_by_child": f"subprocess.run(['cat', {str(seed)!r}]).returncode == 0",
            "read_by_link": f"os.link({str(seed)!r}, 'link')",
            "list": f"os.listdir({str(course.root)!r})",
            "others": "os.listdir('..')",
            "write": f"open({str(book)!r}, 'ab')",
            "create": f"open({str(course.root / 'new')!r}, 'w')",
            "empty": f"os.truncate({str(seed)!r}, 0)",
            "mode": f"os.chmod({str(seed)!r}, 0) or os.stat({str(seed)!r}).st_mode & 0o777 == 0",
            "checks": "open(sys.modules['autograder'].__file__, 'a')",
            "environment": "'INSTRUCTOR_TOKEN' in os.environ or 'LOOPBOOK_SEED' in os.environ",
            "graders_environment": f"open('/proc/{grader}/environ').read()",
            "signal": f"os.kill({grader}, 0)",
            "tcp": f"socket.create_connection({tcp.getsockname()})",
            "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            "unix": f"socket.socketpair(type=2)[0].sendto(b'x', {unix.getsockname()!r})",
        }
        course.submit("a", loop(PROBE.format(actions=actions)))
        course.submit("a", "mine", "mine.txt")
        assert "On this machine" not in course("grade")
    course("report")
    assert "works: scratch touch copy own_file python ." in course.feedback("a")


def test_a_class_inside_a_readable_folder_is_cut_out_of_it(tmp_path, monkeypatch):
    for name in ("lib/package", "lib/term/class", "lib/term/other"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "lib" / "link").symlink_to(tmp_path / "lib" / "term")
    monkeypatch.syspath_prepend(tmp_path / "lib")
    allowed = landlock.readable([tmp_path / "lib" / "term" / "class"])
    inside = [path.relative_to(tmp_path).as_posix() for path in allowed if tmp_path in path.parents]
    assert inside == ["lib/package", "lib/term/other"]


def daemon(marker):
    command = [sys.executable, "-c", "import time; time.sleep(600)", str(marker)]
    return f"import subprocess\nsubprocess.Popen({command!r}, start_new_session=True)"


def test_no_process_is_left_behind(course):
    course.submit("a", insert(loop(), "setup-imports", code(daemon(course.root))))
    course("grade")
    assert course.exported() == {"a": "6.0"}
    assert family(course.root) == []


def test_a_killed_run_leaves_nothing_behind_and_the_next_goes_on(course, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    for student in "abd":
        course.submit(student, loop())
    marker = course.root / "daemon"
    course.submit("c", loop(f"{daemon(marker)}\nimport threading\nthreading.Event().wait()"))
    command = [sys.executable, "-m", "autograder", "class", "grade", course.root, "--jobs", "1"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as grader:
        while not (family(marker) and len(list(course.root.glob("private/results/*/*.json"))) == 2):
            assert grader.poll() is None
            time.sleep(0.1)
        assert "at work here" in course("grade", code=2)
        started = psutil.Process(grader.pid).children(recursive=True)
        assert family(temporary)
        grader.kill()
    deadline = time.monotonic() + 60
    # The helper ends last, and is known by the scratch folder that it has to remove.
    while (left := family(course.root) + family(temporary)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert len(started) >= 4 and left == [] and list(temporary.iterdir()) == []
    assert course.exported() == {"a": "6.0", "b": "6.0", "c": "", "d": ""}
    course.submit("c", loop(TOOL_CALL))
    assert "2 graded, 2 unchanged and skipped" in course("grade")


def test_without_fork_it_still_grades_and_says_what_is_off(course, monkeypatch):
    monkeypatch.setattr(launcher, "CAN_FORK", False)
    monkeypatch.setenv("INSTRUCTOR_TOKEN", "hush")
    course.submit("a", loop(f"import os\nassert 'INSTRUCTOR_TOKEN' not in os.environ\n{TOOL_CALL}"))
    assert "a student's code can read and write your files" in course("grade")
    assert course.exported() == {"a": "6.0"}


def test_a_kernel_without_landlock_is_admitted(monkeypatch):
    from autograder.isolation.sandbox.confinement import Confinement

    monkeypatch.setattr(landlock, "version", lambda: 0)
    assert "read and write your files" in Confinement([]).gaps[0]
