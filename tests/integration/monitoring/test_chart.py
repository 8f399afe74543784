"""The chart's monitoring objects, as Helm renders them."""

import json
import re

import pytest
from ruamel.yaml import YAML

from tests.support.cluster import CHART, Cluster
from tests.support.monitoring import DASHBOARDS, promtool_test

PARTS = ("serviceMonitor", "podMonitor", "prometheusRule", "dashboards")


def render(folder, *flags):
    text = Cluster(folder / "no-cluster", folder).helm("template", "llm", CHART, "--namespace=prod", *flags)
    return [found for found in YAML(typ="safe").load_all(text) if found]


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    flags = [f"--set=monitoring.{part}.enabled=true,monitoring.{part}.labels.release=mine" for part in PARTS]
    return render(tmp_path_factory.mktemp("helm"), *flags)


def of_kind(objects, kind):
    return [found for found in objects if found["kind"] == kind]


def selected(monitor, candidates):
    return [
        found
        for found in candidates
        if monitor["spec"]["selector"]["matchLabels"].items() <= found["metadata"]["labels"].items()
    ]


def test_a_default_install_needs_no_prometheus_operator(tmp_path):
    assert not [found for found in render(tmp_path) if "coreos" in found["apiVersion"]]


def test_each_object_has_the_labels_that_it_was_given(objects):
    kinds = [
        found["kind"] for found in objects if found["metadata"].get("labels", {}).get("release") == "mine"
    ]
    assert sorted(kinds) == ["ConfigMap", "PodMonitor", "PodMonitor", "PrometheusRule", "ServiceMonitor"]


def test_the_service_monitor_finds_the_metrics_port(objects):
    [monitor] = of_kind(objects, "ServiceMonitor")
    ports = [
        port["name"]
        for found in selected(monitor, of_kind(objects, "Service"))
        for port in found["spec"]["ports"]
    ]
    assert ports.count(monitor["spec"]["endpoints"][0]["port"]) == 1


def test_the_sidecar_gets_the_committed_dashboards(objects):
    [found] = [
        found for found in of_kind(objects, "ConfigMap") if "grafana_dashboard" in found["metadata"]["labels"]
    ]
    assert {name: json.loads(text) for name, text in found["data"].items()} == DASHBOARDS


def test_the_rules_see_only_their_own_namespace(objects, tmp_path):
    [rule] = of_kind(objects, "PrometheusRule")
    expressions = " ".join(entry["expr"] for entry in rule["spec"]["groups"][0]["rules"])
    assert set(re.findall(r'maskwright[\w:]+(\{namespace="prod")?', expressions)) == {'{namespace="prod"'}

    rules = tmp_path / "rules.json"
    rules.write_text(json.dumps(rule["spec"]))
    series = {
        f'maskwright_engines_ready{{namespace="{name}", model="m"}}': "0x9" for name in ("prod", "staging")
    }
    firing = {
        "expr": 'count by (namespace) (ALERTS{alertname="MaskwrightNoReadyEngine", alertstate="firing"})',
        "eval_time": "6m",
        "exp_samples": [{"labels": '{namespace="prod"}', "value": 1}],
    }
    promtool_test(tmp_path, series, rules, promql_expr_test=[firing])
