"""Cheap verdicts on strings, numbers and literals, and fingerprints that stand in for comparing values."""

import functools
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import jsonschema_rs

from maskwright.grammar.model import Json

# In this order, so that "and" is min, "or" is max and "not" is subtraction from YES.
NO, MAYBE, YES = range(3)

_TYPE_NAMES = {str: "string", bool: "boolean", type(None): "null", int: "number", float: "number"}
_LONGEST_PATTERN = 1_000
# The engine that matches in linear time, with a size that also bounds the time to compile.
_PATTERNS = jsonschema_rs.RegexOptions(size_limit=100_000, dfa_size_limit=100_000)

EMPTY_OBJECT, EMPTY_ARRAY = hash("{}"), hash("[]")


def fingerprint(value: Json, spend: Callable[[int], None] | None = None) -> int:
    """Equal for equal JSON values. A container's is a sum over its members, so it grows as they arrive."""
    if spend:
        spend(1)
    if isinstance(value, dict):
        return EMPTY_OBJECT + sum(member_mark(key, fingerprint(item, spend)) for key, item in value.items())
    if isinstance(value, list):
        return EMPTY_ARRAY + sum(member_mark(i, fingerprint(item, spend)) for i, item in enumerate(value))
    return hash(repr(int(value) if isinstance(value, float) and value.is_integer() else value))


def member_mark(step: str | int, mark: int) -> int:
    return hash(f"{mark}:{step!r}")


def has_type(node: dict[str, Any], name: str) -> bool:
    named = node.get("type", name)
    return named == name if isinstance(named, str) else name in named


def scalar_verdict(node: dict[str, Any], value: Json) -> int:
    """By its type, length and size."""
    name = _TYPE_NAMES[type(value)]
    if not (has_type(node, name) or (name == "number" and value % 1 == 0 and has_type(node, "integer"))):
        return NO
    if name == "string":
        fits = node.get("minLength", 0) <= len(value) <= node.get("maxLength", len(value))
    else:
        fits = name != "number" or _number_fits(node, value)
    return YES if fits else NO


def _number_fits(node: dict[str, Any], value: float) -> bool:
    return bool(
        node.get("minimum", value) <= value <= node.get("maximum", value)
        and ("exclusiveMinimum" not in node or value > node["exclusiveMinimum"])
        and ("exclusiveMaximum" not in node or value < node["exclusiveMaximum"])
        # As the decimals that were written: in binary, 0.3 is no multiple of 0.1.
        and ("multipleOf" not in node or Fraction(str(value)) % Fraction(str(node["multipleOf"])) == 0)
    )


def matches(keyword: str, rule: str, text: str) -> int:
    """The verdict of one `pattern` or `format`."""
    # The format "regex" would compile the model's text.
    if len(rule) > _LONGEST_PATTERN or (keyword, rule) == ("format", "regex"):
        return MAYBE
    if (validator := _validator(keyword, rule)) is None:
        return MAYBE
    return YES if validator.is_valid(text) else NO


@functools.lru_cache(maxsize=256)
def _validator(keyword: str, rule: str) -> jsonschema_rs.Validator | None:
    try:
        return jsonschema_rs.Draft202012Validator(
            {keyword: rule}, validate_formats=True, pattern_options=_PATTERNS, offline=True
        )
    except jsonschema_rs.ValidationError:
        return None  # Too large, or it looks around or back.
