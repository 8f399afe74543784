"""A constraint and the schemas that it refers to: as linked documents, and as one document."""

import re
from urllib.parse import quote

from maskwright.grammar.jsontext import InvalidJson, loads
from maskwright.grammar.model import Constraint, Json, Refusal
from maskwright.grammar.passes.references import Document, resolve


def parse(constraint: Constraint) -> list[Document]:
    """The constraint's own document, then each that it refers to, however indirectly."""
    documents: dict[Constraint, Document] = {}
    taken: set[str] = set()

    def visit(source: Constraint, name: str | None) -> Document:
        if source in documents:
            return documents[source]
        pointer = "" if name is None else f"/$defs/{_free_name(name, taken)}"
        try:
            document = documents[source] = Document(loads(source.text), pointer)
        except InvalidJson as error:
            raise Refusal(pointer + error.pointer, error.message) from None
        if name is None and isinstance(document.schema, dict):
            taken.update(_definitions(document.schema))
        document.references.update((name, visit(target, name)) for name, target in source.references)
        return document

    visit(constraint, None)
    return list(documents.values())


def bundle(constraint: Constraint) -> Json:
    """The schema as written, with the others under its `$defs` and every reference a local pointer."""
    own, *others = documents = parse(constraint)
    if not others or not isinstance(own.schema, dict):
        return own.schema
    places = [place for document in documents for place in document.places]
    targets = []
    for schema, pointer, scope in places:
        if isinstance(reference := schema.get("$ref"), str):
            try:
                targets.append((schema, resolve(reference, scope, pointer).pointer))
            except Refusal:
                continue  # In a part that nothing uses, or reading would have refused it.
    for schema, pointer in targets:
        schema["$ref"] = "#" + quote(pointer, safe="/$@~")
    for schema, pointer, scope in places:
        if pointer and schema is scope.root:
            for keyword in ("$id", "id", "$schema"):
                if isinstance(schema.get(keyword), str):
                    del schema[keyword]
    added = {document.pointer.removeprefix("/$defs/"): document.schema for document in others}
    return {**own.schema, "$defs": {**_definitions(own.schema), **added}}


def _definitions(schema: dict[str, Json]) -> dict[str, Json]:
    return definitions if isinstance(definitions := schema.get("$defs"), dict) else {}


def _free_name(reference: str, taken: set[str]) -> str:
    name = re.sub(r"[^A-Za-z0-9@.-]+", "_", reference.removeprefix("maskwright:"))
    while name in taken:
        name += "_"
    taken.add(name)
    return name
