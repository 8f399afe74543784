"""Choosing an engine for a request."""

from collections.abc import Sequence
from itertools import count

from cachetools import LRUCache

from maskwright.engines.fleet import Engine

REMEMBERED_PREFIXES = 20_000
# A warm prefix cache is worth a queue this much longer than the shortest.
OVERLOAD_FACTOR = 1.25
OVERLOAD_SLACK = 2


class Balancer:
    """The least-loaded engine, unless one that has seen the prompt's prefix is nearly as free."""

    def __init__(self) -> None:
        self._seen: LRUCache[int, str] = LRUCache(REMEMBERED_PREFIXES)
        self._turns = count(1)

    def choose(self, engines: Sequence[Engine], prefix: int | None) -> Engine:
        if len(engines) == 1:
            return engines[0]
        chosen = min(engines, key=lambda engine: (engine.in_flight, engine.last_turn))
        if prefix is not None:
            url = self._seen.get(prefix)
            warm = next((engine for engine in engines if engine.url == url), None)
            if warm and warm.in_flight <= chosen.in_flight * OVERLOAD_FACTOR + OVERLOAD_SLACK:
                chosen = warm
            self._seen[prefix] = chosen.url
        chosen.last_turn = next(self._turns)
        return chosen
