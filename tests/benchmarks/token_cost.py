"""What a constrained token costs against an unconstrained one: ours beside stock vLLM's two backends.

Eight streamed requests go at once, each with a schema that was never seen before, with jump-forward off. A
token's cost is a batch's whole time over its tokens, so planning, compiling and validating are all in it. The
baseline is the same prompts on the same engine, unconstrained and cut at the same lengths.
"""

import argparse
import asyncio
import contextlib
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from maskwright.bench import results
from maskwright.bench.client import Server, connect
from maskwright.bench.runner import alternated, run_batch, twins_of
from maskwright.bench.workloads import new_schema
from tests.benchmarks.engines import side_by_side
from tests.support.service import serving

TARGET = 1.05
AT_ONCE = 8
MAX_TOKENS = 64
BACKENDS = ("guidance", "xgrammar")


@dataclass
class Turn:
    server: Server
    # Given for a baseline. A constrained turn makes new questions each time.
    twins: list | None = None
    options: dict = field(default_factory=dict)
    batches: list = field(default_factory=list)

    async def run(self):
        questions = self.twins or [(new_schema(index), MAX_TOKENS) for index in range(AT_ONCE)]
        batch = await run_batch(self.server, questions, AT_ONCE, self.options)
        if errors := results.commonest_errors([batch]):
            raise SystemExit(f"{self.server.url}: {errors}")
        return batch


def cost(batch):
    return 1 / results.tokens_per_second(batch)


async def measure(gateway_url, engine_urls, rounds, stock_rounds):
    """Each row's constrained turn and its baseline."""
    async with contextlib.AsyncExitStack() as stack:
        gateway, bare, *stock = [
            await stack.enter_async_context(connect(url)) for url in (gateway_url, *engine_urls)
        ]
        ours = Turn(gateway, options=await gateway.jump_forward(False))
        twins = twins_of(new_schema, await ours.run())
        direct, relayed = Turn(bare, twins), Turn(gateway, twins)
        # The gateway salts the prefix cache, so its first batch did not warm the engine for direct requests.
        await run_batch(bare, [(question, 1) for question, _ in twins], AT_ONCE, {})
        rows = {
            "Maskwright, over its bare engine": (ours, direct),
            "Maskwright, over its gateway": (ours, relayed),
        }
        stock_turns = []
        for backend, server in zip(BACKENDS, stock, strict=True):
            constrained = Turn(server)
            pair = constrained, Turn(server, twins_of(new_schema, await constrained.run()))
            rows[f"stock vLLM, {backend}"] = pair
            stock_turns += pair
        for round_index in range(rounds):
            turns = [direct, ours, relayed, *(stock_turns if round_index < stock_rounds else ())]
            for turn in alternated(turns, round_index):
                turn.batches.append(await turn.run())
        return rows


def report(rows):
    print(f"{'':34}{'cost':>6}  {'range':<11}{'ms/token':>13}{'first token':>13}{'tokens':>12}  valid")
    for name, (constrained, baseline) in rows.items():
        pair = constrained.batches, baseline.batches
        token, first = results.figure(cost, *pair), results.figure(results.seconds_to_first_token, *pair)
        counts = results.count(constrained.batches)
        tokens = "/".join(str(sum(map(results.tokens, batches))) for batches in pair)
        print(
            f"{name:34}{token.ratio.median:5.3f}x  {token.ratio.min:.3f}-{token.ratio.max:.3f}"
            f"{f'{token.value * 1e3:.1f}/{token.unconstrained * 1e3:.1f}':>13}{first.ratio.median:12.2f}x"
            f"{tokens:>12}  {counts['valid']}/{sum(counts.values())}"
        )
    print(f"Pairs are constrained/unconstrained. The target is at most {TARGET}x in the first row.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=16)
    parser.add_argument("--stock-rounds", type=int, default=4, help="how many of them stock vLLM is in")
    flags = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        side_by_side(Path(folder), BACKENDS) as engines,
        serving(Path(folder), "--engine", f"{engines[0].model}={engines[0].url}") as service,
    ):
        urls = [engine.url for engine in engines]
        report(asyncio.run(measure(service.url, urls, flags.rounds, flags.stock_rounds)))


if __name__ == "__main__":
    main()
