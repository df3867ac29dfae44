"""Token counts, for where no server gives one."""

import json

CHARACTERS_PER_TOKEN = 4


def estimate_tokens(value: object) -> int:
    """A rough count."""
    return -(-len(json.dumps(value, ensure_ascii=False)) // CHARACTERS_PER_TOKEN)
