"""Guesses at numbers and strings that lie on or just past a schema's limits."""

import math
import random
import string
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from maskwright.grammar.jsontext import dumps, loads
from maskwright.grammar.trial import matcher_for

Rules = Sequence[dict[str, Any]]

_BOUNDS = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")
_LONGEST = 20_000
_QUOTE = ord('"')
_PLAIN = frozenset((string.ascii_letters + string.digits).encode())
_PRINTABLE = frozenset(range(0x20, 0x7F)) - {_QUOTE, ord("\\")}
_FORMATS = {
    "date": "2024-01-31",
    "time": "12:00:00Z",
    "date-time": "2024-01-31T12:00:00Z",
    "duration": "P1D",
    "email": "name@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/",
    "uuid": "123e4567-e89b-12d3-a456-426614174000",
}


def numbers(rules: Rules) -> Iterator[int | float]:
    def exact(keywords: Sequence[str]) -> list[Fraction]:
        return [Fraction(str(rule[keyword])) for rule in rules for keyword in keywords if keyword in rule]

    bounds = exact(_BOUNDS)
    listed = [value for rule in rules for value in rule.get("enum", [rule.get("const")])]
    largest = max(
        (Fraction(str(value)) for value in listed if type(value) in (int, float)), default=Fraction(0)
    )
    guesses = [
        (math.floor(anchor / step) + offset) * step
        for step in (Fraction(1), *exact(["multipleOf"]), Fraction(1, 2), Fraction(1, 1000))
        for anchor in (Fraction(0), *bounds, largest)
        for offset in (0, 1, -1, 2)
    ]
    guesses += [*bounds, *((low + high) / 2 for low in bounds for high in bounds), *map(Fraction, range(50))]
    for guess in dict.fromkeys(guesses):
        if guess.denominator == 1:
            yield int(guess)
        elif abs(guess) < 2**52:
            yield float(guess)


def strings(own: Rules, limits: Rules) -> Iterator[str]:
    """Strings that may fit the rules in `own`, some of them outside `limits`."""
    shortest = int(max((rule.get("minLength", 0) for rule in own), default=0))
    edges = [int(rule["maxLength"]) + 1 for rule in limits if "maxLength" in rule]
    lengths = [length for length in dict.fromkeys([shortest, *edges, shortest + 1, 8]) if length <= _LONGEST]

    yield "text"
    yield from (_FORMATS[rule["format"]] for rule in own if rule.get("format") in _FORMATS)
    yield from ("a" * length for length in lengths)
    yield from ("A", "0", "a b", "-", "\u00e9", *_FORMATS.values())
    kept = [{key: rule[key] for key in ("pattern", "minLength", "maxLength") if key in rule} for rule in own]
    if any("pattern" in rule for rule in kept):
        yield from _matching({"type": "string", "allOf": kept}, lengths)


def _matching(schema: dict[str, Any], lengths: list[int]) -> Iterator[str]:
    """Random walks through the grammar of a string, each ending as soon as it may after one of `lengths`."""
    start = matcher_for(dumps({"json": schema}))
    generator = random.Random(0)
    for attempt in range(20):
        for length in lengths:
            matcher, text = start.deep_copy(), bytearray(b'"')
            matcher.consume_token(_QUOTE)
            while not matcher.is_stopped() and len(text) < length + 500:
                allowed = {byte for byte, bias in enumerate(matcher.compute_logit_bias()[:255]) if bias}
                # Letters and digits first, for an example that reads well.
                choices = (allowed & _PLAIN if attempt < 5 else None) or allowed & _PRINTABLE or allowed
                if _QUOTE in allowed and len(text) > length:
                    choices = {_QUOTE}
                if not choices:
                    break
                text.append(generator.choice(sorted(choices)))
                matcher.consume_token(text[-1])
            if matcher.is_accepting() and not matcher.is_error():
                yield loads(bytes(text))
