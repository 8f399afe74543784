"""Adding a version: plan it, compare it with its neighbours, and give it a number."""

import asyncio
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from sqlalchemy import func, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from maskwright.errors import Conflict, InvalidRequest, NotFound, Unavailable
from maskwright.grammar import ConstraintRefused, Planner, SandboxLimit, compatibility, dumps
from maskwright.grammar.model import Constraint, Json, Plan, Style
from maskwright.quotas import Caller, OverQuota
from maskwright.registry import levels
from maskwright.registry.catalog import Catalog
from maskwright.registry.errors import Incompatible, InvalidSchema, SchemaNotFound
from maskwright.registry.levels import Comparison
from maskwright.registry.model import MAX_VERSION, SCHEME, Reference, State, Version, fingerprint_of
from maskwright.registry.selectors import LIVE, STORED, ByNumber, first, versions_in, why_missing
from maskwright.storage import Database, Write
from maskwright.storage.tables import referrers, tenants, versions

# A round is repeated only when another replica has added a version meanwhile.
MAX_ROUNDS = 100


@dataclass(frozen=True)
class Draft:
    """A schema as it was submitted."""

    text: str
    schema: Json
    references: tuple[tuple[str, str, int | None], ...] = ()
    number: int | None = None
    level: str | None = None


@dataclass(frozen=True)
class Candidate:
    draft: Draft
    references: tuple[Reference, ...]
    fingerprint: str
    constraint: Constraint


class Registered(NamedTuple):
    schema_id: int
    number: int
    plan: Plan


class Registrar:
    def __init__(self, database: Database, catalog: Catalog, planner: Planner) -> None:
        self._database = database
        self._catalog = catalog
        self._planner = planner
        self._turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def register(self, caller: Caller, subject: str, draft: Draft) -> Registered:
        candidate = await self._prepare(caller, subject, draft)
        plan = await self._plan(caller, candidate)
        passed: set[Comparison] = set()
        # Comparing takes time, so it happens outside the transaction, which then looks again.
        async with self._turns.setdefault((caller.account.id, subject), asyncio.Lock()):
            for _ in range(MAX_ROUNDS):
                async with self._database.write() as write:
                    if equal := await find_equal(write.connection, caller, subject, candidate):
                        await claim_or_roll_back(write.connection, caller, subject)
                        return Registered(equal.schema_id, equal.number, plan)
                    await levels.check_may_write(write.connection, caller, subject)
                    number = await number_for(write.connection, caller, subject, candidate)
                    needed = await comparisons_for(write.connection, caller, subject, number, draft.level)
                    pending = [comparison for comparison in needed if comparison not in passed]
                    if not pending:
                        return Registered(
                            await store(write, caller, subject, number, candidate), number, plan
                        )
                    await write.connection.rollback()
                if problems := await self._compare(caller, subject, candidate, pending):
                    raise incompatible(subject, problems)
                passed.update(pending)
        raise Unavailable(f"Subject {subject!r} is changing too fast to compare with. Try again.")

    async def look_up(self, caller: Caller, subject: str, draft: Draft, deleted: bool) -> Version:
        states = STORED if deleted else LIVE
        candidate = await self._prepare(caller, subject, draft)
        equal = versions_in(states, subject=subject, fingerprint=candidate.fingerprint)
        async with self._database.connect() as connection:
            if found := await first(connection, equal.order_by(versions.c.revision.desc()).limit(1)):
                return found
            latest = ByNumber(caller.account.id, subject, None, states)
            if await first(connection, latest.query()) is None:
                raise await why_missing(connection, latest)
        raise SchemaNotFound(f"No version of {subject!r} equals this schema. The order of keys counts.")

    async def problems_with(self, caller: Caller, subject: str, draft: Draft) -> list[dict[str, Any]]:
        """What registering would be refused for."""
        candidate = await self._prepare(caller, subject, draft)
        await self._plan(caller, candidate)
        async with self._database.connect() as connection:
            if await find_equal(connection, caller, subject, candidate):
                return []
            number = draft.number or MAX_VERSION + 1
            needed = await comparisons_for(connection, caller, subject, number, draft.level)
        return await self._compare(caller, subject, candidate, needed)

    async def problems_against(self, caller: Caller, old: Version, draft: Draft) -> list[dict[str, Any]]:
        candidate = await self._prepare(caller, old.subject, draft)
        await self._plan(caller, candidate)
        async with self._database.connect() as connection:
            level = draft.level or await levels.level_in_force(connection, old.tenant_id, old.subject)
        needed = levels.comparisons(old.number + 1, level, {old.number: level})
        return await self._compare(caller, old.subject, candidate, needed)

    async def _prepare(self, caller: Caller, subject: str, draft: Draft) -> Candidate:
        tenant_id = caller.account.id
        await self._database.poll()  # "Latest" must take in what another replica has just acknowledged.
        known = await self._earlier_pins(tenant_id, subject, draft)
        try:
            for name, target, number in draft.references:
                version = await self._catalog.require(tenant_id, target, number)
                known.append(Reference(name, target, version.number))
            references = await self._catalog.pin(tenant_id, draft.schema, known)
            compact = dumps(draft.schema)
            linked = await self._catalog.link(tenant_id, compact, references)
        except (NotFound, InvalidRequest) as error:
            raise InvalidSchema(error.message) from error
        return Candidate(draft, references, fingerprint_of(tenant_id, compact, references), linked.constraint)

    async def _earlier_pins(self, tenant_id: str, subject: str, draft: Draft) -> list[Reference]:
        """Sent again under its number, a schema keeps the versions that were the latest the first time."""
        if draft.number is None:
            return []
        async with self._database.connect() as connection:
            stored = await first(connection, ByNumber(tenant_id, subject, draft.number, STORED).query())
        return [each for each in stored.references if each.name.startswith(SCHEME)] if stored else []

    async def _plan(self, caller: Caller, candidate: Candidate) -> Plan:
        plan = await self._planner.plan(candidate.constraint, Style(), caller.tenant)
        if plan.enforcement == "refused":
            refusal = ConstraintRefused.of(plan, "schema")
            raise InvalidSchema(refusal.message, details={"enforcement": "refused", **refusal.details})
        return plan

    async def _compare(
        self, caller: Caller, subject: str, candidate: Candidate, needed: Iterable[Comparison]
    ) -> list[dict[str, Any]]:
        """The problems with the first version that has any."""
        for other, level, other_is_newer in needed:
            try:
                version = await self._catalog.require(caller.account.id, subject, other)
            except NotFound:
                continue  # It was deleted meanwhile.
            pair = [candidate.constraint, await self._catalog.constraint_of(version)]
            new, old = reversed(pair) if other_is_newer else pair
            try:
                found = await self._planner.run(compatibility.compare, new, old, level, tenant=caller.tenant)
            except SandboxLimit as error:
                found = [unproved(level, error)]
            if found:
                return [{"version": other, "level": level, **asdict(each)} for each in found]
        return []


def unproved(level: str, error: SandboxLimit) -> compatibility.Incompatibility:
    message = (
        f"We could not prove compatibility: {error.message.rstrip('.')}. "
        "Register it under a new subject, or set another compatibility level."
    )
    return compatibility.Incompatibility(level.removesuffix("_TRANSITIVE"), "", message, None)


def explain(problem: dict[str, Any]) -> str:
    example = problem["example"]
    shown = f" Example: {example}" if example and example not in problem["message"] else ""
    return f"Against version {problem['version']} ({problem['level']}): {problem['message']}{shown}"


def incompatible(subject: str, problems: list[dict[str, Any]]) -> Incompatible:
    return Incompatible(
        f"The schema is incompatible with subject {subject!r}. {' '.join(map(explain, problems[:3]))}",
        details={"incompatibilities": problems},
    )


async def find_equal(
    connection: AsyncConnection, caller: Caller, subject: str, candidate: Candidate
) -> Version | None:
    query = versions_in(LIVE, subject=subject, fingerprint=candidate.fingerprint)
    if candidate.draft.number:
        query = query.filter_by(version=candidate.draft.number)
    return await first(connection, query.order_by(versions.c.revision.desc()).limit(1))


async def claim_or_roll_back(connection: AsyncConnection, caller: Caller, subject: str) -> None:
    """Registering an equal schema writes nothing, except that the operator may adopt the subject."""
    if caller.manager and not await levels.is_managed(connection, caller.account.id, subject):
        await levels.change_settings(connection, caller.account.id, subject, managed=True)
    else:
        await connection.rollback()


async def number_for(connection: AsyncConnection, caller: Caller, subject: str, candidate: Candidate) -> int:
    identity = {"tenant_id": caller.account.id, "subject": subject}
    number = candidate.draft.number
    if number is None:
        last: int = await connection.scalar(select(func.max(versions.c.version)).filter_by(**identity)) or 0
        if last == MAX_VERSION:
            raise Conflict(f"Subject {subject!r} has used its last version number. Use a new subject.")
        return last + 1
    query = select(versions.c.state, versions.c.fingerprint).filter_by(**identity, version=number)
    taken = (await connection.execute(query)).first()
    if taken and tuple(taken) != (State.DELETED, candidate.fingerprint):
        fate = "was permanently deleted" if taken.state == State.PURGED else "holds another schema"
        raise Conflict(
            f"Version {number} of {subject!r} {fate}, and versions never change. Use a new number."
        )
    return number


async def comparisons_for(
    connection: AsyncConnection, caller: Caller, subject: str, number: int, own_level: str | None
) -> list[Comparison]:
    in_force = await levels.level_in_force(connection, caller.account.id, subject)
    level = own_level or in_force
    live = versions_in(
        LIVE, versions.c.version, versions.c.compatibility, tenant_id=caller.account.id, subject=subject
    )
    older = live.where(versions.c.version <= number - 1).order_by(versions.c.version.desc())
    rows = [*await connection.execute(older if levels.is_transitive(level) else older.limit(1))]
    if number < MAX_VERSION:
        rows += await connection.execute(live.where(versions.c.version > number))
    return levels.comparisons(number, level, {row.version: row.compatibility or in_force for row in rows})


async def store(write: Write, caller: Caller, subject: str, number: int, candidate: Candidate) -> int:
    """Returns the schema's id."""
    connection, tenant_id = write.connection, caller.account.id
    identity = {"tenant_id": tenant_id, "subject": subject, "version": number}
    targets = {(reference.subject, reference.version) for reference in candidate.references}
    for target in targets:
        if await first(connection, ByNumber(tenant_id, *target).query()) is None:
            raise InvalidSchema(
                f"Version {target[1]} of {target[0]!r}, which it refers to, has been deleted."
            )
    if caller.manager:
        await levels.change_settings(connection, tenant_id, subject, managed=True)
    live = {"state": State.LIVE, "revision": write.revision, "compatibility": candidate.draft.level}
    restore = update(versions).filter_by(**identity).values(live).returning(versions.c.schema_id)
    if restored := await connection.scalar(restore):
        return int(restored)
    schema_id = await take_id(connection, caller, candidate)
    content = {
        "fingerprint": candidate.fingerprint,
        "refs": candidate.references,
        "text": candidate.draft.text,
    }
    await connection.execute(insert(versions).values(**identity, **live, **content, schema_id=schema_id))
    if targets:
        rows = [{**identity, "target_subject": name, "target_version": version} for name, version in targets]
        await connection.execute(insert(referrers), rows)
    return schema_id


async def take_id(connection: AsyncConnection, caller: Caller, candidate: Candidate) -> int:
    """Count one more version against the quota. The same text has the same id under every subject."""
    twin = versions_in(
        STORED, versions.c.schema_id, fingerprint=candidate.fingerprint, text=candidate.draft.text
    )
    shared: int | None = await connection.scalar(twin.limit(1))
    count = update(tenants).filter_by(id=caller.account.id)
    count = count.values(
        stored_versions=tenants.c.stored_versions + 1,
        last_schema_id=tenants.c.last_schema_id + (0 if shared else 1),
    )
    row = (await connection.execute(count.returning(tenants))).one()
    allowed = row.limits.get("schemas")
    if allowed is not None and row.stored_versions > allowed:
        raise OverQuota(
            f"Over the limit schemas: {row.stored_versions - 1} of {allowed} versions are stored. "
            "Delete one permanently, or ask for a higher limit.",
            "schemas",
            retry_after=None,
        )
    return shared or int(row.last_schema_id)
