"""Registers the OutputSchemas of one subject, oldest version first."""

import asyncio
from http import HTTPStatus

from maskwright_operator.kinds import SCHEMAS, Object, condition_of
from maskwright_operator.resources.output_schema import SchemaSpec
from maskwright_operator.runtime.api import Api
from maskwright_operator.runtime.cache import Cache
from maskwright_operator.runtime.status import MESSAGE_LIMIT, NotReady, Reporter, State, fault
from maskwright_operator.tenants.schema_text import Unreadable, as_json
from maskwright_operator.tenants.service import Refused, Service

INCOMPATIBLE = 40901
REASONS: dict[int, str] = {
    HTTPStatus.NOT_FOUND: "TenantMissing",
    HTTPStatus.CONFLICT: "VersionTaken",
    HTTPStatus.TOO_MANY_REQUESTS: "OverQuota",
}
FINDINGS_SHOWN = 50


def is_registered(schema: Object) -> bool:
    return condition_of(schema, "Ready").get("status") == "True"


def report_fields(report: Object) -> Object:
    findings = [
        {field: finding[field][:MESSAGE_LIMIT] for field in ("pointer", "message")}
        for finding in report.get("findings", [])[:FINDINGS_SHOWN]
    ]
    fields = {
        "version": report.get("version"),
        "enforcement": report.get("enforcement"),
        "findings": findings,
    }
    return {name: value for name, value in fields.items() if value}


def reason_for(refusal: Refused) -> str:
    if refusal.body.get("error_code") == INCOMPATIBLE:
        return "Incompatible"
    return REASONS.get(refusal.status, "Refused")


class SubjectReconciler:
    def __init__(self, api: Api, cache: Cache, service: Service) -> None:
        self._cache = cache
        self._service = service
        self._reporter = Reporter(api, cache)

    async def __call__(self, key: tuple[str, str]) -> None:
        schemas = sorted(self._cache.group(SCHEMAS, key), key=lambda schema: schema["spec"]["version"])
        if not schemas:
            await self._release(*key)
        try:
            for schema in schemas:
                ready, fields = await self._register(SchemaSpec.model_validate(schema["spec"]))
                await self._reporter.report(SCHEMAS, schema, fields, Ready=ready)
        except NotReady as problem:
            # What is stored stays stored while the service restarts.
            for schema in self._cache.group(SCHEMAS, key):
                if not is_registered(schema):
                    await self._reporter.report(SCHEMAS, schema, {}, Ready=problem.state)
            raise

    async def _register(self, spec: SchemaSpec) -> tuple[State, Object]:
        """The registry writes nothing for a version that it holds, so this also refills a lost database."""
        try:
            text = await asyncio.to_thread(as_json, spec.text)
            body = {"schema": text, "version": spec.version, "compatibility": spec.compatibility}
            report = await self._service.call(
                "POST", "subjects", spec.subject, "versions", body=body, tenant=spec.tenant
            )
        except Unreadable as error:
            return fault("Refused", str(error)), {}
        except Refused as refusal:
            return fault(reason_for(refusal), str(refusal)), report_fields(refusal.body)
        message = f"Requests can refer to it as maskwright:{spec.subject}@{spec.version}."
        return State(True, "Registered", message), report_fields(report)

    async def _release(self, tenant: str, subject: str) -> None:
        try:
            await self._service.call("DELETE", "admin", "managed", "subjects", tenant, subject)
        except Refused as refusal:
            if refusal.status != HTTPStatus.NOT_FOUND:
                raise
