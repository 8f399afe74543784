"""Maskwright's vLLM plugin. It imports only what the stock vLLM image has, and only once vLLM calls it."""


def register() -> None:
    """The `vllm.general_plugins` entry point. vLLM calls it once in each of its processes."""
    import vllm

    from maskwright_engine.plugin import install

    install(vllm.__version__)
