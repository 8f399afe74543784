"""A one-node Kubernetes cluster with a real kubelet, which lasts as long as one command.

    python -m tests.support.node pytest tests/e2e
    python -m tests.support.node bash

The command runs beside the node, with kubectl, helm and KUBECONFIG, and with this checkout's image loaded.
Everything is downloaded first: the node has no route out. It needs root and cgroup v1.
"""
