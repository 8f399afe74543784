"""An OutputSchema's text as the JSON that the registry takes, with its keys in the order written."""

import json

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent


class Unreadable(Exception):
    pass


class JsonValues(SafeConstructor):
    """JSON has no dates: `2024-01-31` is a string."""


JsonValues.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def as_json(text: str) -> str:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return _from_yaml(text)
    return text  # Untouched, so that the registry judges its repeated keys and long numbers.


def _from_yaml(text: str) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = JsonValues
    try:
        # A few lines of aliases can stand for gigabytes.
        if any(isinstance(event, AliasEvent) for event in YAML(typ="safe", pure=True).parse(text)):
            raise Unreadable("YAML aliases are not supported: use $defs and $ref.")
        return json.dumps(yaml.load(text), ensure_ascii=False, allow_nan=False)
    except RecursionError as error:
        raise Unreadable("The schema is nested too deeply.") from error
    except (YAMLError, TypeError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise Unreadable(f"The schema is neither JSON nor YAML that JSON can hold: {cause}") from error
