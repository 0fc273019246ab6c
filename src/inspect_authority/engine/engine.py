"""Run one batch: read its letter distributions, lens and residuals, or its next logits."""

from collections.abc import Sequence

import torch
from transformers import PreTrainedModel

from .architecture import context_length, input_device, stable_length
from .cache import KeyValueCache
from .checks import check_lens, check_model, tree_is_exact
from .generation import Generation
from .passes import Logits, PlainPass, TreePass
from .prompt import Prompt, Reading
from .readout import readings
from .tree import node_count
from .unembedding import Unembedding

__all__ = ["Engine", "Prompt", "Reading"]


class Engine:
    """Runs prompts on a model's weights, and leaves the model itself untouched.

    A reading equals a plain forward pass of its prompt alone. One thread may use it at a time.
    """

    def __init__(self, model: PreTrainedModel, dtype: torch.dtype) -> None:
        check_model(model, dtype)
        self.device = input_device(model)
        on_cpu = self.device.type == "cpu"
        self.dtype = dtype
        self.context_length = context_length(model)
        self.batch_tokens = 2048 if on_cpu else 8192
        """Distinct tokens in a batch. Larger batches are no faster, and need more memory."""
        self.batch_generations = 128 if on_cpu else 256
        """Replies that are generated at once."""
        self._stable_length = stable_length(model)
        self._plain = PlainPass(model, dtype, attention=None)
        self.heads = self._plain.points.heads
        """Attention heads in each layer."""
        self._unembedding = Unembedding(model)
        check_lens(model, self._plain, self._unembedding, dtype)
        self._tree = TreePass(model, dtype, 64 if on_cpu else 256) if tree_is_exact(model) else None

    @property
    def shares_prefixes(self) -> bool:
        return self._tree is not None

    @torch.inference_mode()
    def read(self, prompts: Sequence[Prompt]) -> list[Reading]:
        for prompt in prompts:
            self._plain.points.check(prompt)
        tree = self._tree_for(max(len(prompt.tokens) for prompt in prompts))
        return readings(prompts, (tree or self._plain)(prompts), self._unembedding)

    def cost(self, prompts: Sequence[Prompt]) -> int:
        """The tokens that a batch holds in memory, at most."""
        if not self.shares_prefixes:
            return sum(len(prompt.tokens) for prompt in prompts)
        forked = sum(len(p.tokens) - p.fork.position for p in prompts if p.fork)
        return node_count({prompt.tokens for prompt in prompts}) + forked

    def can_batch(self, generation: Generation) -> bool:
        return self._tree_for(len(generation.prompt) + generation.decoding.max_tokens) is not None

    def next_logits(self, cache: KeyValueCache, joining: Sequence[Sequence[Generation]]) -> Logits:
        """Those of the groups that join the cache, or with none, of the generations in it."""
        assert self._tree is not None
        return self._tree.start(cache, joining) if joining else self._tree.step(cache)

    def generate_alone(self, generation: Generation) -> None:
        self._plain.generate(generation)

    def _tree_for(self, length: int) -> TreePass | None:
        too_long = self._stable_length is not None and length > self._stable_length
        return None if too_long else self._tree
