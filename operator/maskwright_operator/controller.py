"""Turns changes into reconciles: kopf watches, the cache remembers, and a queue for each kind does the work."""

import asyncio
import logging
from collections.abc import Hashable, Iterable
from typing import Any

import httpx2
import kopf

from maskwright_operator.kinds import MODELS, SCHEMAS, SECRETS, TENANTS, WATCHED, Kind, Object
from maskwright_operator.models.reconciler import ModelReconciler
from maskwright_operator.runtime.api import Api
from maskwright_operator.runtime.cache import Cache
from maskwright_operator.runtime.children import Children
from maskwright_operator.runtime.queue import Metrics, WorkQueue
from maskwright_operator.settings import Settings

logger = logging.getLogger(__name__)

WORKERS_PER_KIND = 4


class Controller:
    def __init__(self, api: Api, settings: Settings, metrics: Metrics) -> None:
        self._api = api
        self._settings = settings
        self._cache = Cache()
        self._children = Children(api, self._cache)
        models = ModelReconciler(api, self._cache, self._children, settings)
        self._queues = {MODELS: WorkQueue(MODELS.name, models, metrics)}

    def watch(self, registry: kopf.OperatorRegistry, settings: kopf.OperatorSettings) -> None:
        """Only event handlers: kopf's other kinds write annotations and finalizers to what they handle."""
        for kind, label in WATCHED.items():
            selector = (kind.group, kind.version, kind.plural)
            if label:
                settings.watching.label_selectors[selector] = label
            kopf.on.event(*selector, id=kind.plural, param=kind, registry=registry)(self._on_event)

    async def _on_event(self, *, event: kopf.RawEvent, param: Any, **_: Any) -> None:
        resource: Object = dict(event["object"])
        self._enqueue(param, self._cache.record(param, resource, deleted=event["type"] == "DELETED"))

    def _enqueue(self, kind: Kind, keys: Iterable[Hashable]) -> None:
        owner = {SECRETS: TENANTS, TENANTS: TENANTS, SCHEMAS: SCHEMAS}.get(kind, MODELS)
        for key in keys:
            if owner in self._queues:
                self._queues[owner].add(key)

    async def resync(self) -> None:
        """List everything and reconcile everything, for what no watch reports."""
        for kind, label in WATCHED.items():
            self._enqueue(kind, self._cache.replace(kind, *await self._api.list(kind, label)))
        self._children.forget_deleted()
        for kind in self._queues:
            self._enqueue(kind, self._cache.keys(kind))

    async def run(self) -> None:
        """Call `resync` first: a reconcile takes what the cache lacks to be deleted."""
        async with asyncio.TaskGroup() as tasks:
            for queue in self._queues.values():
                for _ in range(WORKERS_PER_KIND):
                    tasks.create_task(queue.work())
            while True:
                await asyncio.sleep(self._settings.resync_seconds)
                try:
                    await self.resync()
                except httpx2.HTTPError as error:
                    logger.warning("The API server could not be listed: %r", error)
