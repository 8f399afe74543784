"""What structured output costs, and how often it is valid, on any OpenAI-compatible server."""

from collections.abc import Mapping, Sequence

from maskwright.bench.client import Server, connect
from maskwright.bench.display import progress_bar, show
from maskwright.bench.results import Report, summarize
from maskwright.bench.runner import Load, Variants, compare, request_count
from maskwright.bench.workloads import Workload, read_folder, select

__all__ = ["Load", "Report", "connect", "measure", "read_folder", "select", "show"]


async def measure(
    server: Server, workloads: Mapping[str, Workload], load: Load, jump_forward: Sequence[bool] = ()
) -> Report:
    """Run each workload once for each `jump_forward` setting, or with none as the server sees fit."""
    variants: Variants = {setting: await server.jump_forward(setting) for setting in jump_forward} or {
        None: {}
    }
    results = []
    with progress_bar() as progress:
        bar = progress.add_task("", total=len(workloads) * request_count(load, variants))
        for name, workload in workloads.items():
            progress.update(bar, description=name)
            comparison = await compare(server, workload, load, variants, lambda: progress.advance(bar))
            results += summarize(name, comparison)
    return Report(server.url, server.model, load, results)
