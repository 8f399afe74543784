"""Real programs for the tests: installed on first use, run on loopback, ended by their id."""

import asyncio
import contextlib
import fcntl
import hashlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import rattler

REPOSITORY = Path(__file__).parents[2]
TOOLS = Path(sys.prefix, "tools")


def conda(*specs):
    """The `bin` folder of an environment holding these conda-forge packages."""
    prefix = TOOLS / hashlib.sha256(" ".join(specs).encode()).hexdigest()[:12]
    TOOLS.mkdir(exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            # In a process of its own, because the caller may be inside an event loop.
            subprocess.run([sys.executable, __file__, prefix, *specs], check=True)
            (prefix / "installed").touch()
    return prefix / "bin"


async def install(prefix, *specs):
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, what, timeout=60):
    """The first true value of `condition`. A refused connection counts as not yet."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if value := condition():
                return value
        time.sleep(0.1)
    raise TimeoutError(f"waited {timeout} s for {what}")


@contextlib.contextmanager
def running(command, log, env=None, **options):
    """Run a command in a process group of its own, and end that group afterwards."""
    with Path(log).open("ab") as output:
        process = subprocess.Popen(
            [str(part) for part in command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={**os.environ, **(env or {})},
            start_new_session=True,
            **options,
        )
    try:
        yield process
    finally:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(10)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
    os._exit(0)  # rattler's threads can crash the interpreter while it shuts down.
