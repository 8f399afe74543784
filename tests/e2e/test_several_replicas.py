"""A second installation in the same cluster: two replicas of the service, on PostgreSQL and Valkey."""

import json
import os
import secrets

import pytest

from tests.e2e.application import Application, chat
from tests.e2e.release import SERVICE
from tests.support.scripted import script

INVOICE = {"vendor": "Acme", "currency": "EUR", "total": 120}
REQUEST = chat("extractor", {"$ref": "maskwright:invoice@2"}, script(texts=[json.dumps(INVOICE)]))


def start_postgresql(release):
    password = secrets.token_hex()
    initialise = (
        f"echo {password} > /tmp/password && initdb --no-sync --auth=scram-sha-256 --pwfile=/tmp/password"
    )
    admit = "echo 'host all all all scram-sha-256' >> $PGDATA/pg_hba.conf"
    address = release.run_pod(
        "postgresql",
        os.environ.get("E2E_POSTGRES_IMAGE", "postgres:17"),
        ["sh", "-c", f"{initialise} && {admit} && exec postgres -h '*' -k /tmp"],
        user=999,
        env=[{"name": "PGDATA", "value": "/tmp/data"}],
        readinessProbe={"tcpSocket": {"port": 5432}, "periodSeconds": 1},
    )
    return f"postgresql://postgres:{password}@{address}/postgres"


def start_valkey(release):
    password = secrets.token_hex()
    address = release.run_pod(
        "valkey",
        os.environ.get("E2E_VALKEY_IMAGE", "valkey/valkey:8"),
        ["valkey-server", "--save", "", "--requirepass", password],
        readinessProbe={"tcpSocket": {"port": 6379}, "periodSeconds": 1},
    )
    return f"redis://:{password}@{address}"


@pytest.fixture(scope="module")
def replicated(new_release):
    with new_release(service={"replicas": 2, "resources": {"requests": {"cpu": "50m"}}}) as second:
        second.values["database"] = {"url": start_postgresql(second)}
        second.values["valkey"] = {"url": start_valkey(second)}
        second.install()
        second.apply_example("tenant.yaml")
        with second.stand_in_model("twin", aliases=["extractor"]):
            second.wait_until_ready("tenant/billing", "outputschema/billing-invoice-2")
            yield second


def test_upgrading_the_service_under_load_fails_no_request(replicated):
    application = Application(replicated, "billing-llm")
    old = replicated.incarnations(SERVICE)

    with application.sending("/chat/completions", REQUEST, workers=8) as traffic:
        traffic.wait_for_more(8)
        replicated.upgrade("--set=service.drainSeconds=45")
        replicated.wait_until_none_is_stopping(SERVICE)
        traffic.wait_for_more(8)

    new = replicated.incarnations(SERVICE)
    assert len(old) == len(new) == 2
    assert not old & new
    assert all(document == INVOICE for document in traffic.documents())
