"""JSON text, read strictly: whatever two parsers could read differently is an error."""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from maskwright.errors import InvalidRequest
from maskwright.grammar.model import Json

MAX_DEPTH = 256
# Finding the place of a fault takes a slow second reading, which a longer text does not get.
LONGEST_TO_SEARCH = 200_000
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\[\]{}:,]|[^\s\[\]{}:,"]+')
TOO_DEEP = f"arrays and objects are nested more than {MAX_DEPTH} deep"


class InvalidJson(InvalidRequest):
    def __init__(self, message: str, pointer: str = "") -> None:
        super().__init__(message)
        self.pointer = pointer


def loads(data: bytes | str) -> Json:
    try:
        text = data if isinstance(data, str) else data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1  # type: ignore[arg-type]
        raise InvalidJson(f"invalid JSON at line {line}: not Unicode text; save it as UTF-8") from None
    try:
        value = _parse(text)
        if text.count("{") + text.count("[") > MAX_DEPTH and depth_of(value) > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
    except json.JSONDecodeError as error:
        raise InvalidJson(f"invalid JSON at line {error.lineno}, column {error.colno}: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        cause = TOO_DEEP if isinstance(error, RecursionError) else error
        raise _place_fault(text[:LONGEST_TO_SEARCH]) or InvalidJson(f"invalid JSON: {cause}") from None
    return value


def dumps(value: Json) -> str:
    return msgspec.json.encode(value).decode()


def depth_of(value: Json) -> int:
    depth, level = 0, [value] if isinstance(value, dict | list) else []
    while level:
        depth += 1
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    return depth


def escape(key: str) -> str:
    """A key as one step of a JSON Pointer."""
    return key.replace("~", "~0").replace("/", "~1")


def pointer_to(path: Iterable[str | int]) -> str:
    return "".join(f"/{escape(str(step))}" for step in path)


def _object(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("an object has a duplicate key")
    return members


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a finite number")
    return number


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite)


def _parse(text: str) -> Json:
    value = _DECODER.decode(text)
    try:
        msgspec.json.encode(value)
    except UnicodeEncodeError:
        raise ValueError("a string holds a lone surrogate, which is half of a character") from None
    return value


@dataclass
class _Open:
    """An array or object that has begun and not ended."""

    step: str | int
    keys: set[str] = field(default_factory=set)


def _place_fault(text: str) -> InvalidJson | None:
    """The first fault, with its place, in a text whose syntax is sound up to there."""
    stack: list[_Open] = []
    previous = ""
    for match in TOKEN.finditer(text):
        token = match[0]
        try:
            _take(token, previous, stack)
        except json.JSONDecodeError:
            return None
        except ValueError as error:
            pointer = pointer_to(entry.step for entry in stack)
            line = text.count("\n", 0, match.start()) + 1
            place = f"line {line} ({pointer[:200]})" if pointer else f"line {line}"
            return InvalidJson(f"invalid JSON at {place}: {error}", pointer)
        previous = token
    return None


def _take(token: str, previous: str, stack: list[_Open]) -> None:
    if token in ("[", "{"):
        stack.append(_Open(0 if token == "[" else ""))
        if len(stack) > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
    elif token in ("]", "}"):
        del stack[-1:]
    elif token == ",":
        if stack and isinstance(stack[-1].step, int):
            stack[-1].step += 1
    elif token != ":":
        value = _parse(token)
        if previous in ("{", ",") and stack and isinstance(stack[-1].step, str):
            stack[-1].step = value
            if value in stack[-1].keys:
                raise ValueError(f"duplicate key {token[:80]}; keep one of the two")
            stack[-1].keys.add(value)
