"""The drudgery of reading a model's reply, which learners are given.

Every helper takes time in proportion to its input, and raises nothing but `ValueError`.
"""

from .json_values import find_json, is_cut_off
from .labels import plain_labels
from .text import as_text, strip_bullet, strip_think

__all__ = ["as_text", "find_json", "is_cut_off", "plain_labels", "strip_bullet", "strip_think"]
