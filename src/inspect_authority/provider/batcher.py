"""Gather concurrent requests into bounded batches."""

import logging
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise

import anyio
import torch
from accelerate.utils.memory import clear_device_cache, should_reduce_batch_size

from ..engine.engine import Engine, Prompt, Reading
from ..engine.tree import shared_length

logger = logging.getLogger(__name__)

# Bounds the output logits, of which each prompt has a whole vocabulary's worth.
_MAX_PROMPTS = 256


@dataclass(eq=False)
class _Request:
    prompt: Prompt
    group: Hashable
    result: Reading | Exception | None = None


class Batcher:
    """Whichever caller has the turn runs the next batch, so there is no worker to start or stop."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._budget = engine.batch_tokens
        self._waiting: list[_Request] = []
        self._turn = anyio.Lock()

    async def read(self, prompt: Prompt, group: Hashable) -> Reading:
        """Prompts of one `group` share a long prefix, so they go in one batch if they can."""
        request = _Request(prompt, group)
        self._waiting.append(request)
        try:
            async with self._turn:
                while request.result is None:
                    await self._let_others_join()
                    batch = self._next_batch()
                    await anyio.to_thread.run_sync(self._run, batch)
                    self._waiting = [other for other in self._waiting if other.result is None]
        finally:
            if request in self._waiting:
                self._waiting.remove(request)
        if isinstance(request.result, Exception):
            raise request.result
        return request.result

    async def _let_others_join(self) -> None:
        count = 0
        while count < len(self._waiting) and len(self._next_batch()) == len(self._waiting):
            count = len(self._waiting)
            await anyio.sleep(0.005)

    def _next_batch(self) -> list[_Request]:
        groups: dict[Hashable, list[_Request]] = {}
        for request in self._waiting:
            groups.setdefault(request.group, []).append(request)
        batch: list[_Request] = []
        tokens = 0
        for group in groups.values():
            tokens += self._cost(group)
            if batch and (tokens > self._budget or len(batch) + len(group) > _MAX_PROMPTS):
                break
            batch += group
        return batch

    def _cost(self, requests: list[_Request]) -> int:
        prompts = sorted(request.prompt.tokens for request in requests)
        shared = sum(shared_length(a, b) for a, b in pairwise(prompts))
        return sum(map(len, prompts)) - (shared if self._engine.shares_prefixes else 0)

    def _run(self, batch: list[_Request]) -> None:
        """Give every request a result. A prompt fails only if it fails alone."""
        results: list[Reading | Exception]
        try:
            results = [*self._engine.read([request.prompt for request in batch])]
        except Exception as error:
            results = [self._failure(error, batch)] * len(batch)
        failed = []
        for request, result in zip(batch, results, strict=True):
            # A NaN spreads through masked attention, to prompts that have none of their own.
            if len(batch) > 1 and (isinstance(result, Exception) or not result.finite):
                failed.append(request)
            else:
                request.result = result
        for half in (failed[: len(failed) // 2], failed[len(failed) // 2 :]):
            if half:
                self._run(half)

    def _failure(self, error: Exception, batch: list[_Request]) -> Exception:
        if not _is_out_of_memory(error):
            return error
        error.__traceback__ = None  # It holds the batch's tensors.
        clear_device_cache(garbage_collection=True)
        if len(batch) > 1 and self._cost(batch) // 2 < self._budget:
            self._budget = self._cost(batch) // 2
            logger.warning(f"Out of memory. Going on with batches of {self._budget} tokens.")
        return MemoryError(
            f"Out of memory on a single prompt of {len(batch[0].prompt.tokens)} tokens. Try "
            f"-M dtype=bfloat16, or -M device=auto to use several GPUs. ({error})"
        )


def _is_out_of_memory(error: Exception) -> bool:
    return (
        isinstance(error, MemoryError | torch.OutOfMemoryError)
        or should_reduce_batch_size(error)
        or any(text in str(error) for text in ("out of memory", "could not create a primitive"))
    )
