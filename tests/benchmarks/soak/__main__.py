"""Mixed requests over two replicas on PostgreSQL and Valkey, while each part fails in turn.

Exits with 1 if a promise is broken. With --vllm the engine is a real one, and is not killed.
"""

import argparse
import asyncio
import collections
import contextlib
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil

from tests.benchmarks.soak.traffic import BrokenPromise, Traffic
from tests.support.databases import Backend, Postgres, Valkey, started
from tests.support.programs import free_port, wait_until
from tests.support.requests import PERSON
from tests.support.service import scripted_engine, serving
from tests.support.tenants import ROOMY, WITH_KEYS, new_tenant
from tests.support.vllm import running_vllm

OUTAGE_SECONDS = 3
MAX_SECONDS = 1200


class Site:
    def __init__(self, stack, folder, real):
        self.stack, self.folder = stack, folder
        self.postgres, self.valkey = (
            stack.enter_context(started(Postgres)),
            stack.enter_context(started(Valkey)),
        )
        self.faults = [self.kill_workers, self.stop_valkey, self.kill_replica, self.stop_postgres]
        self.env = dict(WITH_KEYS)
        if real:
            self.engines = [stack.enter_context(running_vllm(folder))]
        else:
            self.engine_port = free_port()
            self.engines = [
                stack.enter_context(scripted_engine(folder, port=p)) for p in (self.engine_port, None)
            ]
            self.env["MASKWRIGHT_ENGINE_TIMEOUT_SECONDS"] = "2"
            self.faults.append(self.kill_engine)
        self.flags = Backend(self.postgres.new_database(), self.valkey.url).flags
        self.flags += [f"--engine=m={engine.url}" for engine in self.engines]
        self.victim_port = free_port()
        self.survivor, self.victim = self.replica(), self.replica(self.victim_port)
        self.victim_kills, self.victim_down = 0, False

    def replica(self, port=None):
        return self.stack.enter_context(serving(self.folder, *self.flags, env=self.env, port=port))

    def kill_workers(self):
        for worker in psutil.Process(self.survivor.process.pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                worker.kill()

    def kill_replica(self):
        self.victim_kills, self.victim_down = self.victim_kills + 1, True
        self.victim.process.kill()
        self.victim.process.wait()
        self.victim = self.replica(self.victim_port)
        self.victim_down = False

    def kill_engine(self):
        self.engines[0].process.kill()
        self.engines[0].process.wait()
        self.engines[0] = self.stack.enter_context(scripted_engine(self.folder, port=self.engine_port))

    def stop_valkey(self):
        with self.valkey.stopped():
            time.sleep(OUTAGE_SECONDS)

    def stop_postgres(self):
        with self.postgres.stopped():
            time.sleep(OUTAGE_SECONDS)


class Soak:
    def __init__(self, site, key, requests):
        self.site, self.key, self.requests = site, key, requests
        self.traffic = Traffic(random.Random(1))
        self.numbers = iter(range(requests))
        self.outcomes, self.struck = collections.Counter(), collections.Counter()
        self.broken = []
        self.memory = collections.defaultdict(list)

    async def run(self, callers):
        async with (
            asyncio.timeout(MAX_SECONDS),
            aiohttp.ClientSession(self.site.survivor.url, headers=self.key) as survivor,
            aiohttp.ClientSession(self.site.victim.url, headers=self.key) as victim,
        ):
            await asyncio.gather(self.strike(), *(self.call(survivor, victim) for _ in range(callers)))

    async def call(self, survivor, victim):
        site, process = self.site, psutil.Process(self.site.survivor.process.pid)
        for number in self.numbers:
            # As a load balancer would, send nothing new to a replica that is down.
            session, kills = victim if number % 2 and not site.victim_down else survivor, site.victim_kills
            try:
                outcome = await self.traffic.one(session, number)
            except (BrokenPromise, aiohttp.ClientError, TimeoutError) as error:
                cut = (
                    session is victim and site.victim_kills > kills and isinstance(error, aiohttp.ClientError)
                )
                outcome = "its replica was killed" if cut else "BROKEN"
                if not cut:
                    self.broken.append(repr(error))
            self.outcomes[outcome] += 1
            if number % 10 == 0:
                self.memory[10 * number // self.requests].append(process.memory_info().rss)

    async def strike(self):
        schedule = self.site.faults * 2
        for turn, fault in enumerate(schedule, 1):
            while self.outcomes.total() < self.requests * turn / (len(schedule) + 2):  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            await asyncio.to_thread(fault)
            self.struck[fault.__name__] += 1


def check_aftermath(site, soak):
    for subject, schema in soak.traffic.acknowledged.items():
        stored = site.victim.http.get(f"/subjects/{subject}/versions/1", headers=soak.key).json()
        if stored.get("schema") != schema:
            soak.broken.append(f"lost an acknowledged write: {subject}")

    def nothing_is_held():
        slots = {"name": "maskwright_quota_used", "limit": "concurrent_requests"}
        return site.survivor.metric(**slots) == site.victim.metric(**slots) == 0

    wait_until(nothing_is_held, "the quota counters to return to zero", timeout=120)
    early, late = (statistics.median(soak.memory[tenth]) for tenth in (1, 9))
    if late > 1.1 * early:
        soak.broken.append("memory grew by over 10%")
    print(f"{len(soak.traffic.acknowledged)} acknowledged writes checked; no concurrency slot is held")
    print(f"memory: {late / 1e6:.0f} MB in the last tenth, {late / early:.3f} of the second tenth's")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vllm", action="store_true")
    parser.add_argument("--requests", type=int, help="50,000 by default, or 400 with --vllm")
    flags = parser.parse_args()
    with contextlib.ExitStack() as stack:
        site = Site(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())), flags.vllm)
        key = new_tenant(site.survivor, "soak", limits=ROOMY)
        site.survivor.http.post(
            "/subjects/person/versions", json={"schema": PERSON}, headers=key
        ).raise_for_status()
        wait_until(
            lambda: site.victim.http.get("/subjects/person/versions/1", headers=key).is_success, "the key"
        )

        soak, start = Soak(site, key, flags.requests or (400 if flags.vllm else 50_000)), time.monotonic()
        asyncio.run(soak.run(callers=12 if flags.vllm else 32))
        print(f"{soak.requests} requests in {time.monotonic() - start:.0f} s")
        print(f"outcomes: {dict(soak.outcomes.most_common())}")
        print(f"faults: {dict(soak.struck)}")
        check_aftermath(site, soak)
        logs = site.survivor.log.read_text() + site.victim.log.read_text()
        if "Traceback" in logs:
            soak.broken.append("a traceback in the log: " + logs[logs.index("Traceback") :][:3000])
    print(f"{len(soak.broken)} broken promises", *soak.broken[:10], sep="\n")
    sys.exit(bool(soak.broken))


if __name__ == "__main__":
    main()
