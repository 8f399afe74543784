"""The chart, rendered and installed on the real API server."""

import json

import pytest

from tests.support.cluster import CHART, CommandFailed, control_plane
from tests.support.installation import Installation, documents, model
from tests.support.programs import wait_until

SEVERAL = {
    "service": {"replicas": 2},
    "auth": {"existingSecret": "auth"},
    "database": {"existingSecret": "postgres"},
    "valkey": {"existingSecret": "valkey"},
    "imagePullSecrets": [{"name": "registry"}],
    "ingress": {"enabled": True, "host": "llm.example.com", "tlsSecretName": "tls"},
}


def render(cluster, values, *flags):
    return cluster.helm("template", "maskwright", CHART, "-f", "-", *flags, stdin=json.dumps(values))


def test_lint(cluster):
    assert "0 chart(s) failed" in cluster.helm("lint", "--strict", CHART)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"service": {"replicas": 2}}, "Several replicas cannot share SQLite"),
        ({"service": {"replicas": 2}, "database": {"url": "postgresql://db/x"}}, "need Valkey"),
        ({"database": {"url": "postgresql://db/x", "existingSecret": "s"}}, "not both"),
        ({"ingress": {"enabled": True}}, "ingress.host is needed"),
        ({"servce": {}}, "servce"),
        ({"service": {"port": "http"}}, "/service/port"),
    ],
)
def test_bad_values_fail_clearly(cluster, values, message):
    with pytest.raises(CommandFailed, match=message):
        render(cluster, values)


def test_with_existing_secrets_it_renders_the_same_twice_and_holds_no_secret(cluster):
    rendered = render(cluster, SEVERAL)
    assert rendered == render(cluster, SEVERAL)
    assert not {"Secret", "ClusterRole", "PersistentVolumeClaim"} & {
        item["kind"] for item in documents(rendered)
    }


def test_several_replicas_install_and_every_pod_passes_the_restricted_level(cluster):
    site = Installation(cluster, **SEVERAL)
    site.apply(*documents(render(cluster, SEVERAL, "--show-only", "templates/tests/service.yaml")))
    wait_until(lambda: len(site.list("pods")) == 4, "two service pods, the operator's and the test's")
    assert all(pod["spec"]["imagePullSecrets"] == [{"name": "registry"}] for pod in site.list("pods"))
    assert site.get("pdb", "maskwright")["spec"]["maxUnavailable"] == 1
    annotations = site.get("ingress", "maskwright")["metadata"]["annotations"]
    assert annotations["nginx.ingress.kubernetes.io/proxy-buffering"] == "off"


def test_urls_given_as_values_reach_the_service_through_secrets(cluster):
    url = "postgresql://user:p%40ss'\"{{word}}@db/maskwright"
    site = Installation(cluster, database={"url": url}, valkey={"url": "redis://valkey:6379"})
    assert site.environment("maskwright")["MASKWRIGHT_DATABASE_URL"] == url
    assert "p%40ss" not in json.dumps(site.get("deployment", "maskwright"))


@pytest.mark.parametrize(
    ("account", "request_"),
    [
        ("maskwright", "get secrets"),
        ("maskwright", "list pods"),
        ("maskwright-operator", "patch structuredmodels"),
        ("maskwright-operator", "delete persistentvolumeclaims"),
        ("maskwright-operator", "create pods"),
        ("maskwright-operator", "list secrets -n default"),
    ],
)
def test_rights_that_are_not_given(release, account, request_):
    user = f"--as=system:serviceaccount:{release.namespace}:{account}"
    assert release.kubectl("auth", "can-i", "list", "services", user).strip() == "yes"
    with pytest.raises(CommandFailed):
        release.kubectl("auth", "can-i", *request_.split(), user)


def test_upgrading_keeps_the_credentials_and_uninstalling_keeps_the_data_and_the_crds(tmp_path):
    with control_plane(tmp_path) as empty:
        site = Installation(empty, crds={"install": True})
        credentials, claim = site.get("secret", "maskwright-auth")["data"], site.get("pvc", "maskwright-data")
        site.kubectl("wait", "--for=condition=Established", "crd", "--all")
        site.apply(model("survivor"))
        notes = site.upgrade(crds={"install": True}, image={"tag": "next"})
        assert f"kubectl -n {site.namespace} port-forward service/maskwright" in notes

        site.helm("uninstall", "maskwright", "--timeout=60s", "--wait")
        assert site.list("deployments") == []
        assert site.get("structuredmodel", "survivor")

        site.upgrade(crds={"install": True})
        assert site.get("secret", "maskwright-auth")["data"] == credentials
        assert site.get("pvc", "maskwright-data")["metadata"]["uid"] == claim["metadata"]["uid"]
