"""JSON that a caller sent, read on the event loop without holding it up."""

import re

from maskwright.errors import TooLarge
from maskwright.grammar import Json, loads

# Parsing costs time by the value, not by the byte: a few megabytes of `[],` would take a second.
MAX_VALUES = 200_000
STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def read_json(data: bytes | str) -> Json:
    if len(data) > MAX_VALUES:
        raw = data.encode() if isinstance(data, str) else data
        structure, strings = STRING.subn(b"", raw, MAX_VALUES)
        if strings == MAX_VALUES or sum(map(structure.count, b",[{")) > MAX_VALUES:
            raise TooLarge(f"The JSON holds more than the limit of {MAX_VALUES} values.")
    return loads(data)
