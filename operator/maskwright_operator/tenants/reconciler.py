"""Brings one tenant's limits and keys in the service up to date with its Tenant."""

from collections.abc import Collection
from http import HTTPStatus

from maskwright_operator.kinds import SECRETS, TENANTS, Object, name_of
from maskwright_operator.resources.tenant import Key, TenantSpec
from maskwright_operator.runtime.api import Api
from maskwright_operator.runtime.cache import Cache
from maskwright_operator.runtime.children import Children
from maskwright_operator.runtime.status import NotReady, Reporter, State, fault
from maskwright_operator.tenants.keys import key_in, key_secret, new_key
from maskwright_operator.tenants.service import Refused, Service


class TenantReconciler:
    def __init__(self, api: Api, cache: Cache, children: Children, service: Service) -> None:
        self._cache = cache
        self._children = children
        self._service = service
        self._reporter = Reporter(api, cache)

    async def __call__(self, name: str) -> None:
        tenant = self._cache.get(TENANTS, name)
        if not tenant or "deletionTimestamp" in tenant["metadata"]:
            await self._release(name)
            return
        spec = TenantSpec.model_validate(tenant.get("spec", {}))
        try:
            await self._sync(tenant, spec)
        except Refused as refusal:
            await self._reporter.report(TENANTS, tenant, {}, Ready=fault("Refused", str(refusal)))
        except NotReady as problem:
            await self._reporter.report(TENANTS, tenant, {}, Ready=problem.state)
            raise
        else:
            ready = State(True, "Synced", "Its limits and keys are in force.")
            await self._reporter.report(TENANTS, tenant, {"keys": len(spec.keys)}, Ready=ready)

    async def _sync(self, tenant: Object, spec: TenantSpec) -> None:
        """Every call is idempotent, so the same steps refill a database that was lost."""
        name = name_of(tenant)
        body = spec.model_dump(include={"limits", "models"}, exclude_none=True)
        await self._service.call("PUT", "admin", "tenants", name, body=body)
        issued: set[str] = set()
        failed: dict[str, NotReady | Refused] = {}
        for key in spec.keys:
            try:
                issued.add(await self._issue(tenant, key))
            except (NotReady, Refused) as problem:  # One key's trouble must not put off another's revocation.
                failed[key.name] = problem
        await self._revoke_all(name, but_ids=issued, but_names=failed)
        await self._children.prune(tenant, SECRETS, keep={key.secret_name for key in spec.keys})
        if failed:
            raise next(iter(failed.values()))

    async def _issue(self, tenant: Object, key: Key) -> str:
        """The Secret is written first, so that a crash cannot leave a key in force that nobody holds."""
        secret = key_in(await self._children.find(tenant, SECRETS, key.secret_name)) or new_key()
        await self._children.ensure(
            tenant, SECRETS, key_secret(tenant, key.secret_name, secret, self._service.url)
        )
        body = {"name": key.name, "scopes": key.scopes, "key": secret}
        stored = await self._service.call("POST", "admin", "tenants", name_of(tenant), "keys", body=body)
        return str(stored["id"])

    async def _revoke_all(
        self, name: str, but_ids: Collection[str] = (), but_names: Collection[str] = ()
    ) -> None:
        for key in await self._service.call("GET", "admin", "tenants", name, "keys"):
            if key["managed"] and key["id"] not in but_ids and key["name"] not in but_names:
                await self._service.call("DELETE", "admin", "tenants", name, "keys", key["id"])

    async def _release(self, name: str) -> None:
        """The mark goes last: while it is there, a resync brings us back here."""
        try:
            await self._revoke_all(name)
            await self._service.call("DELETE", "admin", "managed", "tenants", name)
        except Refused as refusal:
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise
