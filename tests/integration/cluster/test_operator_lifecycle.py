"""What happens when the operator stops, starts, or is told something new."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.cluster import CommandFailed
from tests.support.installation import Installation, cluster_with_crds, model, resource
from tests.support.programs import free_port, wait_until

EVERYTHING = "structuredmodels,deployments,services,poddisruptionbudgets,networkpolicies,pods"


def versions(site):
    return {item["metadata"]["uid"]: item["metadata"]["resourceVersion"] for item in site.list(EVERYTHING)}


def total(metrics, name, counts):
    families = text_string_to_metric_families(
        "\n".join(line for line in metrics.splitlines() if name in line)
    )
    return sum(s.value for family in families for s in family.samples if s.name == name and counts(s.labels))


def writes(site):
    """Counted by the API server, which also counts an apply that changes nothing."""

    def is_ours(labels):
        request = labels["verb"], labels["group"], labels["resource"]
        return labels["verb"] == "APPLY" or request == ("POST", "", "events")

    return total(site.kubectl("get", "--raw", "/metrics"), "apiserver_request_total", is_ours)


def after_more_reconciles(site, count):
    def reconciles():
        name = "maskwright_operator_reconcile_seconds_count"
        return total(site.metrics(), name, lambda labels: labels["kind"] == "StructuredModel")

    target = reconciles() + count
    wait_until(lambda: reconciles() >= target, "resyncs")


def test_a_steady_state_makes_no_writes_and_a_restart_changes_nothing(site, node):
    # The server stores this quantity as 500m, which must not look like drift.
    resources = {"containers": [{"name": "vllm", "resources": {"requests": {"cpu": "0.5"}}}]}
    with site.operator(MASKWRIGHT_RESYNC_SECONDS="0.2") as operator:
        site.apply(model("steady", podTemplate={"spec": resources}))
        node.serve("steady")
        after_more_reconciles(site, 5)
        before, written = versions(site), writes(site)
        after_more_reconciles(site, 5)
        assert writes(site) == written
    assert operator.returncode == 0

    with site.operator(MASKWRIGHT_RESYNC_SECONDS="0.2"):
        after_more_reconciles(site, 3)
    assert versions(site) == before


def test_deletion_needs_no_operator_and_changes_made_meanwhile_are_caught_up(site):
    with site.operator():
        site.apply(model("doomed"), model("edited"), resource("Tenant", "team"))
        site.wait_for("smodel", "doomed", "Unschedulable")
        site.wait_for("smodel", "edited", "Unschedulable")

    site.kubectl("delete", "structuredmodel/doomed", "tenant/team", "--timeout=20s")
    wait_until(lambda: not site.list(EVERYTHING, "-l", "maskwright.dev/model=doomed"), "garbage collection")
    site.kubectl("set", "env", "deployment/edited-engine", "ADDED=by-hand")

    with site.operator():
        wait_until(lambda: "ADDED" not in json.dumps(site.get("deployment", "edited-engine")), "the repair")


def test_a_deletion_that_an_expired_watch_missed_is_repaired(tmp_path):
    with cluster_with_crds(tmp_path) as cluster:
        site = Installation(cluster, operator={"resyncSeconds": 2})
        with site.operator() as operator:
            site.apply(model("missed", replicas=0))
            site.wait_for("smodel", "missed", "ScaledToZero")
            operator.send_signal(signal.SIGSTOP)
            # The first restart cuts the watches, and the second forgets what they would have said.
            cluster.restart_api_server()
            site.kubectl("delete", "service", "missed-engine")
            cluster.restart_api_server()
            operator.send_signal(signal.SIGCONT)
            wait_until(lambda: site.get("service", "missed-engine"), "the repair")


def test_a_chart_upgrade_leaves_pinned_models_running(cluster):
    site = Installation(cluster)
    pinned = {"image": "vllm/vllm-openai:v0.35.0", "pluginImage": "maskwright:0.1.0"}
    with site.operator():
        site.apply(model("pinned", replicas=0, engine=pinned), model("following", replicas=0))
        site.wait_for("smodel", "pinned", "ScaledToZero")
        site.wait_for("smodel", "following", "ScaledToZero")

    site.upgrade(
        image={"tag": "next"}, engine={"image": "vllm/vllm-openai:next"}, networkPolicy={"enabled": False}
    )
    with site.operator():
        wait_until(
            lambda: site.get("deployment", "following-engine")["metadata"]["generation"] > 1, "a rollout"
        )
        wait_until(lambda: not site.list("networkpolicies"), "the policies to go")
    assert len(site.list("replicasets", "-l", "maskwright.dev/model=pinned")) == 1


def test_a_drain_waits_for_a_replacement_but_not_for_ever(site, node):
    def evict(pod):
        name = pod["metadata"]["name"]
        eviction = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}})
        path = f"/api/v1/namespaces/{site.namespace}/pods/{name}/eviction"
        site.kubectl("create", "--raw", path, "-f", "-", stdin=eviction)

    def disruption_allowed():
        return site.get("pdb", "drained-engine")["status"]["disruptionsAllowed"]

    with site.operator():
        site.apply(model("drained", replicas=2))
        node.serve("drained", 2)
        first, second = node.pods("drained")
        site.kubectl("cordon", node.name)
        wait_until(disruption_allowed, "the budget")
        evict(first)
        site.wait_for("smodel", "drained", "Unschedulable")
        with pytest.raises(CommandFailed, match="disruption budget"):
            evict(second)

    with site.operator(MASKWRIGHT_DISRUPTION_PATIENCE_SECONDS="1", MASKWRIGHT_RESYNC_SECONDS="0.5"):
        wait_until(disruption_allowed, "the budget to give way")
        evict(second)


def test_it_says_in_one_line_why_it_cannot_start(site, tmp_path):
    def complaint(kubeconfig, **env):
        command = [Path(sys.executable).with_name("maskwright"), "operator", f"--metrics-port={free_port()}"]
        env = os.environ | {"KUBECONFIG": str(kubeconfig)} | env
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
        assert done.returncode == 1
        assert "Traceback" not in done.stderr
        return " ".join(done.stderr.split())

    assert "no cluster to work on" in complaint(tmp_path / "absent")
    assert "forbidden" in complaint(site.cluster.kubeconfig_of("maskwright", site.namespace))
    assert "MASKWRIGHT_RESYNC_SECONDS" in complaint(tmp_path / "absent", MASKWRIGHT_RESYNC_SECONDS="soon")
