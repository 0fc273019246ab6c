"""The two ways to run a model: all prompts as one tree, or each prompt alone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from transformers import GenerationConfig, LogitsProcessorList, PreTrainedModel

from .architecture import hidden_of, input_device, share_weights, with_hidden
from .attention import TILED_ATTENTION, Tiles, attending
from .cache import KeyValueCache
from .generation import Generation
from .hooks import Activations, Hooks
from .nodes import Nodes
from .points import Points
from .precision import prepare
from .prompt import Prompt
from .sampling import extend
from .tiles import TreeTiles
from .transfer import upload
from .tree import Tokens

Logits = Float[Tensor, "generation token"]


class _Pass:
    def __init__(self, model: PreTrainedModel, dtype: torch.dtype, attention: str | None) -> None:
        self._model: Any = share_weights(model, attention)
        self.points = Points(self._model)
        self._device = input_device(model)
        self._precision = prepare(self._model, dtype)

    def _row(self, tokens: Tokens) -> Int[Tensor, "1 position"]:
        return torch.tensor([tokens]).to(self._device)


class PlainPass(_Pass):
    """Each prompt alone, as transformers runs it. Right for every model."""

    def __call__(self, prompts: Sequence[Prompt]) -> Activations:
        final, residuals, captured = zip(*map(self._alone, prompts), strict=True)
        return Activations(torch.cat(final), torch.cat(residuals), [own for [own] in captured])

    def logits(self, prompt: Tokens) -> Float[Tensor, "token"]:
        """The model's own output."""
        with self._precision():
            logits: Tensor = self._model(self._row(prompt), use_cache=False).logits
        return logits[0, -1].float().cpu()

    def generate(self, generation: Generation) -> None:
        """Run transformers' `generate`, with our own sampling."""

        def choose(_tokens: Tensor, scores: Tensor) -> Tensor:
            if generation.result is None:
                extend([generation], scores)
            chosen = torch.full_like(scores, -torch.inf)
            chosen[0, generation.written[-1]] = 0
            return chosen

        def ended(tokens: Tensor, _scores: Tensor, **_: Any) -> Tensor:
            return tokens.new_full((1,), generation.result is not None, dtype=torch.bool)

        limit = generation.decoding.max_tokens
        self._model.generation_config = GenerationConfig(max_new_tokens=limit)
        tokens = self._row(generation.tokens)
        with self._precision():
            self._model.generate(
                tokens,
                attention_mask=torch.ones_like(tokens),
                logits_processor=LogitsProcessorList([choose]),
                stopping_criteria=[ended],
            )

    def _alone(self, prompt: Prompt) -> Activations:
        if any(change.operation == "block" for change in prompt.interventions):
            raise ValueError(
                f"Attention can't be blocked in {type(self._model).__name__}, because it runs "
                "this prompt alone, with its own attention."
            )
        nodes = Nodes([prompt], len(self.points.blocks), twins=False)
        hooks = Hooks(self.points, nodes, [prompt], self._device)
        with hooks.attached(), self._precision():
            self._model.base_model(self._row(prompt.tokens), use_cache=False)
        return hooks.activations()


class TreePass(_Pass):
    """All prompts as one prefix tree. Right only where tokens meet through attention alone."""

    def __init__(self, model: PreTrainedModel, dtype: torch.dtype, tile_size: int) -> None:
        super().__init__(model, dtype, TILED_ATTENTION)
        self._tile_size = tile_size

    def __call__(self, prompts: Sequence[Prompt]) -> Activations:
        nodes, tiles, tokens, positions = self._arrange(prompts)
        hooks = Hooks(self.points, nodes, prompts, self._device)
        with hooks.attached(), self._last_mlp_only_on(hooks.needed_rows), ExitStack() as stack:
            if any(prompt.fork for prompt in prompts):
                for layer, block in enumerate(self.points.blocks):
                    enter = partial(_enter_block, tiles, layer, nodes.counts)
                    stack.enter_context(block.register_forward_pre_hook(enter, with_kwargs=True))
            self._run(self._model.base_model, tiles, tokens, positions)
        return hooks.activations()

    def start(self, cache: KeyValueCache, groups: Sequence[Sequence[Generation]]) -> Logits:
        """Read the groups' tokens into the cache."""
        prompts = [Prompt(generation.tokens) for group in groups for generation in group]
        nodes, tiles, tokens, positions = self._arrange(prompts)
        tiles.keep = cache.admit(groups, nodes.tree)
        [last] = upload([nodes.last], self._device)
        head = self._model.get_output_embeddings()
        with (
            self._last_mlp_only_on(last),
            head.register_forward_pre_hook(lambda _, args: args[0][:, last.to(args[0].device)]),
        ):
            logits: Tensor = self._run(self._model, tiles, tokens, positions).logits[0]
        return logits

    def step(self, cache: KeyValueCache) -> Logits:
        """Read the newest token of each generation in the cache."""
        tiles = cache.step()
        logits: Tensor = self._run(self._model, tiles, tiles.tokens, tiles.positions).logits[0]
        return logits

    def _arrange(self, prompts: Sequence[Prompt]) -> tuple[Nodes, TreeTiles, Tensor, Tensor]:
        nodes = Nodes(prompts, len(self.points.blocks))
        tree, device = nodes.tree, self._device
        tokens, positions = upload([tree.tokens[nodes.order], tree.positions[nodes.order]], device)
        return nodes, TreeTiles(nodes, prompts, self._tile_size, device), tokens, positions

    def _run(self, model: nn.Module, tiles: Tiles, tokens: Tensor, positions: Tensor) -> Any:
        row = tokens[None]
        with attending(tiles), self._precision():
            return model(
                input_ids=row,
                position_ids=positions[None],
                # Without a mask, transformers takes a jump in positions for a new sequence.
                attention_mask=torch.ones_like(row),
                use_cache=False,
            )

    @contextmanager
    def _last_mlp_only_on(self, rows: Int[Tensor, "needed"]) -> Iterator[None]:
        """No later token reads the last block's output, so most of it needn't be computed."""
        mlp = self.points.module("mlp_out", -1)
        if mlp is None:
            yield
            return
        forward = mlp.forward
        mlp.forward = partial(_on_rows, forward, rows)
        try:
            yield
        finally:
            mlp.forward = forward


def _enter_block(
    tiles: TreeTiles,
    layer: int,
    counts: Sequence[int],
    _block: nn.Module,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> tuple[Any, dict[str, Any]]:
    """Cut what the model gives a block for each token, such as rotations, to the block's rows."""

    def cut(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(cut, value))
        if isinstance(value, Tensor) and value.dim() <= 3 and value.shape[:2] == (1, counts[-1]):
            return value[:, : counts[layer]]
        return value

    tiles.layer = layer
    hidden = [states[..., : counts[layer], :] for states in args[:1]]
    return (*hidden, *cut(args[1:])), {name: cut(value) for name, value in kwargs.items()}


def _on_rows(
    forward: Callable[..., Any], rows: Tensor, hidden: Tensor, *args: Any, **kwargs: Any
) -> Any:
    rows = rows.to(hidden.device)
    output = forward(hidden[:, rows], *args, **kwargs)
    scattered = torch.zeros_like(hidden)
    scattered[:, rows] = hidden_of(output).to(hidden)
    return with_hidden(output, scattered)
