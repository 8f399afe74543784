"""JSON Schema's rules on a string, as Lark terminals for text that is written without quotes."""

import re

from llguidance import regex_to_lark

from maskwright_engine.tools.lark import ANY_TEXT, either, quoted
from maskwright_engine.tools.parameters import Variant

_DATE = r"\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-9])|(0[13-9]|1[0-2])-30|(0[13578]|1[02])-31)"
_TIME = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?([zZ]|[+-]([01]\d|2[0-3]):[0-5]\d)"
_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_LABEL = r"[a-zA-Z\d]([a-zA-Z\d-]{0,61}[a-zA-Z\d])?"
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_FORMATS = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"{_DATE}[tT]{_TIME}",
    "uuid": r"[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}",
    "ipv4": rf"{_OCTET}(\.{_OCTET}){{3}}",
    "hostname": rf"{_LABEL}(\.{_LABEL})*",
    "email": rf"{_ATOM}(\.{_ATOM})*@{_LABEL}(\.{_LABEL})*",
}
_REGEX_ATOMS = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|.", re.DOTALL)


def string_conditions(variant: Variant) -> list[str]:
    """Terminals that the text must all match. What none expresses is left to the service's validation."""
    conditions = [
        either(quoted(value) for value in values if isinstance(value, str))
        for values in variant.enumerations()
    ]
    shortest, longest = max(variant.all("minLength"), default=0), min(variant.all("maxLength"), default=None)
    if shortest or longest is not None:
        conditions.append(f"/(?s:.{{{int(shortest)},{'' if longest is None else int(longest)}}})/")
    conditions += [_regex(_FORMATS[name]) for name in variant.all("format") if name in _FORMATS]
    conditions += filter(None, map(_search, variant.all("pattern")))
    return conditions


def _regex(pattern: str) -> str:
    # In JSON Schema, \d and \w are ASCII only.
    return f"/{regex_to_lark(pattern, 'dw')}/" if pattern else '""'


def _search(pattern: str) -> str | None:
    """Text in which the pattern is found; `None` when it has an anchor that is not at an end."""
    branches: list[list[str]] = [[]]
    depth = 0
    for atom in _REGEX_ATOMS.findall(pattern):
        depth += (atom == "(") - (atom == ")")
        if atom == "|" and depth == 0:
            branches.append([])
        else:
            branches[-1].append(atom)
    options = []
    for atoms in branches:
        starts, ends = atoms[:1] == ["^"], atoms[-1:] == ["$"]
        inner = atoms[starts : len(atoms) - ends]
        if "^" in inner or "$" in inner:
            return None
        options.append(f"{'' if starts else ANY_TEXT} {_regex(''.join(inner))} {'' if ends else ANY_TEXT}")
    return either(options)
