"""The Secret that holds a key. It is the only copy: the service keeps a hash."""

import base64
import re
import secrets

from maskwright_operator.kinds import SECRETS, TENANT_LABEL, Object, child_of, name_of

ACCEPTABLE_KEY = re.compile(rb"[!-~]{24,255}")


def new_key() -> str:
    return f"mw-{secrets.token_urlsafe(32)}"


def key_in(secret: Object | None) -> str | None:
    stored = base64.b64decode((secret or {}).get("data", {}).get("api-key", ""))
    return stored.decode() if ACCEPTABLE_KEY.fullmatch(stored) else None


def key_secret(tenant: Object, name: str, key: str, service_url: str) -> Object:
    values = {"api-key": key, "base-url": f"{service_url}/v1"}
    data = {field: base64.b64encode(value.encode()).decode() for field, value in values.items()}
    return child_of(tenant, SECRETS, name, {TENANT_LABEL: name_of(tenant)}) | {"data": data}
