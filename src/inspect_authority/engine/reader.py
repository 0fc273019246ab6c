"""Read prompts in bounded batches."""

import logging
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from .engine import Engine, Prompt, Reading
from .memory import recover
from .tree import shared_length

logger = logging.getLogger(__name__)

# Bounds the output logits, of which each prompt has a whole vocabulary's worth.
_MAX_PROMPTS = 256


@dataclass(eq=False)
class Request:
    prompt: Prompt
    group: Hashable
    """Prompts of one group share a long prefix, so they go in one batch if they can."""
    result: Reading | Exception | None = None


class Reader:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._budget = engine.batch_tokens

    def read(self, groups: Sequence[Sequence[Prompt]]) -> list[list[Reading]]:
        """Read everything, or raise the first failure."""
        requests = [Request(prompt, i) for i, group in enumerate(groups) for prompt in group]
        while waiting := [request for request in requests if request.result is None]:
            self.run(self.next_batch(waiting))
        results = iter(requests)
        return [[_reading(next(results)) for _ in group] for group in groups]

    def next_batch(self, waiting: Sequence[Request]) -> list[Request]:
        groups: dict[Hashable, list[Request]] = {}
        for request in waiting:
            groups.setdefault(request.group, []).append(request)
        batch: list[Request] = []
        tokens = 0
        for group in groups.values():
            tokens += self._cost(group)
            if batch and (tokens > self._budget or len(batch) + len(group) > _MAX_PROMPTS):
                break
            batch += group
        return batch

    def run(self, batch: list[Request]) -> None:
        """Give every request a result. A prompt fails only if it fails alone."""
        results: list[Reading | Exception]
        try:
            results = [*self._engine.read([request.prompt for request in batch])]
        except Exception as error:
            results = [recover(error, len(batch[0].prompt.tokens))] * len(batch)
            halved = self._cost(batch) // 2
            if isinstance(results[0], MemoryError) and len(batch) > 1 and halved < self._budget:
                self._budget = halved
                logger.warning(f"Out of memory. Going on with batches of {halved} tokens.")
        failed = []
        for request, result in zip(batch, results, strict=True):
            # A NaN spreads through masked attention, to prompts that have none of their own.
            if len(batch) > 1 and (isinstance(result, Exception) or not result.finite):
                failed.append(request)
            else:
                request.result = result
        for half in (failed[: len(failed) // 2], failed[len(failed) // 2 :]):
            if half:
                self.run(half)

    def _cost(self, requests: list[Request]) -> int:
        prompts = sorted(request.prompt.tokens for request in requests)
        shared = sum(shared_length(a, b[:-1]) for a, b in pairwise(prompts))
        return sum(map(len, prompts)) - (shared if self._engine.shares_prefixes else 0)


def _reading(request: Request) -> Reading:
    if isinstance(request.result, Reading):
        return request.result
    raise request.result or RuntimeError("The prompt was never read.")
