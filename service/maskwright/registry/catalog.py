"""From a schema that names registered versions to a constraint that stands alone."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cachetools import LRUCache

from maskwright.errors import InvalidRequest, NotFound
from maskwright.grammar import dumps, external_references, loads
from maskwright.grammar.model import Constraint, Json
from maskwright.registry.cache import ENTRY_BYTES, VersionCache
from maskwright.registry.model import SCHEME, Reference, Version, fingerprint_of, target_of
from maskwright.registry.selectors import ByNumber

MAX_REFERENCES = 100
MAX_REFERENCE_DEPTH = 32
# A schema and all that it refers to, counting a version each time it is reached.
MAX_LINKED_BYTES = 16 << 20
LINKED_CACHE_BYTES = 2 * MAX_LINKED_BYTES


class Resolved(NamedTuple):
    constraint: Constraint
    # Set when the whole schema is one registered version, by reference or by being equal to it.
    subject: str | None
    version: int | None
    # Whether the caller named any registered schema instead of spelling it out.
    referenced: bool


class Linked(NamedTuple):
    constraint: Constraint
    size: int
    depth: int


class Catalog:
    def __init__(self, cache: VersionCache) -> None:
        self._cache = cache
        # By fingerprint, which fixes the whole meaning: these never go stale.
        self._linked: LRUCache[str, Linked] = LRUCache(LINKED_CACHE_BYTES, getsizeof=lambda each: each.size)

    async def resolve(self, tenant_id: str, schema: Json) -> Resolved:
        if name := sole_reference(schema):
            version = await self.require(tenant_id, *target_of(name))
            return Resolved(await self.constraint_of(version), version.subject, version.number, True)
        text = dumps(schema)
        references = await self.pin(tenant_id, schema) if SCHEME in text else ()
        if equal := await self._cache.recognise(fingerprint_of(tenant_id, text, references)):
            return Resolved(await self.constraint_of(equal), equal.subject, equal.number, bool(references))
        return Resolved(
            (await self.link(tenant_id, text, references)).constraint, None, None, bool(references)
        )

    async def require(self, tenant_id: str, subject: str, number: int | None) -> Version:
        version = await self._cache.get(ByNumber(tenant_id, subject, number))
        if version is None:
            name = subject if number is None else f"{subject}@{number}"
            raise NotFound(f"No schema is registered as {name!r}. GET /subjects lists those that are.")
        return version

    async def pin(
        self, tenant_id: str, schema: Json, known: Iterable[Reference] = ()
    ) -> tuple[Reference, ...]:
        """The `known` references, and one for each other `maskwright:` name, fixed to a version."""
        pinned = {reference.name: reference for reference in known}
        names = dict.fromkeys(name for name in external_references(schema) if name.startswith(SCHEME))
        if len(names.keys() | pinned.keys()) > MAX_REFERENCES:
            raise InvalidRequest(f"A schema may refer to at most {MAX_REFERENCES} registered versions.")
        for name in names:
            if name not in pinned:
                version = await self.require(tenant_id, *target_of(name))
                pinned[name] = Reference(name, version.subject, version.number)
        return tuple(pinned.values())

    async def constraint_of(self, version: Version) -> Constraint:
        return (await self._link_version(version)).constraint

    async def link(self, tenant_id: str, compact_text: str, references: Sequence[Reference]) -> Linked:
        targets, size, depth = [], ENTRY_BYTES + len(compact_text), 0
        for name, subject, number in references:
            target = await self._link_version(await self.require(tenant_id, subject, number))
            targets.append((name, target.constraint))
            size, depth = size + target.size, max(depth, target.depth + 1)
            if size > MAX_LINKED_BYTES:
                raise InvalidRequest(f"With its references the schema exceeds {MAX_LINKED_BYTES >> 20} MiB.")
            if depth > MAX_REFERENCE_DEPTH:
                raise InvalidRequest(f"References between schemas go at most {MAX_REFERENCE_DEPTH} deep.")
        return Linked(Constraint("json", compact_text, tuple(targets)), size, depth)

    async def _link_version(self, version: Version) -> Linked:
        linked = self._linked.get(version.fingerprint)
        if linked is None:
            linked = await self.link(version.tenant_id, dumps(loads(version.text)), version.references)
            if linked.size <= LINKED_CACHE_BYTES:
                self._linked[version.fingerprint] = linked
        return linked


def sole_reference(schema: Json) -> str | None:
    """The name in `{"$ref": "maskwright:invoice@3"}`, if that is all there is."""
    name = schema.get("$ref") if isinstance(schema, dict) and len(schema) == 1 else None
    return name if isinstance(name, str) and name.startswith(SCHEME) and "#" not in name else None
