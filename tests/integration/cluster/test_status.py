"""Each cause of a model not being ready shows in its condition and as an Event.

The scheduler and the controllers are real. What only a kubelet can report is written to the pod's status.
"""

import pytest

from maskwright_operator.kinds import condition_of
from tests.support.installation import model
from tests.support.programs import wait_until

pytestmark = pytest.mark.usefixtures("operator")


def assert_told(site, name, reason, saying, type_="Warning"):
    condition = site.wait_for("smodel", name, reason, saying)
    assert condition["status"] == "False"
    wait_until(lambda: (type_, reason, condition["message"]) in site.events(name), f"an Event for {reason}")


def crashed(**run):
    return {
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 1, "reason": "Error"} | run},
    }


def test_no_gpu_to_schedule_on(site, node):
    site.apply(model("large", gpus=4))
    assert_told(site, "large", "InsufficientGPUs", "Insufficient nvidia.com/gpu")


def test_a_missing_cache_claim(site, node):
    site.apply(model("cached", cache={"claimName": "absent"}))
    assert_told(site, "cached", "Unschedulable", 'persistentvolumeclaim "absent" not found')


def test_a_missing_secret_and_a_missing_key(site):
    site.kubectl("create", "secret", "generic", "misspelt", "--from-literal=tokn=x")
    site.apply(
        model("gated", tokenSecretRef={"name": "hf"}), model("keyless", tokenSecretRef={"name": "misspelt"})
    )
    assert_told(site, "gated", "SecretMissing", "Secret hf does not exist")
    assert_told(site, "keyless", "SecretMissing", "has no key token")
    site.apply(
        model("mounting", podTemplate={"spec": {"volumes": [{"name": "ca", "secret": {"secretName": "ca"}}]}})
    )
    assert_told(site, "mounting", "SecretMissing", "Secret ca does not exist")


def test_pods_that_the_namespace_forbids(site):
    site.apply(model("privileged", podTemplate={"spec": {"hostNetwork": True}}))
    assert_told(site, "privileged", "PodsForbidden", "violates PodSecurity")


def test_what_the_kubelet_reports(site, node):
    site.apply(model("ailing"))
    [pod] = node.scheduled("ailing")
    assert_told(site, "ailing", "Starting", "waiting for", "Normal")

    node.report(pod, state={"waiting": {"reason": "ImagePullBackOff", "message": "Back-off pulling image"}})
    assert_told(site, "ailing", "ImagePullFailed", "cannot pull vllm/vllm-openai:v0.35.0")

    node.report(
        pod, state={"waiting": {"reason": "CreateContainerConfigError", "message": 'secret "s3" not found'}}
    )
    assert_told(site, "ailing", "SecretMissing", 'secret "s3" not found')

    node.report(pod, started=False)
    assert_told(site, "ailing", "LoadingWeights", "loading the weights", "Normal")

    node.report(pod, **crashed(reason="OOMKilled", exitCode=137))
    assert_told(site, "ailing", "OutOfMemory", "killed for want of memory")

    node.report(pod, **crashed(finishedAt="2026-01-01T00:00:01Z", message="OSError: no such repository\n"))
    assert_told(site, "ailing", "Crashed", "exited with code 1: OSError: no such repository")

    echo = "(APIServer pid=1) RuntimeError: Engine core initialization failed. See root cause above.\n"
    cause = "(EngineCore pid=9) torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB\n"
    node.previous_logs[pod["metadata"]["name"]] = cause + '  File "x.py", line 1\n' * 200 + echo
    node.report(pod, **crashed(finishedAt="2026-01-01T00:00:02Z", message=echo))
    assert_told(site, "ailing", "OutOfMemory", "CUDA out of memory. Tried to allocate 2 GiB")

    node.report(pod, ready=True)
    assert site.wait_for("smodel", "ailing", "Serving")["status"] == "True"


def test_a_model_with_one_replica_of_two_is_available_but_not_ready(site, node):
    site.apply(model("half", gpus=2))
    node.serve("half")
    site.kubectl("scale", "structuredmodel/half", "--replicas=2")
    assert_told(site, "half", "InsufficientGPUs", "fits on no node")
    assert condition_of(site.get("smodel", "half"), "Available")["status"] == "True"
