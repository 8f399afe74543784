"""Time to first token on real vLLM, against the number of optional properties.

python -m tests.benchmarks.optional_properties

It starts an engine, unless MASKWRIGHT_TEST_ENGINE_URL names one. Every schema is new, so the time covers
its plan and the engine's compile.
"""

import asyncio
import contextlib
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

from maskwright.grammar import Limits, Planner, Style
from tests.support.costly import optional_properties
from tests.support.planning import constraint_of
from tests.support.vllm import Engine, running_vllm

COUNTS = (8, 9, 64, 500, 2000, 5000)
ROUNDS = 5


def first_token(engine, plan):
    # The opening brace is forced, so with jump-forward it could arrive before any real mask.
    fields = {"structured_outputs": json.loads(plan.constraint), "vllm_xargs": {"maskwright_jump_forward": 0}}
    with engine.open_chat("Fill in the form.", stream=True, max_tokens=1, **fields) as reply:
        chunks = (json.loads(line[6:]) for line in reply if line.startswith(b"data: {"))
        return next(chunk for chunk in chunks if chunk["choices"][0]["delta"].get("content"))


async def measure(engine):
    seconds = {count: [] for count in COUNTS}
    async with Planner(Limits()) as planner:
        for round_number in range(ROUNDS):
            for count in COUNTS:
                constraint = constraint_of({**optional_properties(count), "title": str(round_number)})
                started = time.perf_counter()
                plan = await planner.plan(constraint, Style(), "tenant")
                planned = time.perf_counter() - started
                first_token(engine, plan)
                seconds[count].append((planned, time.perf_counter() - started))
    return {
        count: [statistics.median(column) for column in zip(*rows, strict=True)]
        for count, rows in seconds.items()
    }


def main():
    with contextlib.ExitStack() as stack:
        if url := os.environ.get("MASKWRIGHT_TEST_ENGINE_URL"):
            engine = Engine(url, Path())
        else:
            engine = stack.enter_context(running_vllm(stack.enter_context(tempfile.TemporaryDirectory())))
        medians = asyncio.run(measure(engine))
    print("optional properties   plan s   first token s   ratio to 8")
    for count, (planned, total) in medians.items():
        print(f"{count:19} {planned:8.3f} {total:15.3f} {total / medians[8][1]:12.2f}")


if __name__ == "__main__":
    main()
