"""Debian packages, unpacked rather than installed: no root, no daemon, nothing outside the environment."""

import fcntl
import hashlib
import subprocess
import tempfile
from pathlib import Path

from tests.support.programs import TOOLS

ARCHIVE = "http://deb.debian.org/debian"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def debian(*packages, suite="trixie"):
    """A folder (holding `usr/bin` and so on) with exactly these packages: dependencies are not followed."""
    root = TOOLS / hashlib.sha256(" ".join([suite, *packages]).encode()).hexdigest()[:12]
    TOOLS.mkdir(exist_ok=True)
    with root.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (root / "installed").exists():
            with tempfile.TemporaryDirectory() as state:
                for archive in download(packages, suite, Path(state)):
                    subprocess.run(["dpkg-deb", "--extract", archive, root], check=True)
            (root / "installed").touch()
    return root


def download(packages, suite, state):
    """Apt with a state of its own, so that the machine's sources and lists are neither used nor changed."""
    for folder in ("lists/partial", "cache", "parts"):
        (state / folder).mkdir(parents=True)
    (state / "status").touch()
    (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {ARCHIVE} {suite} main\n")
    options = {
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": state / "parts",
        "Dir::State::Lists": state / "lists",
        "Dir::State::status": state / "status",
        "Dir::Cache": state / "cache",
        "Acquire::Languages": "none",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in options.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "download", *packages], cwd=state, check=True)
    return sorted(state.glob("*.deb"))
