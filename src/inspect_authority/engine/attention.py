"""Attention over a prefix tree, plugged into transformers' attention and mask interfaces.

The model supplies its own mask rule (causal, sliding window, chunks), which is evaluated at the
nodes' true positions, and its own attention kernel, which runs on one block of nodes at a time.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn
from torch.overrides import wrap_torch_function
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from .tree import PrefixTree

TREE_ATTENTION = "inspect_authority_tree"

States = Float[Tensor, "node kv_head d_head"]


class View(NamedTuple):
    """What a run of the input's nodes can see."""

    queries: slice
    query_positions: Int[np.ndarray, "query"]
    key_positions: Int[np.ndarray, "key"]
    visible: Bool[np.ndarray, "query key"]

    fetch: Callable[[nn.Module, States, States], Sequence[Float[Tensor, "kv_head key d_head"]]]
    """From a layer's keys and values for the whole input, those that these nodes attend to."""


_current: ContextVar[Sequence[View]] = ContextVar("views")


@contextmanager
def attending(views: Sequence[View]) -> Iterator[None]:
    """Make models that use `TREE_ATTENTION` read their input through `views`."""
    token = _current.set(views)
    try:
        yield
    finally:
        _current.reset(token)


def tree_views(tree: PrefixTree, block_size: int, device: torch.device) -> list[View]:
    def fetch(keys: Tensor, _module: nn.Module, *states: States) -> list[Tensor]:
        return [s.index_select(0, keys.to(s.device)).transpose(0, 1) for s in states]

    return [
        View(
            block.queries,
            tree.positions[block.queries],
            tree.positions[block.keys],
            block.visible,
            partial(fetch, torch.from_numpy(block.keys).to(device)),
        )
        for block in tree.blocks(block_size)
    ]


def _tree_masks(
    *, mask_function: Callable[..., Tensor], dtype: torch.dtype, device: torch.device, **_: Any
) -> list[Float[Tensor, "1 1 query key"]]:
    first = torch.zeros((), dtype=torch.long, device=device)
    masks = []
    for view in _current.get():
        queries, keys, visible = (
            torch.from_numpy(array).to(device)
            for array in (view.query_positions[:, None], view.key_positions[None], view.visible)
        )
        hidden = ~(mask_function(first, first, queries, keys) & visible)
        # Additive, because eager attention adds whatever it is given to the scores.
        bias = torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, -torch.inf)
        masks.append(bias[None, None])
    return masks


# `Float32` then sees one operation, and doesn't slow down the many small ones inside.
@wrap_torch_function(lambda _module, query, *_args, **_kwargs: (query,))  # type: ignore[arg-type]
def _tree_attention(
    module: nn.Module,
    query: Float[Tensor, "1 head node d_head"],
    key: Float[Tensor, "1 kv_head node d_head"],
    value: Float[Tensor, "1 kv_head node d_head"],
    attention_mask: list[Tensor],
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
    for view, mask in zip(_current.get(), attention_mask, strict=True):
        k, v = view.fetch(module, key, value)
        bias = mask.to(query.device)
        outputs.append(
            attend(module, query[:, :, view.queries], k[None], v[None], bias, **kwargs)[0]
        )
    return torch.cat(outputs, dim=1), None


def _cpu_attention(
    _module: nn.Module,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    bias: Tensor,
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Heads that share keys run as one head with more queries, which reads the keys only once.

    It computes in float32, since a CPU's 16-bit kernel is several times slower for a single query.
    """
    grouped = q.reshape(1, k.shape[1], -1, q.shape[-1])
    bias = bias.repeat(1, 1, q.shape[1] // k.shape[1], 1)
    output = F.scaled_dot_product_attention(
        grouped.float(), k.float(), v.float(), bias.float(), scale=scaling
    )
    return output.reshape(*q.shape[:3], -1).transpose(1, 2).to(q.dtype), None


AttentionInterface.register(TREE_ATTENTION, _tree_attention)
AttentionMaskInterface.register(TREE_ATTENTION, _tree_masks)
