"""A copy of the kit works inside any package, where Loopbook cannot be imported."""

import shutil
import subprocess
import sys

from autograder.catalogue import COURSE

PROGRAM = """
import sys
sys.modules.update(course=None, autograder=None, solutions=None, jsonschema=None)
from mine.kit import *

def double(number: int) -> int:
    return 2 * number

tools = Toolbox([double])
print(tools["double"](number="21"), tools.schemas[0]["function"]["name"], find_json("So: [1]."))
print(Plan(steps=[Step(id=1, description="Go")]).steps[0].description)
"""


def test_a_copy_of_the_kit_needs_nothing_else_of_the_project(tmp_path):
    shutil.copytree(COURSE / "kit", tmp_path / "mine" / "kit")
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, text=True)
    assert printed == "42 double [[1]]\nGo\n"
