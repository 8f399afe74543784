"""Background upkeep that ends with its owner."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable

from maskwright.errors import Unavailable

log = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def every(seconds: float, work: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """Repeat `work` while the block runs. A round that meets an outage is left to the next one."""

    async def repeat() -> None:
        while True:
            await asyncio.sleep(seconds)
            try:
                async with working:
                    await work()
            except Unavailable:
                continue
            except Exception:  # Were this loop to end, a revoked key would work for ever.
                log.exception("Background upkeep failed, and will be tried again")

    working = asyncio.Lock()
    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        # Between rounds, since a query cut short costs its connection.
        async with working:
            task.cancel()
        await asyncio.wait([task])
