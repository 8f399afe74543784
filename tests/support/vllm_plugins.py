"""vLLM plugins that set the scene for a test or a benchmark."""

from maskwright_engine.hooks import Feature


def kernels_only():
    """vLLM as it ships, but able to run on this CPU."""
    from maskwright_engine import cpu

    cpu.install(Feature("cpu"))


def allow_async():
    """Use the asynchronous scheduler, a GPU's default, which vLLM switches off on a CPU."""
    from vllm.platforms.cpu import CpuPlatform

    stock = CpuPlatform.check_and_update_config

    def check_and_update_config(_platform, config):
        stock(config)
        config.scheduler_config.async_scheduling = True

    CpuPlatform.check_and_update_config = classmethod(check_and_update_config)
