"""On a vLLM that the hooks were not written for, the plugin says so and changes nothing."""

import subprocess
import sys

SCRIPT = """
from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.engine.core import EngineCore
from maskwright_engine.plugin import install

before = dict(vars(Scheduler))
install("0.99.0")
assert dict(vars(Scheduler)) == before
assert EngineCore.maskwright_active() is False
"""


def test_another_release_of_vllm_gets_one_line_and_no_hooks():
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], stderr=subprocess.STDOUT, text=True)
    [line] = [line for line in output.splitlines() if "Maskwright" in line]
    assert line.endswith("every hook is off: it needs vLLM 0.35, and this is 0.99.0")
