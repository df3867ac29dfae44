"""Which global names a piece of compiled code reads."""

import dis
from collections.abc import Iterator
from types import CodeType


def globals_in(code: CodeType) -> Iterator[str]:
    """In order, with those of the functions and classes inside it."""
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from globals_in(constant)
