"""The four objects that a StructuredModel owns."""

from maskwright_operator.kinds import (
    BUDGETS,
    DEPLOYMENTS,
    GROUP,
    MODEL_LABEL,
    POLICIES,
    SERVICES,
    Kind,
    Object,
    child_of,
    name_of,
)
from maskwright_operator.models.overlay import overlay
from maskwright_operator.models.pod import PORT, component_labels, engine_labels, pod_template
from maskwright_operator.resources.structured_model import ModelSpec
from maskwright_operator.settings import Settings


def child_name(model: Object) -> str:
    return f"{name_of(model)}-engine"


def _child(model: Object, kind: Kind, settings: Settings, spec: Object) -> Object:
    return child_of(model, kind, child_name(model), engine_labels(name_of(model), settings)) | {"spec": spec}


def _pods(model: Object) -> Object:
    return {MODEL_LABEL: name_of(model)}


def deployment(model: Object, spec: ModelSpec, settings: Settings) -> Object:
    body = {
        "replicas": spec.replicas,
        "selector": {"matchLabels": _pods(model)},
        # A surge would wait for ever for a spare GPU, so an old pod leaves first.
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}},
        "progressDeadlineSeconds": settings.engine_start_seconds + settings.engine_drain_seconds,
        "revisionHistoryLimit": 2,
        "template": overlay(pod_template(name_of(model), spec, settings), spec.pod_template),
    }
    return _child(model, DEPLOYMENTS, settings, body)


def service(model: Object, spec: ModelSpec, settings: Settings) -> Object:
    """Headless, since the service chooses pods itself. It also carries what the service needs for routing."""
    ports = [{"name": "http", "port": PORT, "targetPort": "http"}]
    manifest = _child(
        model, SERVICES, settings, {"clusterIP": "None", "selector": _pods(model), "ports": ports}
    )
    routing = spec.model_dump_json(include={"aliases", "output"}, exclude_none=True)
    manifest["metadata"]["annotations"] = {f"{GROUP}/routing": routing}
    return manifest


def disruption_budget(model: Object, settings: Settings, *, stuck: bool) -> Object:
    """One pod at a time, unless a replica is stuck: a drain would then wait for it for ever."""
    body = {
        "selector": {"matchLabels": _pods(model)},
        "maxUnavailable": "100%" if stuck else 1,
        "unhealthyPodEvictionPolicy": "AlwaysAllow",
    }
    return _child(model, BUDGETS, settings, body)


def network_policy(model: Object, settings: Settings) -> Object:
    peers = [
        {"podSelector": {"matchLabels": component_labels("service", settings)}},
        *settings.prometheus_peers,
    ]
    body = {
        "podSelector": {"matchLabels": _pods(model)},
        "policyTypes": ["Ingress"],
        "ingress": [{"from": peers, "ports": [{"protocol": "TCP", "port": PORT}]}],
    }
    return _child(model, POLICIES, settings, body)
