"""The two ways to get last-token residuals: all prompts as one tree, or each prompt alone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from transformers import PreTrainedModel

from .architecture import blocks, hidden_of, input_device, share_weights, with_hidden
from .attention import TREE_ATTENTION, attending_over
from .precision import Float32, is_quantized
from .tree import PrefixTree, Tokens

Residuals = Float[Tensor, "prompt layer d_model"]


class _Pass:
    def __init__(self, model: PreTrainedModel, dtype: torch.dtype, attention: str | None) -> None:
        self._model = share_weights(model, attention)
        self._blocks = blocks(self._model)
        self._device = input_device(model)
        widen = dtype == torch.float32 and not is_quantized(model)
        self._precision: Callable[[], Any] = Float32 if widen else nullcontext

    def _row(self, values: Any) -> Int[Tensor, "1 node"]:
        return torch.as_tensor(values, device=self._device)[None]

    def _residuals(self, rows: Int[Tensor, "prompt"], **inputs: Tensor) -> Residuals:
        layers: list[Tensor] = []

        def keep(_module: nn.Module, _args: Any, output: Any) -> None:
            hidden = hidden_of(output)
            layers.append(hidden[0, rows.to(hidden.device)])

        with ExitStack() as hooks, self._precision():
            for block in self._blocks:
                hooks.enter_context(block.register_forward_hook(keep))
            self._model.base_model(**inputs, use_cache=False)
        return torch.stack([layer.cpu() for layer in layers], dim=1)


class PlainPass(_Pass):
    """Each prompt alone, as transformers runs it. Right for every model."""

    def __call__(self, prompts: Sequence[Tokens]) -> Residuals:
        last = self._row([-1])[0]
        return torch.cat([self._residuals(last, input_ids=self._row(p)) for p in prompts])

    def logits(self, prompt: Tokens) -> Float[Tensor, "token"]:
        """The model's own output."""
        with self._precision():
            logits: Tensor = self._model(self._row(prompt), use_cache=False).logits
        return logits[0, -1].float().cpu()


class TreePass(_Pass):
    """All prompts as one prefix tree. Right only where tokens meet through attention alone."""

    def __init__(self, model: PreTrainedModel, dtype: torch.dtype, block_size: int) -> None:
        super().__init__(model, dtype, TREE_ATTENTION)
        self._block_size = block_size

    def __call__(self, prompts: Sequence[Tokens]) -> Residuals:
        tree = PrefixTree.merge(prompts)
        tokens, rows = self._row(tree.tokens), self._row(tree.last)[0]
        with attending_over(tree, self._block_size), self._last_mlp_only_on(rows):
            return self._residuals(
                rows,
                input_ids=tokens,
                position_ids=self._row(tree.positions),
                # Without a mask, transformers takes a jump in positions for a new sequence.
                attention_mask=torch.ones_like(tokens),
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
