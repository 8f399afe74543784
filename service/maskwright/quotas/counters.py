"""Counting in this process: all there is with one replica, and the fallback while Valkey is away."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping

from maskwright.quotas.model import Tenant
from maskwright.quotas.standing import DAY, Demand, Standing, refusal, shortfall


class Counters:
    """A lease is one request's hold on a slot and on some tokens."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._standings: defaultdict[str, Standing] = defaultdict(Standing)
        self._leases: defaultdict[str, dict[str, int]] = defaultdict(dict)

    def stores(self) -> dict[str, bool]:
        return {}

    def standing(self, tenant: Tenant) -> Standing:
        standing = self._standings[tenant.id]
        standing.advance(tenant.limits, self._clock())
        return standing

    async def hold(self, tenant: Tenant, lease: str, demand: Demand) -> Standing:
        """Add the demand to the lease, or raise OverQuota and take nothing."""
        standing = self.standing(tenant)
        if short := shortfall(tenant.limits, standing, demand):
            raise refusal(tenant.limits, standing, demand, short)
        standing.requests += demand.requests
        standing.held_slots += demand.requests
        standing.held_tokens += demand.tokens
        self._record(tenant, lease, demand)
        return standing

    async def settle(self, tenant: Tenant, lease: str, spent: int) -> None:
        self._release(tenant, lease, spent)

    async def upkeep(self, recorded: Mapping[Tenant, int], day: int) -> None:
        """Raise each tenant's count for `day` to its recorded usage, and forget tenants that are gone.

        This is how the day's count survives a restart.
        """
        for tenant, tokens in recorded.items():
            standing = self.standing(tenant)
            if standing.at // DAY == day:
                standing.tokens_today = max(standing.tokens_today, tokens)
        for gone in self._standings.keys() - {tenant.id for tenant in recorded}:
            if not self._leases[gone]:
                del self._standings[gone], self._leases[gone]

    def _record(self, tenant: Tenant, lease: str, demand: Demand) -> None:
        leases = self._leases[tenant.id]
        leases[lease] = leases.get(lease, 0) + demand.tokens

    def _release(self, tenant: Tenant, lease: str, spent: int) -> None:
        standing = self.standing(tenant)
        standing.tokens += spent
        standing.tokens_today += spent
        if (held := self._leases[tenant.id].pop(lease, None)) is not None:
            standing.held_slots = max(0, standing.held_slots - 1)
            standing.held_tokens = max(0, standing.held_tokens - held)
