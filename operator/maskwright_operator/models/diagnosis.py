"""Why a model is not ready, read from its Deployment, its pods and the log of a crash."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from maskwright_operator.kinds import Object, condition_of, name_of
from maskwright_operator.models.pod import CONTAINER, GPU
from maskwright_operator.runtime.status import State, fault

PULL_FAILURES = {"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}
START_FAILURES = {"CreateContainerConfigError", "CreateContainerError", "RunContainerError"}
ERROR_LINE = re.compile(r"(?:\b[A-Z]\w{0,60}(?:Error|Exception):|\bException:|\berror:|\bValue error,) .+")
# What vLLM's outer processes say once the process that knew the cause has died.
ECHO = re.compile(r"Engine core initialization failed|EngineDeadError|WorkerProc initialization failed")
OUT_OF_MEMORY = re.compile(
    r"out of memory|MemoryError|No available memory|KV cache is needed|less than desired \w+ memory", re.I
)


class Crash(NamedTuple):
    pod: str
    container: str
    finished_at: str


def error_line(log: str) -> str:
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    errors = [found[0] for line in lines if (found := ERROR_LINE.search(line))]
    causes = [error for error in errors if not ECHO.search(error)]
    return (causes or errors or lines or ["it logged nothing"])[-1][:600]


def troubled(pods: list[Object]) -> list[Object]:
    """Pods that should serve and do not, newest first. An evicted pod lingers, but has been replaced."""
    waiting = [
        pod
        for pod in pods
        if condition_of(pod, "Ready").get("status") != "True"
        and pod.get("status", {}).get("phase") not in ("Failed", "Succeeded")
        and "deletionTimestamp" not in pod["metadata"]
    ]
    return sorted(waiting, key=lambda pod: pod["metadata"]["creationTimestamp"], reverse=True)


def _containers(pod: Object) -> list[Object]:
    status = pod.get("status", {})
    containers = status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
    return [container for container in containers if not container.get("ready")]


def _failed_run(container: Object) -> Object | None:
    """Also while it runs again: a crash loop would otherwise look like loading most of the time."""
    run: Object | None = container.get("state", {}).get("terminated") or container.get("lastState", {}).get(
        "terminated"
    )
    # vLLM exits with 0 when its engine core dies; for an init container, 0 is success.
    return run if run and (run["exitCode"] or container["name"] == CONTAINER) else None


def crashes(pods: list[Object]) -> dict[Crash, bool]:
    """The crashes whose logs would help, and whether each log is that of the previous container."""
    return {
        Crash(name_of(pod), container["name"], str(run.get("finishedAt"))): "terminated"
        not in container["state"]
        for pod in troubled(pods)
        for container in _containers(pod)
        if (run := _failed_run(container))
    }


def _container_fault(pod: str, container: Object, last_words: Mapping[Crash, str]) -> State | None:
    name, waiting = container["name"], container.get("state", {}).get("waiting", {})
    cause = waiting.get("message", waiting.get("reason"))
    if waiting.get("reason") in PULL_FAILURES:
        return fault("ImagePullFailed", f"Pod {pod} cannot pull {container['image']}: {cause}")
    if waiting.get("reason") in START_FAILURES:
        reason = "SecretMissing" if re.search(r'secret ".*" not found|in Secret ', cause) else "StartFailed"
        return fault(reason, f"Pod {pod} cannot start: {cause}")
    if not (run := _failed_run(container)):
        return None
    if run.get("reason") == "OOMKilled":
        return fault(
            "OutOfMemory", f"{name} in pod {pod} was killed for want of memory; raise it in podTemplate."
        )
    line = last_words.get(Crash(pod, name, str(run.get("finishedAt")))) or error_line(run.get("message", ""))
    reason = "OutOfMemory" if OUT_OF_MEMORY.search(line) else "Crashed"
    return fault(reason, f"{name} in pod {pod} exited with code {run['exitCode']}: {line}")


def _running_since(pod: Object) -> str | None:
    for container in _containers(pod):
        if container["name"] == CONTAINER and "running" in container.get("state", {}):
            return str(container["state"]["running"].get("startedAt"))
    return None


def _was_ready_in_this_run(pod: Object) -> bool:
    started, changed = _running_since(pod), condition_of(pod, "Ready").get("lastTransitionTime")
    passed_startup = any(container.get("started") for container in _containers(pod))
    return bool(passed_startup and started and changed and changed > started)


def pod_fault(pod: Object, last_words: Mapping[Crash, str]) -> State | None:
    scheduled = condition_of(pod, "PodScheduled")
    if scheduled.get("reason") == "Unschedulable":
        cause = scheduled.get("message", "").partition(" preemption:")[0]
        reason = "InsufficientGPUs" if f"Insufficient {GPU}" in cause else "Unschedulable"
        return fault(reason, f"Pod {name_of(pod)} fits on no node: {cause}")
    if _was_ready_in_this_run(pod):
        return fault("Unhealthy", f"Pod {name_of(pod)} has stopped answering its health check.")
    faults = (_container_fault(name_of(pod), container, last_words) for container in _containers(pod))
    return next(filter(None, faults), None)


def _creation_fault(deployment: Object) -> State | None:
    failure = condition_of(deployment, "ReplicaFailure")
    if failure.get("status") != "True":
        return None
    # Each attempt has another random name, which would make each a new status.
    return fault("PodsForbidden", re.sub(r'^pods "[^"]*"', "A pod", failure["message"]))


def readiness(deployment: Object, pods: list[Object], last_words: Mapping[Crash, str]) -> State:
    wanted, status = deployment["spec"]["replicas"], deployment.get("status", {})
    counts = {status.get(count, 0) for count in ("replicas", "updatedReplicas", "readyReplicas")}
    if status.get("observedGeneration") == deployment["metadata"]["generation"] and counts == {wanted}:
        if not wanted:
            return State(True, "ScaledToZero", "No replicas are wanted, so requests get a 503.")
        return State(True, "Serving", f"{wanted} of {wanted} replicas are ready.")
    waiting = troubled(pods)
    faults = [_creation_fault(deployment), *(pod_fault(pod, last_words) for pod in waiting)]
    if found := next(filter(None, faults), None):
        return found
    if loading := next(filter(_running_since, waiting), None):
        return State(False, "LoadingWeights", f"Pod {name_of(loading)} is fetching and loading the weights.")
    if waiting:
        return State(
            False, "Starting", f"Pod {name_of(waiting[0])} is waiting for its node, images or volumes."
        )
    return State(False, "RollingOut", "Pods are being created or replaced.")


def required_secrets(deployment: Object) -> list[tuple[str, str | None]]:
    """The Secrets, and keys in them, without which its pods cannot start."""
    pod = deployment["spec"]["template"]["spec"]
    variables = [variable for container in pod["containers"] for variable in container.get("env", [])]
    references = [variable.get("valueFrom", {}).get("secretKeyRef") for variable in variables]
    references += [volume.get("secret") for volume in pod["volumes"]]
    return [
        (reference.get("name") or reference.get("secretName"), reference.get("key"))
        for reference in references
        if reference and not reference.get("optional")
    ]


def availability(deployment: Object) -> State:
    if deployment.get("status", {}).get("readyReplicas"):
        return State(True, "Serving", "At least one replica takes requests.")
    return State(False, "NoReadyReplica", "No replica takes requests.")


def is_stuck(
    deployment: Object, pods: list[Object], now: datetime, patience: timedelta, start: timedelta
) -> bool:
    """Whether a replica has had a fault for longer than `patience`, or is not ready after a whole `start`."""

    def age(timestamp: str) -> timedelta:
        return now - datetime.fromisoformat(timestamp)

    failure = condition_of(deployment, "ReplicaFailure")
    if failure.get("status") == "True" and age(failure["lastTransitionTime"]) >= patience:
        return True
    return any(
        age(condition_of(pod, "Ready").get("lastTransitionTime") or pod["metadata"]["creationTimestamp"])
        >= (patience if pod_fault(pod, {}) else start)
        for pod in troubled(pods)
    )
