"""Attention over a prefix tree, plugged into transformers' attention and mask interfaces.

The model supplies its own mask rule (causal, sliding window, chunks), which is evaluated at the
nodes' true positions, and its own attention kernel, which runs on one block of nodes at a time.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from .tree import PrefixTree

TREE_ATTENTION = "inspect_authority_tree"

_current: ContextVar[tuple[PrefixTree, int]] = ContextVar("tree")


class _Mask(NamedTuple):
    queries: slice
    keys: Int[Tensor, "key"]
    bias: Float[Tensor, "1 1 query key"]


@contextmanager
def attending_over(tree: PrefixTree, block_size: int) -> Iterator[None]:
    """Make models that use `TREE_ATTENTION` read their input as the nodes of `tree`."""
    token = _current.set((tree, block_size))
    try:
        yield
    finally:
        _current.reset(token)


def _tree_masks(
    *, mask_function: Callable[..., Tensor], dtype: torch.dtype, device: torch.device, **_: Any
) -> list[_Mask]:
    tree, block_size = _current.get()
    positions = torch.from_numpy(tree.positions).to(device)
    first = torch.zeros((), dtype=torch.long, device=device)
    masks = []
    for block in tree.blocks(block_size):
        keys = torch.from_numpy(block.keys).to(device)
        allowed = mask_function(first, first, positions[block.queries, None], positions[None, keys])
        hidden = ~(allowed & torch.from_numpy(block.visible).to(device))
        # Additive, because eager attention adds whatever it is given to the scores.
        bias = torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, -torch.inf)
        masks.append(_Mask(block.queries, keys, bias[None, None]))
    return masks


def _tree_attention(
    module: nn.Module,
    query: Float[Tensor, "1 head node d_head"],
    key: Float[Tensor, "1 kv_head node d_head"],
    value: Float[Tensor, "1 kv_head node d_head"],
    attention_mask: list[_Mask],
    **kwargs: Any,
) -> tuple[Float[Tensor, "1 node head d_head"], None]:
    attend: Callable[..., tuple[Tensor, Any]] = (
        _cpu_attention if query.is_cpu else sdpa_attention_forward
    )
    if kwargs.get("softcap") is not None or kwargs.get("s_aux") is not None:
        # The fused kernel knows neither capped scores nor attention sinks.
        attend = sys.modules[type(module).__module__].eager_attention_forward
    # Node-major, so that gathering a block's keys copies whole rows.
    key, value = (states[0].transpose(0, 1).contiguous() for states in (key, value))
    outputs = []
    for mask in attention_mask:
        k, v = (states.index_select(0, mask.keys).transpose(0, 1)[None] for states in (key, value))
        outputs.append(attend(module, query[:, :, mask.queries], k, v, mask.bias, **kwargs)[0])
    return torch.cat(outputs, dim=1), None


def _cpu_attention(
    _module: nn.Module, *tensors: Any, scaling: float | None = None, **_: Any
) -> tuple[Tensor, None]:
    """transformers copies grouped keys for each head when there is a mask. A CPU needn't."""
    output = F.scaled_dot_product_attention(*tensors, scale=scaling, enable_gqa=True)
    return output.transpose(1, 2), None


AttentionInterface.register(TREE_ATTENTION, _tree_attention)
AttentionMaskInterface.register(TREE_ATTENTION, _tree_masks)
