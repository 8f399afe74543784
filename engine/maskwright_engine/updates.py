"""One hook for what follows a step: each constrained request, with the output that the step gave it."""

from collections.abc import Callable
from itertools import chain
from typing import Any

from vllm.v1.core.sched.scheduler import Scheduler

from maskwright_engine.hooks import Feature, Hook


def after_each_step(feature: Feature, observe: Callable[[Any, Any, Any], None]) -> None:
    """Call `observe(scheduler, request, output)` before the output leaves the engine core."""

    @feature.wrap(Scheduler, "update_from_output")
    def update(stock: Hook, scheduler: Any, step: Any, *args: Any, **kwargs: Any) -> Any:
        constrained = {}
        with feature.guard():
            # Taken first, because the update forgets the requests that it finishes.
            for request_id in chain(step.num_scheduled_tokens, scheduler.grammar_compile_error_reqs):
                request = scheduler.requests.get(request_id)
                if request is not None and request.use_structured_output:
                    constrained[request_id] = request
        batches = stock(scheduler, step, *args, **kwargs)
        with feature.guard():
            for output in chain.from_iterable(batch.outputs for batch in batches.values()):
                if output.request_id in constrained:
                    observe(scheduler, constrained[output.request_id], output)
        return batches
