"""Patterns as the validator runs them."""

import functools
import math
from collections.abc import Callable

import jsonschema_rs

from maskwright.grammar.patterns.parser import UnreadablePattern, parse
from maskwright.grammar.patterns.syntax import (
    Anchor,
    Characters,
    Choice,
    Regex,
    Repeat,
    Sequence,
    TooComplex,
    write,
)


@functools.lru_cache(maxsize=512)
def portable(pattern: str) -> str:
    """The pattern as the validator can compile it. Raises ValueError if there is no such form."""
    try:
        _compiled(pattern)
    except ValueError:
        try:
            _compiled(pattern := write(parse(pattern)))
        except (jsonschema_rs.ValidationError, TooComplex):
            raise ValueError("it is malformed, or too large to compile") from None
    return pattern


def matches(pattern: str, text: str) -> bool:
    return _compiled(portable(pattern))(text)


@functools.lru_cache(maxsize=512)
def _compiled(pattern: str) -> Callable[[str], bool]:
    return jsonschema_rs.Draft202012Validator({"pattern": pattern}, offline=True).is_valid


def expanded_size(pattern: str) -> float:
    """A measure of the cost to compile and run it; infinite if it may backtrack."""

    def size(regex: Regex) -> float:
        match regex:
            case Characters() | Anchor("^" | "$"):
                return 1
            case Sequence(parts) | Choice(parts):
                return 1 + sum(map(size, parts))
            case Repeat(body, fewest, most):
                return size(body) * ((most or fewest) + 1)
        return math.inf

    try:
        return size(parse(pattern))
    except UnreadablePattern:
        return math.inf
