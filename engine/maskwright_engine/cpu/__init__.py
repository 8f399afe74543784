"""Plain PyTorch stand-ins for vLLM's native CPU kernels, for development and tests.

The vLLM wheel on PyPI is built for CUDA and has none. With these, its own CPU model runner serves dense
decoder models, and everything above the kernels is stock.
"""

import os
from typing import Any

import torch
from vllm.platforms import CpuArchEnum, current_platform

from maskwright_engine.cpu import attention, batch, linear, sampling
from maskwright_engine.hooks import Feature, Hook, logger

KERNELS = (
    attention.cpu_attention_with_kv_cache,
    attention.cpu_attn_get_scheduler_metadata,
    attention.cpu_attn_reshape_and_cache,
    batch.combine_sampled_and_draft_tokens_cpu,
    batch.compute_slot_mapping_cpu,
    batch.gather_block_table_cpu,
    batch.get_prompt_logprobs_token_ids_cpu,
    batch.post_update_cpu,
    batch.prepare_pos_seq_lens_cpu,
    batch.prepare_prefill_inputs_cpu,
    linear.create_onednn_mm,
    linear.onednn_mm,
    sampling.apply_logit_bias_cpu,
    sampling.gumbel_sample_cpu,
)


def is_needed() -> bool:
    if not current_platform.is_cpu():
        return False
    current_platform.import_kernels()
    return not hasattr(torch.ops._C, "cpu_attention_with_kv_cache")


def install(feature: Feature) -> None:
    if not is_needed():
        return
    from vllm import _cpu_ops
    from vllm.model_executor.layers import utils as layer_utils
    from vllm.model_executor.layers.rotary_embedding.base import RotaryEmbedding
    from vllm.platforms.interface import Platform
    from vllm.v1.attention.backends.cpu_attn import CPUAttentionBackendImpl

    # On x86 vLLM insists on triton-cpu, and on Arm on more kernels. Other CPUs get its plainest runner.
    feature.replace(Platform, "get_cpu_architecture", classmethod(lambda _: CpuArchEnum.OTHER))
    os.environ.setdefault("VLLM_CPU_OMP_THREADS_BIND", "nobind")  # vLLM cannot bind threads on those.
    for kernel in KERNELS:
        feature.replace(_cpu_ops, kernel.__name__, kernel)
    feature.replace(_cpu_ops, "_supports_onednn", torch.backends.mkldnn.is_available())
    feature.replace(layer_utils, "check_cpu_sgl_kernel", lambda *_: False)
    feature.replace(RotaryEmbedding, "forward_cpu", RotaryEmbedding.forward_native)

    @feature.wrap(CPUAttentionBackendImpl, "__init__")
    def check_layer(stock: Hook, layer: Any, *args: Any, **kwargs: Any) -> None:
        stock(layer, *args, **kwargs)
        attention.check_supported(layer)

    torch.ops._C.init_cpu_memory_env = lambda _nodes: None
    # vLLM compiles log probabilities and min_p on first use, and dies if there is no C++ compiler.
    torch.compiler.set_stance("force_eager")
    logger.info("This vLLM has no native CPU kernels, so Maskwright supplies them in PyTorch.")
