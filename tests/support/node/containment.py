"""Keeps the node away from the host.

It gets its own mount, network, PID, UTS, IPC and cgroup namespaces, and cgroups only below the caller's,
whose limits still apply. When its first process ends, the kernel ends the rest and drops the mounts.
"""

import contextlib
import os
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support.programs import wait_until

CGROUPS = Path("/sys/fs/cgroup")
CONTROLLERS = {"blkio", "cpu", "cpuacct", "cpuset", "devices", "freezer", "memory", "pids", "name=systemd"}

# The kubelet insists on these values, which belong to the whole machine.
KERNEL_TUNABLES = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}


def obstacle():
    """Why this machine cannot hold the node, or None."""
    if os.geteuid() != 0:
        return "The test node needs root"
    if not (CGROUPS / "memory/memory.limit_in_bytes").exists():
        return "The test node needs cgroup v1"
    return None


def hierarchies():
    """This process's cgroup in each hierarchy that the node uses, by controllers such as `cpu,cpuacct`."""
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {names: path.lstrip("/") for _, names, path in lines if CONTROLLERS & set(names.split(","))}


def run(command, name):
    """The exit status of `command`, run as the first process of new namespaces."""
    with contextlib.ExitStack() as stack:
        groups = [
            stack.enter_context(cgroup(CGROUPS / controllers.removeprefix("name=") / own / name))
            for controllers, own in hierarchies().items()
        ]

        def join():  # Before unsharing, so that the cgroup namespace is rooted at these.
            for group in groups:
                (group / "cgroup.procs").write_text("0")

        namespaces = ["--mount", "--propagation=private", "--net", "--pid", "--uts", "--ipc", "--cgroup"]
        unshare = ["unshare", *namespaces, "--fork", "--kill-child", "--mount-proc"]
        return subprocess.run(["setpriv", "--pdeathsig=KILL", *unshare, *command], preexec_fn=join).returncode


@contextlib.contextmanager
def cgroup(path):
    def remove():  # Fails as busy until the last process has gone.
        for folder, _, _ in os.walk(path, topdown=False):
            Path(folder).rmdir()
        return True

    path.mkdir()
    try:
        for inherited in ("cpuset.cpus", "cpuset.mems"):
            if (path / inherited).exists():
                (path / inherited).write_text((path.parent / inherited).read_text())
        if (path / "cpu.shares").exists():
            # By default the whole cluster would get one process's share of a busy machine.
            (path / "cpu.shares").write_text("4096")
        yield path
    finally:
        wait_until(remove, f"the removal of {path}")


def mount(*arguments):
    subprocess.run(["mount", "--no-mtab", *arguments], check=True)


def seal(state, init):
    """From inside: put private copies over every path that the node's programs hard-code."""
    if os.getppid() != 1 or Path("/proc/1/exe").resolve() != init.resolve():
        raise RuntimeError("not inside the node's namespaces; run python -m tests.support.node")
    socket.sethostname("node1")

    for path in ("/run", "/var/lib", "/var/tmp", "/var/cache"):
        mount("-t", "tmpfs", "tmpfs", path)
    (state / "log").mkdir()
    mount("--bind", state / "log", "/var/log")
    upper, work = Path("/var/lib/etc"), Path("/var/lib/etc-work")
    upper.mkdir()
    work.mkdir()
    mount("-t", "overlay", "-o", f"lowerdir=/etc,upperdir={upper},workdir={work}", "overlay", "/etc")
    mount("--bind", "/dev/null", "/dev/kmsg")  # The kubelet would follow the host's kernel log.

    subprocess.run(["umount", "--no-mtab", "--lazy", "/sys"], check=True)
    mount("-t", "sysfs", "-o", "ro", "sysfs", "/sys")
    mount("-t", "tmpfs", "tmpfs", CGROUPS)
    for controllers in hierarchies():
        folder = CGROUPS / controllers.removeprefix("name=")
        folder.mkdir()
        options = f"none,{controllers}" if controllers.startswith("name=") else controllers
        mount("-t", "cgroup", "-o", options, "cgroup", folder)

    # The real tunables become read-only, and the kubelet reads plain files that hold what it wants.
    for area in ("vm", "kernel", "fs"):
        mount("--bind", "-o", "ro", f"/proc/sys/{area}", f"/proc/sys/{area}")
    for tunable, value in KERNEL_TUNABLES.items():
        with tempfile.NamedTemporaryFile("w", dir="/run", delete=False) as file:
            print(value, file=file)
        mount("--bind", file.name, f"/proc/sys/{tunable}")

    mount("--make-rshared", "/")  # Pods need shared mounts. These peer groups are new: none reaches the host.
