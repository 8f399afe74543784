"""Seeded random schemas, edits and documents over a universe so small that they often meet."""

import copy

NAMES = ("a", "b", "c", "x1", "k/~")
SCALARS = (
    None,
    True,
    False,
    0,
    1,
    2,
    -1,
    12,
    1.5,
    "",
    "a",
    "b",
    "ab",
    "abc",
    'q"\\\u00e9\U0001f600',
    "2024-01-31",
)
PATTERNS = ("^a", "b$", "^[a-c]+$", "^x")


def random_schema(generator):
    root = _node(generator, 3, kinds=("object", "object", "array", "union"))
    return {**root, "$defs": {name: _node(generator, 2, kinds=("object", "array")) for name in "pq"}}


def _node(generator, depth, kinds=None):
    pick, chance = generator.choice, lambda share: generator.random() < share

    def child():
        return _node(generator, depth - 1)

    def some(options, share):
        return {keyword: make() for keyword, make in options.items() if chance(share)}

    leaves = ("string", "number", "enum", "types", "ref")
    match pick(kinds or (leaves + ("object", "object", "array", "union", "logic") * (depth > 0))):
        case "string":
            rules = {
                "minLength": lambda: pick([1, 2]),
                "maxLength": lambda: pick([2, 3]),
                "pattern": lambda: pick(PATTERNS),
            }
            return {"type": "string", **(some(rules, 0.3) if chance(0.9) else {"format": "date"})}
        case "number":
            rules = {
                pick(["minimum", "exclusiveMinimum"]): lambda: pick([-1, 0, 1]),
                pick(["maximum", "exclusiveMaximum"]): lambda: pick([2, 12]),
                "multipleOf": lambda: pick([0.5, 1, 2]),
            }
            return {"type": pick(["integer", "number"]), **some(rules, 0.3)}
        case "enum":
            return {"enum": generator.sample([*SCALARS, [], [1], {"a": 1}], pick([1, 2, 4]))}
        case "types":
            return {"type": generator.sample(["null", "boolean", "string", "integer", "array", "object"], 2)}
        case "ref":
            return {"$ref": f"#/$defs/{pick('pq')}"}
        case "object":
            names = generator.sample(NAMES, pick([1, 2, 3]))
            rare = {
                "minProperties": lambda: pick([1, 2]),
                "maxProperties": lambda: pick([1, 2]),
                "patternProperties": lambda: {pick(PATTERNS): child()},
                "propertyNames": lambda: {"maxLength": pick([1, 2])},
                "dependentRequired": lambda: {pick(names): [pick(names)]},
                "dependentSchemas": lambda: {pick(names): {"required": [pick(names)]}},
            }
            return {
                "type": "object",
                "properties": {name: child() for name in names},
                "required": [name for name in names if chance(0.35)],
                **some({"additionalProperties": lambda: pick([False, False, True, child()])}, 0.4),
                **some(rare, 0.05),
            }
        case "array":
            rules = {
                "minItems": lambda: pick([1, 2]),
                "maxItems": lambda: pick([2, 3]),
                "uniqueItems": lambda: True,
                "prefixItems": lambda: [child()],
                "contains": child,
            }
            return {"type": "array", "items": child(), **some(rules, 0.15)}
        case "union":
            return {pick(["anyOf", "anyOf", "oneOf"]): [child(), child()]}
    return pick([{"not": child()}, {"allOf": [child(), child()]}, {"if": child(), "then": child()}])


def edited(generator, schema):
    """The schema with one keyword of one of its parts dropped or replaced."""
    schema = copy.deepcopy(schema)
    part = generator.choice(list(_parts(schema)))
    for _ in range(20):
        donor = _node(generator, 1)
        if donor.get("type") == part.get("type"):
            break
    keyword = generator.choice([keyword for keyword in [*part, *donor] if keyword != "$defs"])
    if keyword == "properties" and keyword in part and keyword in donor:
        part[keyword].update([donor[keyword].popitem()])
    elif keyword in donor:
        part[keyword] = donor[keyword]
    else:
        del part[keyword]
    return schema


def _parts(node):
    if isinstance(node, dict):
        yield node
        for keyword, value in node.items():
            if keyword in ("properties", "patternProperties", "$defs"):
                value = list(value.values())
            elif keyword in ("items", "additionalProperties", "contains", "not", "if", "then"):
                value = [value]
            elif keyword not in ("anyOf", "oneOf", "allOf", "prefixItems"):
                continue
            for child in value:
                yield from _parts(child)


def random_document(generator, root, node=None, depth=4):
    """A value that roughly follows the schema. It is often valid, and often just not."""
    node = root if node is None else node
    pick = generator.choice
    if not isinstance(node, dict) or depth == 0:
        return pick(SCALARS)
    if "$ref" in node:
        return random_document(generator, root, root["$defs"][node["$ref"][-1]], depth)
    if branches := node.get("anyOf") or node.get("oneOf") or node.get("allOf"):
        return random_document(generator, root, pick(branches), depth)
    if "enum" in node:
        return pick(node["enum"])

    def child(schema):
        return random_document(generator, root, schema, depth - 1)

    named = node.get("type", ["object", "array", "string", "number", "null"])
    kind = named if isinstance(named, str) else pick(named)
    if kind == "object":
        properties = node.get("properties", {})
        names = [name for name in properties if name in node.get("required", ()) or generator.random() < 0.6]
        names += [pick(NAMES)] * (generator.random() < 0.3)
        return {name: child(properties.get(name, node.get("additionalProperties", True))) for name in names}
    if kind == "array":
        schemas = [*node.get("prefixItems", ()), *[node.get("items", True)] * 4]
        return [child(schema) for schema in schemas[: pick(range(5))]]
    types = {
        "string": [str],
        "integer": [int],
        "number": [int, float],
        "boolean": [bool],
        "null": [type(None)],
    }
    return pick([value for value in SCALARS if type(value) in types[kind]])
