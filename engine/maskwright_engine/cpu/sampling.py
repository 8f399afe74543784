"""Biasing logits and drawing tokens. `states` holds each row's index in the per-request tensors."""

import torch
from torch import Tensor


def apply_logit_bias_cpu(
    logits: Tensor,
    states: Tensor,
    positions: Tensor,
    allowed_counts: Tensor,
    allowed_tokens: Tensor,
    bias_counts: Tensor,
    bias_tokens: Tensor,
    biases: Tensor,
    min_lengths: Tensor,
    stop_counts: Tensor,
    constrained: Tensor,
    stop_tokens: Tensor,
    _any_constrained: bool,
) -> None:
    """`allowed_token_ids`, `logit_bias` and `min_tokens`, in that order."""
    for row, state, position in zip(logits, states.tolist(), positions.tolist(), strict=True):
        allowed = allowed_tokens[state, : allowed_counts[state]]
        if len(allowed):
            kept = row[allowed]
            row.fill_(-torch.inf)
            row[allowed] = kept

        row[bias_tokens[state, : bias_counts[state]]] += biases[state, : bias_counts[state]]

        if position + 1 < min_lengths[state]:
            stops = stop_tokens[state, : stop_counts[state]]
            kept = row[stops]
            row[stops] = -torch.inf
            # A grammar that is complete allows nothing but a stop, and it outranks min_tokens.
            if constrained[state] and row.isneginf().all():
                row[stops] = kept


def gumbel_sample_cpu(
    logits: Tensor,
    states: Tensor,
    temperatures: Tensor,
    seeds: Tensor,
    positions: Tensor,
    apply_temperature: bool,
    *_: bool,
) -> Tensor:
    tokens = logits.argmax(-1)
    for index, (state, position) in enumerate(zip(states.tolist(), positions.tolist(), strict=True)):
        if temperature := float(temperatures[state]):
            # As in vLLM's kernel, a draw depends on the seed and position alone, not on earlier draws.
            generator = torch.Generator().manual_seed(hash((int(seeds[state]), position)) % 2**63)
            noise = torch.empty(logits.shape[1], dtype=torch.float64).exponential_(generator=generator).log()
            tokens[index] = (logits[index] / (temperature if apply_temperature else 1) - noise).argmax()
    return tokens
