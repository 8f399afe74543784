"""Whose job gets the next free worker."""

import asyncio
from collections import Counter, deque


class Turns:
    """Shares a number of places: the least busy tenant goes first, and only an idle one gets the last."""

    def __init__(self, places: int) -> None:
        self._free = places
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    def waiting(self, tenant: str | None = None) -> int:
        if tenant is None:
            return sum(map(len, self._waiting.values()))
        return len(self._waiting.get(tenant, ()))

    async def take(self, tenant: str) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(tenant, deque()).append(turn)
        self._grant()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.give_back(tenant)
            elif turn in (queue := self._waiting.get(tenant, deque())):
                queue.remove(turn)
                if not queue:
                    del self._waiting[tenant]
            raise

    def give_back(self, tenant: str) -> None:
        self._free += 1
        self._held -= Counter([tenant])
        self._grant()

    def _grant(self) -> None:
        while self._free and self._waiting:
            tenant = min(self._waiting, key=self._held.__getitem__)
            if self._free == 1 and self._held[tenant]:
                return
            # Taken out and put back, so that among equals this tenant is now last.
            queue = self._waiting.pop(tenant)
            turn = queue.popleft()
            if queue:
                self._waiting[tenant] = queue
            if not turn.cancelled():
                self._free -= 1
                self._held[tenant] += 1
                turn.set_result(None)
