"""Several engines at once, for the benchmarks that compare them."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

from tests.support.vllm import running_vllm


@contextlib.contextmanager
def side_by_side(folder, stock_backends, *flags):
    """Ours, then a stock vLLM for each backend, all with these flags. They load at the same time."""
    launches = [running_vllm(folder / "ours", *flags)] + [
        running_vllm(folder / backend, *flags, f"--structured-outputs-config.backend={backend}", stock=True)
        for backend in stock_backends
    ]
    with contextlib.ExitStack() as stack:
        with ThreadPoolExecutor(len(launches)) as pool:
            engines = list(pool.map(stack.enter_context, launches))
        yield engines
