"""Puts the parts of this package together, and runs their upkeep."""

import contextlib
import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass

from fastapi import APIRouter

from maskwright.errors import Unavailable
from maskwright.quotas.access import Access
from maskwright.quotas.counters import Counters
from maskwright.quotas.reservations import Quotas
from maskwright.quotas.routes import admin_routes, usage_routes
from maskwright.quotas.tenants import Tenants
from maskwright.quotas.usage import Usage
from maskwright.storage import Database
from maskwright.storage.periodic import every

log = logging.getLogger(__name__)

FLUSH_SECONDS = 1
UPKEEP_SECONDS = 2


@dataclass(frozen=True)
class Control:
    access: Access
    quotas: Quotas
    router: APIRouter


@contextlib.asynccontextmanager
async def open_control(
    database: Database, valkey_url: str | None, admin_token: str | None
) -> AsyncIterator[Control]:
    tenants, access, usage = Tenants(database), Access(database, admin_token), Usage(database)
    await tenants.ensure_default()
    await database.follow(access.follow)
    router = APIRouter()
    router.include_router(admin_routes(access, tenants))
    router.include_router(usage_routes(access, usage))
    async with contextlib.AsyncExitStack() as stack:
        counters = Counters()
        if valkey_url:
            # Imported here: its client takes memory that a single replica can spare.
            from maskwright.quotas.valkey import open_shared_counters

            counters = await stack.enter_async_context(open_shared_counters(valkey_url))
        quotas = Quotas(database, access, counters, usage)
        await quotas.read_totals()
        await quotas.upkeep()
        stack.push_async_callback(last_flush, usage)
        await stack.enter_async_context(every(FLUSH_SECONDS, usage.flush))
        await stack.enter_async_context(every(UPKEEP_SECONDS, quotas.read_totals))
        await stack.enter_async_context(every(UPKEEP_SECONDS, quotas.upkeep))
        yield Control(access, quotas, router)


async def last_flush(usage: Usage) -> None:
    try:
        await usage.flush()
    except Unavailable:
        log.error("Stopping while the database is unavailable: usage since the outage began is lost")
