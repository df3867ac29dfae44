"""Checks a learner's answers: in a cell, on the command line and under nbgrader."""

import sys
from pathlib import Path

import lazy_loader

# A chapter imports this first, since such a file would break the lines after it without a word.
if "ipykernel" in sys.modules:
    from .learner.shadows import shadows

    sys.stdout.writelines(f"{warning}\n" for warning in shadows(Path.cwd()))

# The names are in `__init__.pyi`. Most of them need openai, which takes a second to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
