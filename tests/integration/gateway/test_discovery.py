"""Finding engines through a real API server."""

import asyncio
import json

from maskwright.engines import ModelSpec
from maskwright.engines.kubernetes import discover


def service_of(model, routing):
    metadata = {
        "name": f"{model}-engine",
        "labels": {"maskwright.dev/model": model},
        "annotations": {"maskwright.dev/routing": routing},
    }
    spec = {"ports": [{"name": "http", "port": 8000}]}
    return {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}


def slice_of(model, name, readiness, family="IPv4"):
    return {
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": name, "labels": {"maskwright.dev/model": model}},
        "addressType": family,
        "ports": [{"name": "http", "port": 8000}],
        "endpoints": [{"addresses": [ip], "conditions": {"ready": ready}} for ip, ready in readiness.items()],
    }


async def test_models_follow_services_and_their_ready_endpoints(cluster, monkeypatch):
    """Only `discover` runs, so nothing connects to these made-up addresses."""
    monkeypatch.setenv("KUBECONFIG", str(cluster.kubeconfig))
    namespace, declared = cluster.new_namespace(), []

    async def comes_to(*specs):
        async with asyncio.timeout(30):
            while sorted(declared[-1], key=lambda spec: spec.name) != list(specs):  # noqa: ASYNC110
                await asyncio.sleep(0.05)

    routing = json.dumps({"aliases": ["best"], "output": {"max_attempts": 3}})
    first = slice_of("a", "a-1", {"192.0.2.1": True, "192.0.2.2": False})
    cluster.apply(service_of("a", routing), first, namespace=namespace)

    def a(*hosts):
        return ModelSpec("a", tuple(f"http://{host}:8000" for host in hosts), ("best",), {"max_attempts": 3})

    async with discover(namespace, declared.append):
        assert declared[-1] == [a("192.0.2.1")]

        second = slice_of("a", "a-2", {"2001:db8::1": True}, "IPv6")
        cluster.apply(second, service_of("b", "not JSON"), slice_of("b", "b-1", {}), namespace=namespace)
        await comes_to(a("192.0.2.1", "[2001:db8::1]"), ModelSpec("b"))

        cluster.apply(slice_of("a", "a-1", {"192.0.2.1": False, "192.0.2.2": True}), namespace=namespace)
        cluster.kubectl("delete", "--namespace", namespace, "service/b-engine", "endpointslice/a-2")
        await comes_to(a("192.0.2.2"))
