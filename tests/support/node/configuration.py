"""The configuration files of the node's programs."""

import ipaddress

from tests.support.node import downloads, images

ADDRESS = "10.200.0.1"
BRIDGE = "cni0"
PODS = ipaddress.ip_network("10.244.0.0/24")


def pod_network():
    addresses = {"type": "host-local", "subnet": str(PODS)}
    bridge = {
        "type": "bridge",
        "bridge": BRIDGE,
        "isDefaultGateway": True,
        "hairpinMode": True,
        "ipam": addresses,
    }
    return {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}


def containerd(networks, container_defaults):
    return f"""
version = 2
# The first would write to the host's /opt.
disabled_plugins = [
    "io.containerd.internal.v1.opt",
    "io.containerd.internal.v1.tracing",
    "io.containerd.tracing.processor.v1.otlp",
]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{images.PAUSE}"
restrict_oom_score_adj = true
disable_apparmor = true

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
base_runtime_spec = "{container_defaults}"

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{downloads.container_tools().parent / "lib/cni"}"
conf_dir = "{networks}"
"""


def kubelet(credentials):
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "address": ADDRESS,
        "tlsCertFile": str(credentials / "kubelet.crt"),
        "tlsPrivateKeyFile": str(credentials / "kubelet.key"),
        "authentication": {"x509": {"clientCAFile": str(credentials / "ca.crt")}},
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "cgroupDriver": "cgroupfs",
        "clusterDNS": [ADDRESS],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        # Fail rather than change anything of the host's.
        "protectKernelDefaults": True,
        "oomScoreAdj": 0,
        "failSwapOn": False,
        "makeIPTablesUtilChains": False,
        "volumePluginDir": "/var/lib/kubelet/volume-plugins",
        # The disk is the host's, however full, and a collected image could not be pulled again.
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"memory.available": "100Mi"},
    }


def proxy(credentials):
    return {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "mode": "nftables",
        "clientConnection": {"kubeconfig": str(credentials / "proxy.conf")},
        "clusterCIDR": str(PODS),
        "oomScoreAdj": 0,
        # Zero leaves each as it is: the table's size belongs to the whole machine.
        "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
    }


def dns(credentials):
    return f"""
.:53 {{
    bind {ADDRESS}
    errors
    kubernetes cluster.local in-addr.arpa {{
        kubeconfig {credentials / "admin.conf"} test
    }}
}}
"""
