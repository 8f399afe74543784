"""What the passes ask of patterns. A pattern matches anywhere in a string unless it is anchored."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import jsonschema_rs

from maskwright.grammar.patterns.automaton import anywhere, build
from maskwright.grammar.patterns.elimination import to_pattern
from maskwright.grammar.patterns.parser import UnreadablePattern, parse
from maskwright.grammar.patterns.syntax import (
    ANY_TEXT,
    EMPTY,
    END,
    START,
    Anchor,
    Backreference,
    Characters,
    Choice,
    Look,
    Regex,
    Repeat,
    Sequence,
    TooComplex,
    choice,
    descendants,
    literal,
    sequence,
    write,
)

MAX_DISTRIBUTED = 64


class Strings(NamedTuple):
    """The strings that match all of some patterns and none of others, and are none of some texts."""

    matching: tuple[str, ...] = ()
    unlike: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()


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


@functools.lru_cache(maxsize=512)
def translate(pattern: str) -> tuple[tuple[str, ...], bool]:
    """Plain patterns that all must match, and whether they say exactly the same or admit more."""
    try:
        regex = parse(pattern)
    except UnreadablePattern:
        return (), False
    plain, exact = [], True
    for part in _conjuncts(regex):
        try:
            plain.append(_plain(part) or to_pattern(build(anywhere(part))))
        except TooComplex:
            exact = False
            plain.append(_plain(_widen(part)) or _plain(_widen(part, anchors=True)) or "")
    return tuple(filter(None, plain)), exact


def translate_whole(regex: str) -> tuple[list[str], bool]:
    """As `translate`, for a regex that must match a whole text. The results have no anchors."""
    parse(regex)
    plain, exact = translate(portable(f"^(?:{regex})$"))
    options = [tree.parts if isinstance(tree, Choice) else (tree,) for tree in map(parse, plain)]
    return [write(choice(*map(_unanchored, each))) for each in options] or [write(ANY_TEXT)], exact


def _unanchored(regex: Regex) -> Regex:
    parts = _parts(regex)
    parts = parts[1:] if parts[:1] == (START,) else (ANY_TEXT, *parts)
    return Sequence(parts[:-1] if parts[-1:] == (END,) else (*parts, ANY_TEXT))


@functools.lru_cache(maxsize=512)
def as_one_pattern(strings: Strings) -> str | None:
    """One plain pattern for exactly these strings, if there is a short one."""
    try:
        if len(strings.matching) == 1 and strings == Strings(strings.matching):
            regex = parse(strings.matching[0])
            return _plain(regex) or to_pattern(build(anywhere(regex)))
        return to_pattern(build(_combine(strings)))
    except (TooComplex, UnreadablePattern):
        return None


@functools.lru_cache(maxsize=2048)
def surely_none(strings: Strings) -> bool:
    try:
        return not any(build(_combine(strings), until_accepting=True).accepting)
    except (TooComplex, UnreadablePattern):
        return False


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


def _combine(strings: Strings) -> Regex:
    looks = [Look(_search(parse(pattern)), wanted=True) for pattern in strings.matching]
    looks += [Look(_search(parse(pattern)), wanted=False) for pattern in strings.unlike]
    if strings.excluded:
        looks.append(Look(sequence(choice(*map(literal, strings.excluded)), END), wanted=False))
    return Sequence(tuple(looks))


def _search(regex: Regex) -> Regex:
    return regex if _parts(regex)[:1] == (START,) else anywhere(regex)


def _parts(regex: Regex) -> tuple[Regex, ...]:
    return regex.parts if isinstance(regex, Sequence) else (regex,)


def _conjuncts(regex: Regex) -> list[Regex]:
    """Splits `^(?=a)(?!b)c`. llguidance can intersect patterns, and each is far smaller than the whole."""
    first, *rest = _parts(regex) or (EMPTY,)
    while first is START and rest[:1] == [START]:
        del rest[0]
    conjuncts = []
    while first is START and rest and isinstance(look := rest[0], Look) and not look.behind:
        conjuncts.append(sequence(START, look.body if look.wanted else look))
        del rest[0]
    return [sequence(START, *rest), *conjuncts] if conjuncts else [regex]


def _plain(regex: Regex) -> str | None:
    """Its text, if it asserts nothing but `^` and `$`, and those only at the ends of its alternatives."""
    written: list[str] = []
    pending = [_parts(regex)]
    while pending:
        if len(written) > MAX_DISTRIBUTED:
            return None
        parts = list(pending.pop())
        start = end = ""
        while parts and parts[0] is START:
            start, parts = "^", parts[1:]
        while parts and parts[-1] is END:
            end, parts = "$", parts[:-1]
        asserting = [index for index, part in enumerate(parts) if _asserts(part)]
        if not asserting:
            written.append(start + write(Sequence(tuple(parts))) + end)
        elif isinstance(group := parts[index := asserting[0]], Choice):
            before, after = [START] * len(start) + parts[:index], parts[index + 1 :] + [END] * len(end)
            pending.extend((*before, *_parts(option), *after) for option in reversed(group.parts))
        else:
            return None
    return "|".join(written) or "^"


def _asserts(regex: Regex) -> bool:
    return any(isinstance(node, Anchor | Look | Backreference) for node in descendants(regex))


def _widen(regex: Regex, *, anchors: bool = False) -> Regex:
    """Without its assertions, so that it matches all that it did and more."""
    match regex:
        case Anchor("^" | "$") if not anchors:
            return regex
        case Anchor() | Look():
            return EMPTY
        case Backreference():
            return ANY_TEXT
        case Sequence(parts):
            return sequence(*(_widen(part, anchors=anchors) for part in parts))
        case Choice(parts):
            return choice(*(_widen(part, anchors=anchors) for part in parts))
        case Repeat(body, fewest, most):
            return Repeat(_widen(body, anchors=True), fewest, most)
    return regex
