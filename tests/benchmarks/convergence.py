"""How the operator scales: the time for 200 StructuredModels against 20, and its peak memory.

    python -m tests.benchmarks.convergence

The clock runs from the first resource's creation until every model's status names the scheduler's verdict
on its pod. That takes in the operator's four objects, the Deployment's pod and the way back to the status.
"""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from maskwright_operator.kinds import condition_of
from tests.support.cluster import clients
from tests.support.installation import Installation, cluster_with_crds, model

FEW, MANY = 20, 200


def wait_for_all(site, count, start):
    """With one watch: polling a long list would be part of what is measured."""
    path = f"/apis/maskwright.dev/v1alpha1/namespaces/{site.namespace}/structuredmodels"
    command = [clients() / "kubectl", "--kubeconfig", site.cluster.kubeconfig, "get", "--raw"]
    converged = set()
    with subprocess.Popen(
        [*command, f"{path}?watch=true&timeoutSeconds=170"], stdout=subprocess.PIPE
    ) as watch:
        try:
            start()
            for line in watch.stdout:
                resource = json.loads(line)["object"]
                if condition_of(resource, "Ready").get("reason") == "Unschedulable":
                    converged.add(resource["metadata"]["name"])
                if len(converged) == count:
                    return
        finally:
            watch.terminate()
    raise TimeoutError(f"only {len(converged)} of {count} models converged")


def measure(count):
    """Seconds, the operator's CPU seconds, and its peak memory in MB, on a new control plane."""
    with tempfile.TemporaryDirectory() as folder, cluster_with_crds(Path(folder)) as cluster:
        site = Installation(cluster)
        with site.operator() as operator:
            site.apply(model("warm-up"))
            site.wait_for("structuredmodel", "warm-up", "Unschedulable")
            process = psutil.Process(operator.pid)
            models = json.dumps(
                {"apiVersion": "v1", "kind": "List", "items": [model(f"m{n}") for n in range(count)]}
            )
            began, cpu = time.monotonic(), sum(process.cpu_times()[:2])
            wait_for_all(site, count + 1, lambda: site.kubectl("create", "-f", "-", stdin=models))
            seconds, cpu = time.monotonic() - began, sum(process.cpu_times()[:2]) - cpu
            peak = peak_memory(operator)
        # A restart lists everything at once, which may take more.
        with site.operator() as restarted:
            site.apply(model("last"))
            site.wait_for("structuredmodel", "last", "Unschedulable")
            return seconds, cpu, max(peak, peak_memory(restarted))


def peak_memory(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=1)
    ratios, peaks = [], []
    for _ in range(parser.parse_args().rounds):
        results = {count: measure(count) for count in (FEW, MANY)}
        for count, (seconds, cpu, memory) in results.items():
            print(f"{count:4} models: {seconds:6.1f} s, operator {cpu:5.1f} CPU s and {memory:.0f} MB")
        ratios.append(results[MANY][0] / results[FEW][0])
        peaks.append(results[MANY][2])
    print(f"{MANY} against {FEW}: {statistics.median(ratios):.1f} times (target: at most 12)")
    print(f"peak memory: {max(peaks):.0f} MB (target: under 200)")


if __name__ == "__main__":
    main()
