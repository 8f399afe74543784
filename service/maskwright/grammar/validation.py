"""Whether an answer fits its constraint as written."""

import math
from collections.abc import Callable

import jsonschema_rs
from cachetools import LRUCache, cached

from maskwright.grammar import textual
from maskwright.grammar.jsontext import InvalidJson, escape, loads, pointer_to
from maskwright.grammar.model import Constraint, Refusal, Violation
from maskwright.grammar.passes.bundling import parse
from maskwright.grammar.passes.dialects import LATER_FORMATS, Dialect
from maskwright.grammar.passes.formats import format_test
from maskwright.grammar.passes.graph import Graph, subschemas
from maskwright.grammar.passes.reading import read
from maskwright.grammar.passes.references import Document
from maskwright.grammar.patterns.matching import expanded_size, portable

Check = Callable[[str], Violation | None]

LONGEST_MESSAGE = 300
KEPT_SCHEMA_BYTES = 4_000_000
# What the event loop takes on: a schema this long, and this product of its weight and an answer's length.
QUICK_SCHEMA_BYTES = 20_000
QUICK_WEIGHT = 2_000
QUICK_WORK = 1_000_000


def validate(constraint: Constraint, text: str) -> Violation | None:
    check, _ = _kept_check(constraint)
    return check(text)


def validator_of(constraint: Constraint) -> jsonschema_rs.Validator:
    return validator_for(parse(constraint)[0])


def validator_for(document: Document) -> jsonschema_rs.Validator:
    """The library reads the schema itself where it can, so that no fault of our passes can hide."""
    dialect = document.root.scope.dialect
    if (
        not document.references
        and dialect != Dialect.OPENAPI_3_0
        and isinstance(document.schema, dict | bool)
    ):
        formats = (
            {name: format_test(name) for name in LATER_FORMATS} if dialect < Dialect.DRAFT_2019 else None
        )
        try:
            return jsonschema_rs.validator_for(document.schema, formats, validate_formats=True, offline=True)
        except (ValueError, jsonschema_rs.ReferencingError):
            pass  # Real schemas mix drafts and keep broken definitions that nothing uses.
    graph = _with_portable_patterns(read(document)[0])
    try:
        return jsonschema_rs.Draft202012Validator(graph.to_schema(), validate_formats=True, offline=True)
    except jsonschema_rs.ValidationError as error:
        _, term, *rest = error.instance_path or ["", 0]
        raise Refusal(graph.pointer(int(term)) + pointer_to(rest), error.message[:LONGEST_MESSAGE]) from None


def quick_answer_length(constraint: Constraint, graph: Graph) -> int:
    """Answers shorter than this take a few milliseconds at most, building the validator included."""
    if constraint.size > QUICK_SCHEMA_BYTES:
        return 0
    # Every reference counts in full, so recursion, which can cost exponential time, never passes.
    weight: float = 0
    pending = [graph.root]
    while pending and weight <= QUICK_WEIGHT:
        term = pending.pop()
        node = graph.nodes[max(term, ~term)]
        weight += math.inf if node.get("format") == "regex" else 1 + len(node.get("enum", ())) / 10
        if "pattern" in node:
            weight += 50 + expanded_size(node["pattern"])
        if "patternProperties" in node:
            weight += sum(50 + expanded_size(pattern) for pattern in node["patternProperties"])
        pending += subschemas(node)
    return int(QUICK_WORK / max(weight, 20)) if weight <= QUICK_WEIGHT else 0


def _check_for(constraint: Constraint) -> Check:
    if constraint.kind != "json":
        return textual.check_for(constraint)
    validator = validator_of(constraint)

    def check(text: str) -> Violation | None:
        try:
            validator.validate(loads(text))
        except InvalidJson as error:
            return Violation(error.pointer, error.message)
        except jsonschema_rs.ValidationError as error:
            return Violation(pointer_to(error.instance_path), _shorten(error.message))
        return None

    return check


@cached(LRUCache(KEPT_SCHEMA_BYTES, getsizeof=lambda kept: kept[1]))
def _kept_check(constraint: Constraint) -> tuple[Check, int]:
    return _check_for(constraint), max(constraint.size, KEPT_SCHEMA_BYTES // 512)


def _shorten(message: str) -> str:
    """The library quotes the value first and gives the cause last."""
    half = LONGEST_MESSAGE // 2
    return message if len(message) <= LONGEST_MESSAGE else f"{message[:half]} ... {message[-half:]}"


def _with_portable_patterns(source: Graph) -> Graph:
    def mended(pattern: str, pointer: str) -> str:
        try:
            return portable(pattern)
        except ValueError as error:
            raise Refusal(
                pointer, f"not a usable regular expression: {error}; use ECMAScript's syntax"
            ) from None

    graph = source.copy()
    for term, node in enumerate(source.nodes):
        node = graph.nodes[term] = dict(node)
        pointer = graph.pointers[term]
        if "pattern" in node:
            node["pattern"] = mended(node["pattern"], f"{pointer}/pattern")
        if "patternProperties" in node:
            node["patternProperties"] = {
                mended(pattern, f"{pointer}/patternProperties/{escape(pattern)}"): value
                for pattern, value in node["patternProperties"].items()
            }
        for keyword in ("required", "type"):
            if isinstance(node.get(keyword), list):
                node[keyword] = list(dict.fromkeys(node[keyword]))
    return graph
