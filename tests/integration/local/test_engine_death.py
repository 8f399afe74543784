"""An engine that dies while serving. A stand-in does, since only the fault is under test."""

import asyncio
import io
import os
import socket
import sys

import psutil
import pytest
from rich.console import Console

from maskwright.errors import StartupError
from maskwright.local.launch import Launch
from maskwright.local.up import run
from maskwright.settings import Settings
from tests.support.programs import REPOSITORY, free_port, wait_until


class StandIn(Launch):
    def command(self):
        return [sys.executable, "-m", "tests.support.scripted", f"--port={self.port}"]


async def test_the_service_stops_too_and_says_why(tmp_path):
    launch, output = StandIn("scripted", free_port(), on_gpu=False), io.StringIO()
    settings = Settings(
        port=free_port(), metrics_port=free_port(), data_dir=tmp_path, engine=[f"scripted={launch.url}"]
    )
    environment = os.environ | {"PYTHONPATH": str(REPOSITORY)}
    running = asyncio.create_task(run(launch, environment, settings, Console(file=output)))
    await asyncio.to_thread(
        wait_until, lambda: "is ready" in output.getvalue() or running.done(), "the service"
    )

    [engine] = [
        child for child in psutil.Process().children() if f"--port={launch.port}" in _command_of(child)
    ]
    engine.kill()
    with pytest.raises(StartupError, match="vLLM stopped: it was ended by SIGKILL"):
        await running
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", settings.port))


def _command_of(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []
