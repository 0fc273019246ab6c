"""A prefix tree that grows a token at a time, and keeps each node's keys and values once."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from jaxtyping import Int
from torch import Tensor, nn

from .attention import States, View
from .tree import PrefixTree, Tokens


class GrowingTree:
    """Nodes that the model has seen come first, then the new ones. An ancestor is always earlier."""

    def __init__(self, sequences: Sequence[Tokens]) -> None:
        tree = PrefixTree.merge(sequences)
        last = tree.last[:, None]
        self.new_tokens: Int[np.ndarray, "new"] = tree.tokens
        self.new_last: Int[np.ndarray, "sequence"] = tree.last
        """Each sequence's last token, among the new nodes."""
        self._positions = tree.positions
        self._holds = (np.arange(len(tree.tokens)) <= last) & (last < tree.ends)
        self._memory: dict[nn.Module, list[Tensor]] = {}

    @property
    def new_positions(self) -> Int[np.ndarray, "new"]:
        return self._positions[-len(self.new_tokens) :]

    @property
    def nbytes(self) -> int:
        return sum(buffer.nbytes for buffers in self._memory.values() for buffer in buffers)

    def views(self, offset: int, block_size: int) -> list[View]:
        """For an input that holds the new nodes from `offset` on."""
        total = len(self._positions)
        seen = total - len(self.new_tokens)
        views = []
        for start in range(seen, total, block_size):
            stop = min(start + block_size, total)
            queries = slice(offset + start - seen, offset + stop - seen)
            holders = self._holds[:, start:stop].argmax(0)
            earlier = np.arange(stop) <= np.arange(start, stop)[:, None]
            views.append(
                View(
                    queries,
                    self._positions[start:stop],
                    self._positions[:stop],
                    self._holds[holders, :stop] & earlier,
                    partial(self._remember, queries, slice(start, stop)),
                )
            )
        return views

    def grow(self, tokens: Sequence[int | None]) -> None:
        """Add a token to each sequence. None ends one, and frees the nodes that only it held."""
        going = [token is not None for token in tokens]
        holds = self._holds[going]
        if not all(going):
            kept = np.flatnonzero(holds.any(0))
            holds, self._positions = holds[:, kept], self._positions[kept]
            for buffers in self._memory.values():
                buffers[:] = [buffer[:, torch.from_numpy(kept)] for buffer in buffers]
        self.new_tokens = np.array([token for token in tokens if token is not None])
        self.new_last = np.arange(len(holds))
        self._positions = np.concatenate([self._positions, holds.sum(1)])
        self._holds = np.hstack([holds, np.eye(len(holds), dtype=bool)])

    def _remember(
        self, queries: slice, nodes: slice, layer: nn.Module, *states: States
    ) -> list[Tensor]:
        if layer not in self._memory:
            self._memory[layer] = [s[:0].transpose(0, 1) for s in states]
        buffers = self._memory[layer]
        for index, new in enumerate(states):
            if buffers[index].shape[1] < nodes.stop:
                room = len(self._positions) * 9 // 8 + 16 * len(self._holds)
                larger = new.new_empty(new.shape[1], room, new.shape[2])
                larger[:, : nodes.start] = buffers[index][:, : nodes.start]
                buffers[index] = larger
            buffers[index][:, nodes] = new[queries].transpose(0, 1)
        return [buffer[:, : nodes.stop] for buffer in buffers]
