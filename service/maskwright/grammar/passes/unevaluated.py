"""`unevaluatedProperties` and `unevaluatedItems`, rewritten as `additionalProperties` and `items`.

That is exact when the same keys or items are evaluated whichever branches a value takes. Otherwise all
that any branch could evaluate is admitted, and the keyword is left to validation.
"""

from collections.abc import Callable

from maskwright.grammar.passes.graph import ANY, IN_PLACE, Graph, Node, Term, checked, subschemas

ALWAYS = frozenset({"$ref", "allOf"})
SOMETIMES = IN_PLACE - {"not"}


def replace_unevaluated(source: Graph) -> Graph:
    graph = source.copy()
    for term, node in enumerate(source.nodes):
        if "unevaluatedProperties" in node:
            _replace(source, graph, term, "unevaluatedProperties", "object", _other_properties)
        if "unevaluatedItems" in node:
            _replace(source, graph, term, "unevaluatedItems", "array", _other_items)
    return graph


def _replace(
    source: Graph,
    graph: Graph,
    term: Term,
    keyword: str,
    kind: str,
    static: Callable[[list[Node], Term], Node],
) -> None:
    own = {key: value for key, value in source.nodes[term].items() if key != keyword}
    rest, pointer = source.nodes[term][keyword], f"{source.pointers[term]}/{keyword}"
    surely, maybe = _applied(source, own, ALWAYS), _applied(source, own, SOMETIMES)
    widest = static(maybe, rest)
    by_contains = kind == "array" and any("contains" in node for node in maybe)
    if rest != ANY and (by_contains or widest != static(surely, rest)):
        why = "what counts as evaluated depends on the branches that a value takes"
        note = checked(pointer, why, "list everything beside this keyword to have it enforced")
        graph.widened[term] = (*graph.widened.get(term, ()), (kind, note))
    node = {key: value for key, value in graph.nodes[term].items() if key != keyword}
    others = graph.add({} if by_contains else widest, pointer)
    graph.nodes[term] = {**node, "allOf": [*node.get("allOf", ()), others]}


def _applied(graph: Graph, node: Node, through: frozenset[str]) -> list[Node]:
    nodes, seen = [node], {ANY}
    for each in nodes:
        for term in subschemas(each, through):
            if term > 0 and term not in seen:
                seen.add(term)
                nodes.append(graph.nodes[term])
    return nodes


def _other_properties(nodes: list[Node], rest: Term) -> Node:
    if any("additionalProperties" in node or "unevaluatedProperties" in node for node in nodes):
        return {}
    return {
        "properties": {name: ANY for node in nodes for name in node.get("properties", ())},
        "patternProperties": {name: ANY for node in nodes for name in node.get("patternProperties", ())},
        "additionalProperties": rest,
    }


def _other_items(nodes: list[Node], rest: Term) -> Node:
    if any("items" in node or "unevaluatedItems" in node for node in nodes):
        return {}
    length = max(len(node.get("prefixItems", ())) for node in nodes)
    return {"prefixItems": [ANY] * length, "items": rest} if length else {"items": rest}
