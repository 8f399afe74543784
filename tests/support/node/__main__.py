"""The host's side: download, then run the node and the command in namespaces of their own."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.node import containment, downloads


def main(command):
    if not command:
        sys.exit("usage: python -m tests.support.node COMMAND...")
    if obstacle := containment.obstacle():
        sys.exit(f"{obstacle}. To test on a cluster of your own instead, see docs/testing-on-kubernetes.md.")
    print("node: downloading programs, wheels and weights", flush=True)
    downloads.everything()

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    state = Path(tempfile.mkdtemp(prefix="maskwright-node-"))
    boot = [downloads.init(), "--", sys.executable, "-m", "tests.support.node.boot", state, *command]
    status = None
    try:
        status = containment.run(boot, state.name)
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    finally:
        shutil.rmtree(state / "kubernetes/etcd", ignore_errors=True)
        if status == os.EX_OK:
            shutil.rmtree(state)
        else:
            print(f"node: its logs are in {state}", file=sys.stderr)
    return status


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except subprocess.CalledProcessError as error:
        sys.exit(f"node: {error}")
