"""Constraints as people save them: JSON or YAML, bare or in a request's wrapper, or a grammar."""

import math
from pathlib import PurePath

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from maskwright.errors import InvalidRequest
from maskwright.grammar.jsontext import InvalidJson, dumps, loads
from maskwright.grammar.model import Constraint, Json

GRAMMAR_SUFFIXES = (".lark", ".gbnf", ".ebnf")
YAML_SUFFIXES = (".yaml", ".yml")
# The keys under which requests and tools hold a schema, each with the keys that show it to be a wrapper.
WRAPPERS = {
    "json_schema": {"type"},
    "function": {"type"},
    "schema": {"name", "strict"},
    "parameters": {"name"},
    "input_schema": {"name"},
}
BESIDE_A_SCHEMA = {"type", "name", "description", "strict"}
WRAPPER_TYPES = (None, "json_schema", "function")


def read_constraint(data: bytes, name: str) -> Constraint:
    """Raises InvalidRequest with the cause and the line. The name's suffix says what the bytes are."""
    if PurePath(name).suffix.lower() not in GRAMMAR_SUFFIXES:
        return Constraint("json", dumps(read_schema(data, name)))
    try:
        return Constraint("grammar", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidRequest("the grammar is not UTF-8 text; save it as UTF-8") from None


def read_schema(data: bytes, name: str) -> Json:
    suffix = PurePath(name).suffix.lower()
    if suffix in YAML_SUFFIXES:
        return _unwrap(_load_yaml(data))
    try:
        return _unwrap(loads(data))
    except InvalidJson:
        # With no suffix to go by, as on standard input, only a leading brace promises JSON.
        if suffix == ".json" or data.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{"):
            raise
        return _unwrap(_load_yaml(data))


def _unwrap(value: Json) -> Json:
    if isinstance(value, dict) and value.get("type") in WRAPPER_TYPES:
        for key, marks in WRAPPERS.items():
            if value.keys() - BESIDE_A_SCHEMA == {key} and marks & value.keys():
                return _unwrap(value[key])
    return value


class _JsonConstructor(SafeConstructor):
    """Builds only what JSON has: a date stays the text that was written, and so does every key."""

    def flatten_mapping(self, node: MappingNode) -> None:
        for key, _ in node.value:
            if not isinstance(key, ScalarNode):
                raise _fault(key, "a key must be plain text")
            if key.value != "<<":
                key.tag = "tag:yaml.org,2002:str"
        super().flatten_mapping(node)

    def finite_number(self, node: Node) -> float:
        number: float = self.construct_yaml_float(node)
        if not math.isfinite(number):
            raise _fault(node, f"{node.value} is not a finite number")
        return number

    def text(self, node: Node) -> str:
        try:
            # YAML may write a character as two surrogates, as JSON does.
            return str(self.construct_scalar(node)).encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise _fault(node, "a string holds a lone surrogate, which is half of a character") from None

    def not_json(self, node: Node) -> None:
        raise _fault(node, f"JSON has no {node.tag}")


for _tags, _constructor in (
    (["float"], _JsonConstructor.finite_number),
    (["str", "timestamp", "value"], _JsonConstructor.text),
    (["binary", "set", "omap", "pairs"], _JsonConstructor.not_json),
):
    for _tag in _tags:
        _JsonConstructor.add_constructor(f"tag:yaml.org,2002:{_tag}", _constructor)


def _fault(node: Node, problem: str) -> MarkedYAMLError:
    return MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _load_yaml(data: bytes) -> Json:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _JsonConstructor
    try:
        value = yaml.load(data)
        dumps(value)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        cause = " ".join(filter(None, [error.context, error.problem]))[:300]
        raise InvalidRequest(f"invalid YAML at line {line}: {cause}") from None
    except (YAMLError, ValueError, LookupError) as error:
        raise InvalidRequest(f"invalid YAML: {' '.join(str(error).split())[:300]}") from None
    except RecursionError:
        raise InvalidRequest("invalid YAML: it is nested too deeply, or holds itself; use $ref") from None
    if value is None:
        raise InvalidRequest("the file is empty")
    return value
