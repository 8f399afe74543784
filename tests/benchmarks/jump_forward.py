"""How much sooner an extraction workload finishes with jump-forward than without, on real vLLM.

python -m tests.benchmarks.jump_forward [--asynchronous] [--rounds 2]
"""

import argparse
import itertools
import statistics
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import psutil

from tests.support.extractions import EXTRACTIONS, WORDY_EXTRACTIONS, as_planned
from tests.support.vllm import measures_of, running_vllm

# Requests at once, and how many in a round.
LOADS = ((1, 4), (8, 16))
WORKLOADS = {"short values": EXTRACTIONS, "long values": WORDY_EXTRACTIONS}


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    steps: float
    replies: list

    @property
    def texts(self):
        return [reply["choices"][0]["message"]["content"] for reply in self.replies]


def counters(engine):
    server = psutil.Process(engine.pid)
    cpu_seconds = sum(sum(each.cpu_times()[:2]) for each in (server, *server.children(recursive=True)))
    return time.perf_counter(), cpu_seconds, engine.metric("vllm:iteration_tokens_total_count")


def run(engine, requests, at_once, jump):
    options = {"vllm_xargs": {"maskwright_jump_forward": int(jump)}}

    def ask(request):
        schema, prompt = request
        # A new salt keeps a request from reusing the cache of an earlier one.
        return engine.chat(
            prompt, structured_outputs=as_planned(schema), cache_salt=uuid.uuid4().hex, **options
        )

    before = counters(engine)
    with ThreadPoolExecutor(at_once) as pool:
        replies = list(pool.map(ask, requests))
    return Run(*(end - start for start, end in zip(before, counters(engine), strict=True)), replies)


def compare(engine, name, at_once, count, rounds):
    workload = WORKLOADS[name]
    pairs = []
    for turn in range(rounds):
        requests = [workload[(turn * count + index) % len(workload)] for index in range(count)]
        order = (False, True) if turn % 2 == 0 else (True, False)
        runs = {jump: run(engine, requests, at_once, jump) for jump in order}
        pairs.append((runs[False], runs[True]))

    def gain(field):
        ratios = [getattr(off, field) / getattr(on, field) for off, on in pairs]
        return f"{statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"

    replies = [reply for _, on in pairs for reply in on.replies]
    forced = sum(measures_of(reply)["forced_tokens"] for reply in replies)
    tokens = sum(reply["usage"]["completion_tokens"] for reply in replies)
    same = sum(a == b for off, on in pairs for a, b in zip(off.texts, on.texts, strict=True))
    print(
        f"{name}, {at_once} at once: time {gain('seconds')}, "
        f"CPU time {gain('cpu_seconds')}, steps {gain('steps')}; "
        f"{forced / tokens:.0%} of tokens forced; {same} of {len(replies)} texts the same",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--asynchronous", action="store_true", help="use the scheduler that a GPU uses")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        running_vllm(folder, asynchronous=options.asynchronous) as engine,
    ):
        run(engine, EXTRACTIONS[:4], 4, jump=True)
        print("Without jump-forward, divided by with it: the median of the rounds, and their range.")
        for name, (at_once, count) in itertools.product(WORKLOADS, LOADS):
            compare(engine, name, at_once, count, options.rounds)


if __name__ == "__main__":
    main()
