"""JSON Schema's logic over verdicts that may be unknown, within an allowance of work.

This runs on the event loop, so what could be costly is unknown instead. The closed document is validated
in full afterwards.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from maskwright.grammar.closing.scalars import MAYBE, NO, YES, fingerprint, matches, scalar_verdict
from maskwright.grammar.model import Json

__all__ = ["MAYBE", "NO", "YES", "Judge", "Node", "Outcome", "Schema", "TooMuchWork"]

Schema = dict[str, Any]
Node = Schema | bool

# A step is about a microsecond. The allowance grows with the text, which keeps the whole linear.
FREE_STEPS = 20_000
STEPS_PER_CHARACTER = 40
MAX_PATTERNS = 32

_LOGIC = frozenset({"$ref", "allOf", "anyOf", "oneOf", "not", "if", "dependentSchemas"})


class TooMuchWork(Exception):
    """The schema needs more work for each character than an event loop can spare."""


class Outcome(NamedTuple):
    verdicts: tuple[int, ...]  # One for each schema that was asked about.
    fingerprint: int


class Judge:
    def __init__(self, root: Node) -> None:
        self.root = root
        self._definitions = root.get("$defs", {}) if isinstance(root, dict) else {}
        self._spent = 0
        self._allowed = FREE_STEPS
        self._patterns: set[str] = set()
        self._listed: dict[int, set[int]] = {}
        self._applying: dict[tuple[int, ...], list[Schema]] = {}

    def allow(self, characters_read: int) -> None:
        self._allowed = FREE_STEPS + STEPS_PER_CHARACTER * characters_read

    def spend(self, steps: int) -> None:
        self._spent += steps
        if self._spent > self._allowed:
            raise TooMuchWork

    def applying(self, asked: list[Node]) -> list[Schema]:
        """Every schema that bears on the same value as those asked about, each after those that it uses."""
        key = tuple(map(id, asked))
        if key not in self._applying:
            order, seen = [], set()
            pending = [(node, False) for node in asked]
            while pending:
                self.spend(1)
                node, expanded = pending.pop()
                if isinstance(node, bool):
                    continue
                if expanded:
                    order.append(node)
                elif id(node) not in seen:
                    seen.add(id(node))
                    pending += [(node, True), *((operand, False) for operand in self._operands(node))]
            self._applying[key] = order
        return self._applying[key]

    def decide(
        self, asked: list[Node], own_verdict: Callable[[Schema], int], keys: set[str] | None = None
    ) -> tuple[int, ...]:
        """Combine each schema's verdict on its own keywords with those of the schemas that it uses."""
        applying = self.applying(asked)
        self.spend(len(asked) + len(applying))
        verdicts = {id(True): YES, id(False): NO}
        for node in applying:
            verdict = own_verdict(node)
            if verdict != NO and not _LOGIC.isdisjoint(node):
                verdict = min(verdict, self._logic(node, verdicts, keys or set()))
            verdicts[id(node)] = verdict
        return tuple([verdicts[id(node)] for node in asked])

    def scalar(self, asked: list[Node], value: Json) -> Outcome:
        mark = fingerprint(value)

        def own_verdict(node: Schema) -> int:
            verdict = min(self.listed(node, mark), scalar_verdict(node, value))
            if verdict != NO and isinstance(value, str):
                for keyword in ("format", "pattern"):
                    if keyword in node:
                        verdict = min(verdict, self.matches(keyword, node[keyword], value))
            return verdict

        return Outcome(self.decide(asked, own_verdict), mark)

    def matches(self, keyword: str, rule: str, text: str) -> int:
        self.spend(1 + len(text) // 8)
        if keyword == "pattern" and rule not in self._patterns:
            if len(self._patterns) == MAX_PATTERNS:
                return MAYBE
            self._patterns.add(rule)
        return matches(keyword, rule, text)

    def listed(self, node: Schema, mark: int) -> int:
        """The verdict of `enum` and `const` on the value with this fingerprint."""
        if "enum" not in node and "const" not in node:
            return YES
        if id(node) not in self._listed:
            lists = [node["enum"]] if "enum" in node else []
            lists += [[node["const"]]] if "const" in node else []
            marks = ({fingerprint(value, self.spend) for value in values} for values in lists)
            self._listed[id(node)] = set.intersection(*marks)
        return YES if mark in self._listed[id(node)] else NO

    def _target(self, node: Schema) -> Node:
        target: Node = self._definitions[node["$ref"].removeprefix("#/$defs/")]
        return target

    def _operands(self, node: Schema) -> list[Node]:
        operands = [node[keyword] for keyword in ("not", "if", "then", "else") if keyword in node]
        operands += [branch for keyword in ("allOf", "anyOf", "oneOf") for branch in node.get(keyword, ())]
        operands += node.get("dependentSchemas", {}).values()
        return [*operands, self._target(node)] if "$ref" in node else operands

    def _logic(self, node: Schema, verdicts: dict[int, int], keys: set[str]) -> int:
        def of(operand: Node) -> int:
            self.spend(1)
            # Missing only in a cycle of references that never reaches a value.
            return verdicts.get(id(operand), MAYBE)

        found = [YES, *map(of, node.get("allOf", ()))]
        if "$ref" in node:
            found.append(of(self._target(node)))
        if "anyOf" in node:
            found.append(max(map(of, node["anyOf"]), default=NO))
        if "oneOf" in node:
            best, second, *_ = sorted([*map(of, node["oneOf"]), NO, NO], reverse=True)
            found.append(min(best, YES - second))
        if "not" in node:
            found.append(YES - of(node["not"]))
        if "if" in node:
            test, then, otherwise = of(node["if"]), of(node.get("then", True)), of(node.get("else", True))
            found.append(max(min(test, then), min(YES - test, otherwise)))
        for key, dependent in node.get("dependentSchemas", {}).items():
            found.append(of(dependent if key in keys else True))
        return min(found)
