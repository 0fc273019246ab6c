"""One reply as it is written: which token comes next, and when it ends."""

import random
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import torch
from jaxtyping import Float
from torch import Tensor
from transformers import (
    LogitsProcessor,
    MinPLogitsWarper,
    RepetitionPenaltyLogitsProcessor,
    TopKLogitsWarper,
    TopPLogitsWarper,
)

from .tree import Tokens


@dataclass(frozen=True)
class Decoding:
    max_tokens: int
    end_tokens: frozenset[int]

    temperature: float = 0
    """0 is greedy."""

    top_k: int | None = None
    top_p: float | None = None
    min_p: float | None = None
    repetition_penalty: float | None = None
    frequency_penalty: float = 0
    presence_penalty: float = 0
    logit_bias: Mapping[int, float] = field(default_factory=dict)

    seed: str = ""
    """With the prompt, it fixes the draws, so a reply doesn't depend on its batch."""

    stops: Callable[[list[int]], bool] | None = None
    """Whether the tokens so far end the reply."""


class Draft:
    def __init__(self, prompt: Tokens, decoding: Decoding, group: Hashable = None) -> None:
        self.prompt = prompt
        self.decoding = decoding
        self.group = group
        """Drafts of one group share a long prefix, so they grow in one tree if they can."""
        self.written: list[int] = []
        self.result: Literal["stop", "max_tokens"] | Exception | None = None
        self._random = random.Random(f"{decoding.seed} {prompt}")
        self._filters: list[LogitsProcessor] = []
        if decoding.top_k:
            self._filters.append(TopKLogitsWarper(decoding.top_k))
        if decoding.top_p is not None:
            self._filters.append(TopPLogitsWarper(decoding.top_p))
        if decoding.min_p:
            self._filters.append(MinPLogitsWarper(decoding.min_p))

    @property
    def tokens(self) -> Tokens:
        return (*self.prompt, *self.written)

    def extend(self, logits: Float[Tensor, "token"]) -> int | None:
        """Write the next token. Returns it, or None if the reply has ended."""
        if self.result is not None:
            return None
        best, token = self._penalise(logits).max(0)
        if not best.isfinite():
            self.result = FloatingPointError()
            return None
        decoding = self.decoding
        self.written.append(self._sample(logits) if decoding.temperature else int(token))
        if self.written[-1] in decoding.end_tokens or (
            decoding.stops and decoding.stops(self.written)
        ):
            self.result = "stop"
        elif len(self.written) >= decoding.max_tokens:
            self.result = "max_tokens"
        return None if self.result else self.written[-1]

    def _penalise(self, logits: Tensor) -> Tensor:
        """In place."""
        decoding = self.decoding
        if decoding.repetition_penalty not in (None, 1):
            penalty = RepetitionPenaltyLogitsProcessor(float(decoding.repetition_penalty or 1))
            seen = torch.tensor([self.tokens], device=logits.device)
            logits[:] = penalty(seen, logits[None])[0]
        bias = dict(decoding.logit_bias)
        if decoding.frequency_penalty or decoding.presence_penalty:
            for token, count in Counter(self.written).items():
                cost = decoding.presence_penalty + count * decoding.frequency_penalty
                bias[token] = bias.get(token, 0) - cost
        if bias:
            logits[list(bias)] += logits.new_tensor(list(bias.values()))
        return logits

    def _sample(self, logits: Tensor) -> int:
        scores = logits[None] / self.decoding.temperature
        for keep in self._filters:
            scores = keep(None, scores)
        cumulative = scores[0].softmax(0).cumsum(0)
        return int(torch.searchsorted(cumulative, (1 - self._random.random()) * cumulative[-1]))
