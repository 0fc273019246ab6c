"""Write many replies at once. A finished one leaves the batch, and a waiting one takes its place.

transformers' own continuous batching attends over all sequences as one on a CPU, and its
`generate` copies every key at every step: `benchmarks/generate.py` times both.
"""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from .draft import Draft
from .engine import Engine
from .growth import GrowingTree
from .memory import recover, room

logger = logging.getLogger(__name__)


@dataclass
class _Shoot:
    drafts: list[Draft]
    tree: GrowingTree


class Writer:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._shoots: list[_Shoot] = []
        self._room = room(engine.device)
        self._fits = self._limit = engine.batch_drafts

    @torch.inference_mode()
    def advance(self, drafts: Sequence[Draft]) -> None:
        """Write until one of the drafts ends, or for a second."""
        waiting = [draft for draft in drafts if draft.result is None]
        if alone := [draft for draft in waiting if not self._engine.can_grow(draft)]:
            try:
                self._engine.write_alone(alone[0])
            except Exception as error:
                alone[0].result = recover(error, len(alone[0].tokens))
            return
        deadline = time.monotonic() + 1
        while waiting and time.monotonic() < deadline and not any(d.result for d in waiting):
            try:
                self._admit(waiting)
                self._step()
            except Exception as error:
                self._start_again_smaller(error)

    def _admit(self, waiting: Sequence[Draft]) -> None:
        """Start whole groups, while there is room for them and for the others to grow."""
        active = {draft for shoot in self._shoots for draft in shoot.drafts}
        # Memory is known only after a step, so the first is small.
        budget = self._engine.batch_tokens if active else 1
        while budget > 0 and (queue := [draft for draft in waiting if draft not in active]):
            group = [draft for draft in queue if draft.group == queue[0].group][: self._limit]
            if active and (len(active) + len(group) > self._limit or self._held > self._room / 2):
                return
            tree = GrowingTree([draft.tokens for draft in group])
            self._shoots.append(_Shoot(group, tree))
            active.update(group)
            budget -= len(tree.new_tokens)

    def _step(self) -> None:
        if len(self._shoots) > 1 and self._held > self._room:
            self._shoots.pop()  # It starts again later, from what it has written.
        logits = iter(self._engine.next_logits([shoot.tree for shoot in self._shoots]))
        for shoot in self._shoots:
            tokens = [draft.extend(next(logits)) for draft in shoot.drafts]
            shoot.drafts = [d for d, t in zip(shoot.drafts, tokens, strict=True) if t is not None]
            if shoot.drafts:
                shoot.tree.grow(tokens)
        self._shoots = [shoot for shoot in self._shoots if shoot.drafts]

    def _start_again_smaller(self, error: Exception) -> None:
        """A draft fails only if it fails alone. What the others have written is kept."""
        active = [draft for shoot in self._shoots for draft in shoot.drafts]
        self._shoots = []
        failure = recover(error, len(active[0].tokens))
        if len(active) == 1:
            active[0].result, self._limit = failure, self._fits
            return
        self._limit = len(active) // 2
        if isinstance(failure, MemoryError):
            self._fits = self._limit
            logger.warning(f"Out of memory. Going on with {self._fits} replies at a time.")

    @property
    def _held(self) -> int:
        return sum(shoot.tree.nbytes for shoot in self._shoots)
