"""The two ways to get last-token residuals: all prompts as one tree, or each prompt alone."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from transformers import GenerationConfig, LogitsProcessorList, PreTrainedModel

from .architecture import blocks, hidden_of, input_device, share_weights, with_hidden
from .attention import TREE_ATTENTION, View, attending, tree_views
from .draft import Draft
from .growth import GrowingTree
from .precision import Float32, is_quantized
from .tree import PrefixTree, Tokens

Residuals = Float[Tensor, "prompt layer d_model"]


class Steering(NamedTuple):
    """A vector to add to `blocks.{layer}.hook_resid_post`, at a prompt's last token."""

    layer: int
    vector: Float[Tensor, "d_model"]


class _Pass:
    def __init__(self, model: PreTrainedModel, dtype: torch.dtype, attention: str | None) -> None:
        self._model: Any = share_weights(model, attention)
        self._blocks = blocks(self._model)
        self._device = input_device(model)
        widen = dtype == torch.float32 and not is_quantized(model)
        self._precision: Callable[[], Any] = Float32 if widen else nullcontext

    def _row(self, values: Any) -> Int[Tensor, "1 node"]:
        return torch.as_tensor(values, device=self._device)[None]

    def _residuals(
        self, rows: Int[Tensor, "prompt"], steering: Mapping[int, Steering], **inputs: Tensor
    ) -> list[Float[Tensor, "prompt d_model"]]:
        layers: list[Tensor] = []

        def keep(_module: nn.Module, _args: Any, output: Any) -> None:
            hidden = hidden_of(output)
            nodes = rows.to(hidden.device)
            if steered := [i for i, s in steering.items() if s.layer == len(layers)]:
                vectors = torch.stack([steering[i].vector for i in steered])
                hidden[0, nodes[steered]] += vectors.to(hidden.device)
            layers.append(hidden[0, nodes])

        with ExitStack() as hooks, self._precision():
            for block in self._blocks:
                hooks.enter_context(block.register_forward_hook(keep))
            self._model.base_model(**inputs, use_cache=False)
        return layers


def _gather(layers: Sequence[Tensor]) -> Residuals:
    return torch.stack([layer.cpu() for layer in layers], dim=1)


class PlainPass(_Pass):
    """Each prompt alone, as transformers runs it. Right for every model."""

    def __call__(
        self, prompts: Sequence[Tokens], steering: Mapping[int, Steering] = {}
    ) -> Residuals:
        last = self._row([-1])[0]
        each = [{0: steering[i]} if i in steering else {} for i in range(len(prompts))]
        return torch.cat(
            [
                _gather(self._residuals(last, own, input_ids=self._row(prompt)))
                for prompt, own in zip(prompts, each, strict=True)
            ]
        )

    def logits(self, prompt: Tokens) -> Float[Tensor, "token"]:
        """The model's own output."""
        with self._precision():
            logits: Tensor = self._model(self._row(prompt), use_cache=False).logits
        return logits[0, -1].float().cpu()

    def write(self, draft: Draft) -> None:
        """Run transformers' `generate`, with the draft choosing each token."""

        def choose(_tokens: Tensor, scores: Tensor) -> Tensor:
            chosen = torch.full_like(scores, -torch.inf)
            chosen[0, draft.extend(scores[0]) or 0] = 0
            return chosen

        def ended(tokens: Tensor, _scores: Tensor, **_: Any) -> Tensor:
            return tokens.new_full((1,), draft.result is not None, dtype=torch.bool)

        self._model.generation_config = GenerationConfig(max_new_tokens=draft.decoding.max_tokens)
        tokens = self._row(draft.tokens)
        with self._precision():
            self._model.generate(
                tokens,
                attention_mask=torch.ones_like(tokens),
                logits_processor=LogitsProcessorList([choose]),
                stopping_criteria=[ended],
            )


class TreePass(_Pass):
    """All prompts as one prefix tree. Right only where tokens meet through attention alone."""

    def __init__(self, model: PreTrainedModel, dtype: torch.dtype, block_size: int) -> None:
        super().__init__(model, dtype, TREE_ATTENTION)
        self._block_size = block_size

    def __call__(
        self, prompts: Sequence[Tokens], steering: Mapping[int, Steering] = {}
    ) -> Residuals:
        tree = PrefixTree.merge(prompts, forked=steering.keys())
        views = tree_views(tree, self._block_size, self._device)
        return _gather(self._run(tree.tokens, tree.positions, tree.last, views, steering))

    def grow(self, trees: Sequence[GrowingTree]) -> Float[Tensor, "sequence d_model"]:
        """Run the trees' new nodes. Returns the last block's output at each sequence's end."""
        starts = np.cumsum([0, *(len(tree.new_tokens) for tree in trees)]).tolist()
        placed = list(zip(trees, starts, strict=False))
        return self._run(
            np.concatenate([tree.new_tokens for tree in trees]),
            np.concatenate([tree.new_positions for tree in trees]),
            np.concatenate([tree.new_last + start for tree, start in placed]),
            [view for tree, start in placed for view in tree.views(start, self._block_size)],
            {},
        )[-1]

    def _run(
        self,
        tokens: Int[np.ndarray, "node"],
        positions: Int[np.ndarray, "node"],
        last: Int[np.ndarray, "prompt"],
        views: Sequence[View],
        steering: Mapping[int, Steering],
    ) -> list[Tensor]:
        row, rows = self._row(tokens), self._row(last)[0]
        with attending(views), self._last_mlp_only_on(rows):
            return self._residuals(
                rows,
                steering,
                input_ids=row,
                position_ids=self._row(positions),
                # Without a mask, transformers takes a jump in positions for a new sequence.
                attention_mask=torch.ones_like(row),
            )

    @contextmanager
    def _last_mlp_only_on(self, rows: Int[Tensor, "prompt"]) -> Iterator[None]:
        """No later token reads the last block's output, so most of it needn't be computed."""
        mlp = getattr(self._blocks[-1], "mlp", None)
        if mlp is None:
            yield
            return
        forward = mlp.forward
        mlp.forward = partial(_on_rows, forward, rows)
        try:
            yield
        finally:
            mlp.forward = forward


def _on_rows(
    forward: Callable[..., Any], rows: Tensor, hidden: Tensor, *args: Any, **kwargs: Any
) -> Any:
    rows = rows.to(hidden.device)
    output = forward(hidden[:, rows], *args, **kwargs)
    scattered = torch.zeros_like(hidden)
    scattered[:, rows] = hidden_of(output).to(hidden)
    return with_hidden(output, scattered)
