"""An OutputSchema's text as the JSON that the registry takes, with its keys in the order written."""

import itertools
import json

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

MAX_EXPANDED_CHARACTERS = 1_000_000


class Unreadable(Exception):
    pass


class JsonValues(SafeConstructor):
    """JSON has no dates, and only strings as keys: each stays the text that was written."""

    def flatten_mapping(self, node: MappingNode) -> None:
        for key, _ in node.value:
            if isinstance(key, ScalarNode) and key.value != "<<":
                key.tag = "tag:yaml.org,2002:str"
        super().flatten_mapping(node)


JsonValues.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def as_json(text: str) -> str:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return _from_yaml(text)
    return text  # Untouched, so that the registry judges its repeated keys and long numbers.


def _expanded_size(node: Node, known: dict[int, int]) -> int:
    """A few lines of aliases can stand for gigabytes."""
    if isinstance(node, ScalarNode):
        return 1 + len(node.value)
    if id(node) not in known:
        parts = itertools.chain(*node.value) if isinstance(node, MappingNode) else node.value
        known[id(node)] = 1 + sum(_expanded_size(part, known) for part in parts)
    return known[id(node)]


def _from_yaml(text: str) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = JsonValues
    try:
        root = yaml.compose(text)
        if root is None:
            raise Unreadable("The schema is empty.")
        if _expanded_size(root, {}) > MAX_EXPANDED_CHARACTERS:
            raise Unreadable("The schema's YAML aliases expand too far: use $defs and $ref.")
        return json.dumps(yaml.constructor.construct_document(root), ensure_ascii=False, allow_nan=False)
    except RecursionError as error:
        raise Unreadable("The schema is nested too deeply, or holds itself: use $ref.") from error
    except (YAMLError, TypeError, ValueError, LookupError) as error:
        cause = " ".join(str(error).split())
        raise Unreadable(f"The schema is neither JSON nor YAML that JSON can hold: {cause}") from error
