"""Brings one StructuredModel's objects and status up to date."""

import contextlib
from datetime import UTC, datetime, timedelta

import httpx2
from cachetools import LRUCache

from maskwright_operator.kinds import (
    BUDGETS,
    DEPLOYMENTS,
    MODEL_LABEL,
    MODELS,
    PODS,
    POLICIES,
    SECRETS,
    SERVICES,
    Object,
    name_of,
)
from maskwright_operator.models import diagnosis, manifests
from maskwright_operator.resources.structured_model import ModelSpec
from maskwright_operator.runtime.api import Api
from maskwright_operator.runtime.cache import Cache
from maskwright_operator.runtime.children import Children
from maskwright_operator.runtime.status import NotReady, Reporter, State, fault
from maskwright_operator.settings import Settings

# vLLM prints two long tracebacks after the cause, so the kubelet's 2 kB termination message misses it.
CRASH_LOG_LINES = 400


class ModelReconciler:
    def __init__(self, api: Api, cache: Cache, children: Children, settings: Settings) -> None:
        self._api = api
        self._cache = cache
        self._children = children
        self._settings = settings
        self._reporter = Reporter(api, cache)
        self._last_words: LRUCache[diagnosis.Crash, str] = LRUCache(1024)

    async def __call__(self, name: str) -> None:
        model = self._cache.get(MODELS, name)
        if not model or "deletionTimestamp" in model["metadata"]:
            return
        spec = ModelSpec.model_validate(model["spec"])
        pods = self._cache.group(PODS, name)
        try:
            deployment = await self._apply(model, spec, pods)
        except NotReady as problem:
            running = self._cache.get(DEPLOYMENTS, manifests.child_name(model)) or {}
            await self._report(model, running, problem.state)
            raise
        await self._read_crash_logs(pods)
        ready = diagnosis.readiness(deployment, pods, self._last_words)
        if not ready.holds:
            ready = await self._missing_secret(deployment) or ready
        await self._report(model, deployment, ready)

    async def _apply(self, model: Object, spec: ModelSpec, pods: list[Object]) -> Object:
        settings, ensure = self._settings, self._children.ensure
        if settings.network_policy:  # First, so that no pod is ever open to all.
            await ensure(model, POLICIES, manifests.network_policy(model, settings))
        else:
            await self._children.prune(model, POLICIES, keep=set())
        await ensure(model, SERVICES, manifests.service(model, spec, settings))
        stuck = diagnosis.is_stuck(
            self._cache.get(DEPLOYMENTS, manifests.child_name(model)) or {},
            pods,
            datetime.now(UTC),
            patience=timedelta(seconds=settings.disruption_patience_seconds),
            start=timedelta(seconds=settings.engine_start_seconds),
        )
        await ensure(model, BUDGETS, manifests.disruption_budget(model, settings, stuck=stuck))
        return await ensure(model, DEPLOYMENTS, manifests.deployment(model, spec, settings))

    async def _read_crash_logs(self, pods: list[Object]) -> None:
        for crash, previous in diagnosis.crashes(pods).items():
            if crash not in self._last_words:
                self._last_words[crash] = ""  # Asked once: the termination message stands in for a lost log.
                with contextlib.suppress(httpx2.HTTPError):
                    log = await self._api.log_tail(
                        crash.pod, crash.container, previous=previous, lines=CRASH_LOG_LINES
                    )
                    if not log.startswith(
                        "unable to retrieve container logs"
                    ):  # The kubelet says so with a 200.
                        self._last_words[crash] = diagnosis.error_line(log)

    async def _missing_secret(self, deployment: Object) -> State | None:
        """The kubelet would say so too, but only after it has pulled an image of many gigabytes."""
        for name, key in diagnosis.required_secrets(deployment):
            if name == self._settings.engine_key_secret:
                continue  # The operator could not have started without it.
            secret = await self._api.get(SECRETS, name)
            if not secret:
                return fault("SecretMissing", f"Secret {name} does not exist.")
            if key and key not in secret.get("data", {}):
                return fault("SecretMissing", f"Secret {name} has no key {key}.")
        return None

    async def _report(self, model: Object, deployment: Object, ready: State) -> None:
        counts = deployment.get("status", {})
        fields = {
            "replicas": counts.get("replicas", 0),
            "readyReplicas": counts.get("readyReplicas", 0),
            "selector": f"{MODEL_LABEL}={name_of(model)}",
        }
        await self._reporter.report(
            MODELS, model, fields, Ready=ready, Available=diagnosis.availability(deployment)
        )
