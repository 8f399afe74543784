"""Attention over the paged cache. A cache has the shape [blocks, heads, tokens in a block, head size]."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


@dataclass
class Span:
    """One request's share of a step: its rows of the batch, which are the last of its `length` tokens."""

    rows: slice
    length: int
    _masks: dict[int, Tensor | None] = field(default_factory=dict)

    def causal_mask(self, window: int) -> Tensor | None:
        """Which tokens each row may see, or None for all. Kept, because every layer asks again."""
        if window not in self._masks:
            count = self.rows.stop - self.rows.start
            past = self.length - count
            sees = torch.ones(count, self.length, dtype=torch.bool).tril(past)
            if window > 0:
                sees = sees.triu(past - window + 1)
            self._masks[window] = None if sees.all() else torch.where(sees, 0.0, -torch.inf)
        return self._masks[window]


def check_supported(layer: Any) -> None:
    """Fail while the model loads, rather than answer wrongly."""
    uses = {
        "ALiBi": layer.alibi_slopes is not None,
        "soft-capped attention": layer.logits_soft_cap,
        "attention sinks": layer.sinks is not None,
        "a quantized cache": layer.kv_cache_dtype != "auto",
    }
    for what, used in uses.items():
        if used:
            raise NotImplementedError(f"This model uses {what}, which needs a GPU or vLLM's own CPU build.")


def cpu_attn_get_scheduler_metadata(*, query_start_loc: Tensor, seq_lens: Tensor, **_: Any) -> list[Span]:
    bounds = pairwise(query_start_loc.tolist())
    return [Span(slice(*rows), length) for rows, length in zip(bounds, seq_lens.tolist(), strict=False)]


def cpu_attn_reshape_and_cache(
    key: Tensor, value: Tensor, key_cache: Tensor, value_cache: Tensor, slots: Tensor, _isa: str, **_: Any
) -> None:
    block_size = key_cache.shape[2]
    blocks, offsets = slots // block_size, slots % block_size
    key_cache[blocks, :, offsets] = key[: len(slots)]
    value_cache[blocks, :, offsets] = value[: len(slots)]


def cpu_attention_with_kv_cache(
    *,
    query: Tensor,
    key_cache: Tensor,
    value_cache: Tensor,
    output: Tensor,
    scale: float,
    causal: bool,
    sliding_window: int,
    block_table: Tensor,
    scheduler_metadata: list[Span],
    **_: Any,
) -> None:
    block_size = key_cache.shape[2]
    queries = query.transpose(0, 1)[None].float()
    for index, span in enumerate(scheduler_metadata):
        blocks = block_table[index, : -(-span.length // block_size)].tolist()
        attended = scaled_dot_product_attention(
            queries[:, :, span.rows],
            _read(key_cache, blocks, span.length),
            _read(value_cache, blocks, span.length),
            span.causal_mask(sliding_window) if causal else None,
            scale=scale,
            enable_gqa=True,
        )
        output[span.rows] = attended[0].transpose(0, 1)


def _read(cache: Tensor, blocks: list[int], length: int) -> Tensor:
    """One request's keys or values as [1, heads, length, head size]."""
    # Slices, since `index_select` may copy the whole of a cache that is not contiguous.
    parts = [cache[block : block + 1] for block in blocks]
    joined = parts[0] if len(parts) == 1 else torch.cat(parts, dim=2)
    return joined[:, :, :length].float()
