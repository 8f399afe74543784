"""The routes under /admin, and /usage."""

from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from pydantic import BaseModel, Field

from maskwright.errors import InvalidRequest
from maskwright.quotas.access import TENANT_HEADER, Access
from maskwright.quotas.routing import Admin, AnyCaller, admin, guarded_route
from maskwright.quotas.tenants import (
    KeyInfo,
    KeySettings,
    Label,
    Managed,
    NewKey,
    TenantInfo,
    Tenants,
    TenantSettings,
)
from maskwright.quotas.usage import GROUPS, Usage, as_csv, today

TenantName = Annotated[
    str,
    Path(
        pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$",
        max_length=253,
        description="Letters, digits, `.`, `_` and `-`.",
        examples=["billing"],
    ),
]
GROUP = f"({'|'.join(GROUPS)})"


class Problem(BaseModel):
    message: str
    code: str
    param: str | None = Field(None, description="The field at fault.")


class ProblemReply(BaseModel):
    error: Problem


PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ProblemReply, "description": "Refused; the message says why."},
    503: {"model": ProblemReply, "description": "The database is unavailable."},
}


class UsageRow(BaseModel):
    """Has those of `day`, `tenant`, `key` and `model` that the report is grouped by."""

    day: date | None = None
    tenant: str | None = None
    key: str | None = Field(None, description="The key's id.")
    model: str | None = None
    requests: int
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class UsageReport(BaseModel):
    first: date = Field(serialization_alias="from")
    last: date = Field(serialization_alias="to")
    data: list[UsageRow]


def admin_routes(access: Access, tenants: Tenants) -> APIRouter:
    router = APIRouter(
        prefix="/admin",
        tags=["Admin"],
        route_class=guarded_route(access),
        dependencies=[Depends(admin)],
        responses=PROBLEMS,
    )

    @router.get("/tenants", response_model_exclude_none=True)
    async def list_tenants() -> list[TenantInfo]:
        """Every tenant, by name. `default` always exists."""
        return await tenants.all()

    @router.put("/tenants/{name}", response_model_exclude_none=True)
    async def put_tenant(
        caller: Admin, name: TenantName, settings: TenantSettings | None = None
    ) -> TenantInfo:
        """Create a tenant, or replace its limits and models. Its keys and schemas stay."""
        return await tenants.put(caller, name, settings or TenantSettings())

    @router.get("/tenants/{name}", response_model_exclude_none=True)
    async def get_tenant(name: TenantName) -> TenantInfo:
        """A tenant's limits and models."""
        return await tenants.get(name)

    @router.delete("/tenants/{name}", status_code=204)
    async def delete_tenant(caller: Admin, name: TenantName) -> None:
        """Delete a tenant with its keys and schemas. Its usage stays, for the admin to see."""
        await tenants.delete(caller, name)

    @router.get("/tenants/{name}/keys")
    async def list_keys(name: TenantName) -> list[KeyInfo]:
        """A tenant's keys, without their secrets."""
        return await tenants.list_keys(name)

    @router.post("/tenants/{name}/keys", status_code=201)
    async def create_key(caller: Admin, name: TenantName, settings: KeySettings | None = None) -> NewKey:
        """Make a key. This reply is the only place where its secret is shown."""
        return await tenants.add_key(caller, name, settings or KeySettings())

    @router.delete("/tenants/{name}/keys/{key_id}", status_code=204)
    async def revoke_key(caller: Admin, name: TenantName, key_id: Label) -> None:
        """Revoke a key: at once on this replica, and within five seconds on the others."""
        await tenants.revoke_key(caller, name, key_id)

    @router.get("/managed")
    async def list_managed() -> Managed:
        """What Kubernetes resources manage. Writes to these get a 409, unless they come from the operator."""
        return await tenants.managed()

    @router.delete("/managed/tenants/{name}", status_code=204)
    async def release_tenant(name: TenantName) -> None:
        """Stop treating a tenant and its keys as managed. Nothing is deleted."""
        await tenants.release_tenant(name)

    @router.delete("/managed/subjects/{name}/{subject}", status_code=204)
    async def release_subject(name: TenantName, subject: Label) -> None:
        """Stop treating a tenant's subject as managed. Nothing is deleted."""
        await tenants.release_subject(name, subject)

    return router


def usage_routes(access: Access, usage: Usage) -> APIRouter:
    router = APIRouter(tags=["Usage"], route_class=guarded_route(access), responses=PROBLEMS)

    @router.get(
        "/usage",
        response_model=UsageReport,
        response_model_exclude_none=True,
        responses={200: {"content": {"text/csv": {}}}},
    )
    async def get_usage(
        request: Request,
        caller: AnyCaller,
        first: Annotated[
            date | None, Query(alias="from", description="In UTC. The default is the first of `to`'s month.")
        ] = None,
        last: Annotated[date | None, Query(alias="to", description="Included. The default is today.")] = None,
        group_by: Annotated[
            list[Annotated[str, Field(pattern=f"^{GROUP}(,{GROUP})*$")]] | None,
            Query(description="Any of `day`, `tenant`, `key` and `model`, with commas. The default is all."),
        ] = None,
        form: Annotated[Literal["json", "csv"], Query(alias="format")] = "json",
    ) -> UsageReport | Response:
        """Requests and tokens. A key sees its own tenant, and the admin token sees all."""
        last = last or today()
        first = first or last.replace(day=1)
        if first > last:
            raise InvalidRequest(f"'from' ({first}) is after 'to' ({last}).", param="from")
        groups = list(dict.fromkeys(",".join(group_by or GROUPS).split(",")))
        everyone = caller.admin and TENANT_HEADER not in request.headers
        rows = await usage.report(None if everyone else caller.account.id, first, last, groups)
        if form == "csv":
            return Response(as_csv(groups, rows), media_type="text/csv")
        return UsageReport(first=first, last=last, data=[UsageRow(**row) for row in rows])

    return router
