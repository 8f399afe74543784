"""Moving tokens between each request's state and the flat batch of a step.

`states` holds, for each request in the batch, its row in the state tensors. `starts` holds where each
request's tokens begin in the batch, and one more entry for where the last ends.
"""

from collections.abc import Iterator
from itertools import pairwise

import torch
from torch import Tensor


def _requests(states: Tensor, starts: Tensor) -> Iterator[tuple[int, int, int]]:
    for state, (start, end) in zip(states.tolist(), pairwise(starts.tolist()), strict=False):
        yield state, start, end


def prepare_prefill_inputs_cpu(
    input_ids: Tensor,
    _next_tokens: Tensor,  # Read only by speculative decoding, which this runner lacks.
    states: Tensor,
    starts: Tensor,
    all_tokens: Tensor,
    prefill_lengths: Tensor,
    computed: Tensor,
) -> None:
    for state, start, end in _requests(states, starts):
        done = int(computed[state])
        if done < prefill_lengths[state]:
            input_ids[start:end] = all_tokens[state, done : done + end - start]


def get_prompt_logprobs_token_ids_cpu(
    count: int, starts: Tensor, states: Tensor, computed: Tensor, all_tokens: Tensor
) -> Tensor:
    """The token that follows each one in the batch."""
    following = torch.zeros(count, dtype=torch.int64)
    for state, start, end in _requests(states, starts):
        first = int(computed[state]) + 1
        tokens = all_tokens[state, first : first + end - start]
        following[start : start + len(tokens)] = tokens
    return following


def prepare_pos_seq_lens_cpu(
    states: Tensor, starts: Tensor, computed: Tensor, positions: Tensor, lengths: Tensor
) -> None:
    lengths[len(states) :] = 0
    for index, (state, start, end) in enumerate(_requests(states, starts)):
        done = int(computed[state])
        lengths[index] = done + end - start
        positions[start:end] = torch.arange(done, done + end - start)


def combine_sampled_and_draft_tokens_cpu(
    input_ids: Tensor,
    states: Tensor,
    last_sampled: Tensor,
    starts: Tensor,
    lengths: Tensor,
    prefill_lengths: Tensor,
    *_drafts: object,
) -> Tensor:
    """Feed each decoding request its last token, and return the rows that need logits."""
    last_rows = starts[1 : len(states) + 1].long() - 1
    decoding = lengths > prefill_lengths[states]
    input_ids[last_rows[decoding]] = last_sampled.view(-1)[states[decoding]].to(input_ids.dtype)
    return last_rows


def post_update_cpu(
    states: Tensor,
    computed: Tensor,
    last_sampled: Tensor,
    _bin_counts: None,
    sampled: Tensor,
    sampled_counts: Tensor,
    rejected_counts: Tensor,
    starts: Tensor | None,
    all_tokens: Tensor,
    totals: Tensor,
) -> None:
    for index, state in enumerate(states.tolist()):
        if state < 0:
            continue
        for token in sampled[index, : sampled_counts[index]].tolist():
            last_sampled[state] = token
            all_tokens[state, totals[state]] = token
            totals[state] += 1
        scheduled = 0 if starts is None else starts[index + 1] - starts[index]
        computed[state] += scheduled - rejected_counts[index]


def gather_block_table_cpu(
    table: Tensor, output: Tensor, states: Tensor, counts: Tensor, padded: int
) -> None:
    for index, state in enumerate(states.tolist()):
        count = int(counts[state])
        output[index, :count] = table[state, :count]
    output[len(states) : padded] = 0


def compute_slot_mapping_cpu(
    table: Tensor,
    slots: Tensor,
    states: Tensor,
    starts: Tensor,
    positions: Tensor,
    block_size: int,
    enabled: bool,
    padding: int,
) -> None:
    slots.fill_(padding)
    for state, start, end in _requests(states, starts):
        if enabled and state >= 0:
            own = positions[start:end]
            slots[start:end] = table[state, own // block_size].long() * block_size + own % block_size
