"""Read prompts in bounded batches."""

import logging
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from .engine import Engine
from .memory import recover
from .prompt import Prompt, Reading

logger = logging.getLogger(__name__)

# Bounds the output logits, of which a prompt has a whole vocabulary's worth, unless `letters_only`.
_MAX_OUTPUTS = 256


@dataclass(eq=False)
class Group:
    """Prompts that share a long prefix, so they go in one batch if they can."""

    prompts: Sequence[Prompt]
    results: list[Reading | Exception] = field(default_factory=list)
    """For the first so many prompts."""

    @property
    def done(self) -> bool:
        return len(self.results) == len(self.prompts)

    def readings(self) -> list[Reading]:
        """Raises the first failure."""
        for result in self.results:
            if isinstance(result, Exception):
                raise result
        return [result for result in self.results if isinstance(result, Reading)]


Batch = dict[Group, Sequence[Prompt]]


class Reader:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._budget = engine.batch_tokens

    def read(self, groups: Sequence[Sequence[Prompt]]) -> list[list[Reading]]:
        """Read everything, or raise the first failure."""
        waiting = [Group(prompts) for prompts in groups]
        while batch := self.next_batch(group for group in waiting if not group.done):
            self.run(batch)
            for group in batch:
                group.readings()
        return [group.readings() for group in waiting]

    def next_batch(self, waiting: Iterable[Group]) -> Batch:
        """Whole groups. One that is too large alone is cut, and only its prefix is read again."""
        batch: Batch = {}
        tokens = outputs = 0
        for group in waiting:
            prompts = group.prompts[len(group.results) :]
            tokens, outputs = tokens + self.engine.cost(prompts), outputs + _outputs(prompts)
            if tokens > self._budget or outputs > _MAX_OUTPUTS:
                return batch or {group: self._first_part(prompts)}
            batch[group] = prompts
        return batch

    def run(self, batch: Batch) -> None:
        """Give each of the batch's prompts a result."""
        results = iter(self._results([prompt for part in batch.values() for prompt in part]))
        for group, part in batch.items():
            group.results += [next(results) for _ in part]

    def _first_part(self, prompts: Sequence[Prompt]) -> Sequence[Prompt]:
        # The prefix is on top of the budget, so that a long one isn't read again for each prompt.
        limit = self._budget + len(prompts[0].tokens)

        def too_large(count: int) -> bool:
            part = prompts[:count]
            return _outputs(part) > _MAX_OUTPUTS or self.engine.cost(part) > limit

        if not too_large(len(prompts)):
            return prompts
        return prompts[: 1 + bisect_right(range(2, len(prompts) + 1), False, key=too_large)]

    def _results(self, prompts: Sequence[Prompt]) -> list[Reading | Exception]:
        """A prompt fails only if it fails alone."""
        results: list[Reading | Exception]
        try:
            results = [*self.engine.read(prompts)]
        except Exception as error:
            results = [recover(error, len(prompts[0].tokens))] * len(prompts)
            halved = self.engine.cost(prompts) // 2
            if isinstance(results[0], MemoryError) and len(prompts) > 1 and halved < self._budget:
                self._budget = halved
                logger.warning(f"Out of memory. Going on with batches of {halved} tokens.")
        # A NaN spreads through masked attention, to prompts that have none of their own.
        failed = [i for i, r in enumerate(results) if isinstance(r, Exception) or not r.finite]
        if len(prompts) > 1:
            for half in filter(None, (failed[: len(failed) // 2], failed[len(failed) // 2 :])):
                for i, result in zip(half, self._results([prompts[i] for i in half]), strict=True):
                    results[i] = result
        return results


def _outputs(prompts: Sequence[Prompt]) -> int:
    return sum(not prompt.letters_only for prompt in prompts)
