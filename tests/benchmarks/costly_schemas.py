"""How plans grow with a schema, and what a costly one does to another caller.

python -m tests.benchmarks.costly_schemas
"""

import asyncio
import itertools
import multiprocessing
import resource
import time

from maskwright.grammar import Limits, Planner, Style
from tests.support import costly
from tests.support.planning import constraint_of, plan_of

FAMILIES = {
    "optional properties": (costly.optional_properties, 500),
    "records behind references": (costly.records, 200),
    "branches of a oneOf": (costly.tagged_union, 300),
    "values of an enum": (costly.long_enum, 2000),
}


def cost(family, count):
    """Processor seconds, and kilobytes added to the peak. Call it in a new process."""
    plan_of(family(2), Style())
    schema, before = family(count), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    started = time.process_time()
    plan = plan_of(schema, Style())
    assert plan.enforcement == "exact", plan.findings
    return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before


def growth():
    print(f"{'ten times the':32} small ms  large ms   ratio  small MB  large MB   ratio")
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for name, (family, count) in FAMILIES.items():
            (t, m), (big_t, big_m) = (
                min(pool.apply(cost, (family, n)) for _ in range(3)) for n in (count, 10 * count)
            )
            print(
                f"{name:32} {t * 1e3:8.1f} {big_t * 1e3:9.1f} {big_t / t:7.1f}"
                f" {m / 1024:9.1f} {big_m / 1024:9.1f} {big_m / max(m, 1):7.1f}"
            )


async def neighbours():
    print(f"\n{'costly input':32} outcome   seconds  longest wait of another's new schema")
    numbers = itertools.count()
    async with Planner(Limits()) as planner:
        for name, (constraint, _) in costly.COSTLY.items():
            started, waits = time.perf_counter(), []
            task = asyncio.create_task(planner.plan(constraint, Style(), "one"))
            while not task.done():
                asked = time.perf_counter()
                await planner.plan(constraint_of({"const": next(numbers)}), Style(), "another")
                waits.append(time.perf_counter() - asked)
                await asyncio.wait([task], timeout=0.02)
            seconds = time.perf_counter() - started
            print(f"{name:32} {task.result().enforcement:8} {seconds:8.3f} {max(waits):8.3f}")


if __name__ == "__main__":
    growth()
    asyncio.run(neighbours())
