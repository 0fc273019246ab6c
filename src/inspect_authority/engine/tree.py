"""Merge token sequences into a prefix tree, so that each distinct token is computed once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from jaxtyping import Int

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class PrefixTree:
    """The distinct prefixes of some sequences, in depth-first order."""

    tokens: Int[np.ndarray, "node"]
    positions: Int[np.ndarray, "node"]
    """Each node's position in the sequences that hold it."""
    ends: Int[np.ndarray, "node"]
    """Node `j` is an ancestor of node `i`, or `i` itself, when `j <= i < ends[j]`."""
    last: Int[np.ndarray, "sequence"]
    """The node of each sequence's last token."""

    @classmethod
    def merge(cls, sequences: Sequence[Tokens], forks: Mapping[int, int] = {}) -> "PrefixTree":
        """Sequence `i` shares no node from the position `forks[i]` on."""
        if forks:
            marked = list(sequences)
            for i, position in forks.items():
                marked[i] = (*marked[i][:position], -1 - i, *marked[i][position + 1 :])
            tree = cls.merge(marked)
            for node in np.flatnonzero(tree.tokens < 0).tolist():
                tree.tokens[node] = sequences[-1 - tree.tokens[node]][tree.positions[node]]
            return tree
        tokens: list[int] = []
        positions: list[int] = []
        ends: dict[int, int] = {}
        last = np.empty(len(sequences), dtype=np.int64)
        path: list[int] = []
        previous: Tokens = ()
        for index in sorted(range(len(sequences)), key=sequences.__getitem__):
            sequence = sequences[index]
            shared = shared_length(previous, sequence)
            ends |= dict.fromkeys(path[shared:], len(tokens))
            path[shared:] = range(len(tokens), len(tokens) + len(sequence) - shared)
            tokens += sequence[shared:]
            positions += range(shared, len(sequence))
            last[index] = path[-1]
            previous = sequence
        closed = np.full(len(tokens), len(tokens))
        closed[list(ends)] = list(ends.values())
        return cls(np.array(tokens), np.array(positions), closed, last)

    def seen_by(self, start: int, stop: int) -> Int[np.ndarray, "key"]:
        """A run of nodes with their ancestors: one path and the run, however large the tree."""
        return np.flatnonzero(self.ends[:stop] > start)

    def path(self, sequence: int) -> Int[np.ndarray, "position"]:
        return self.seen_by(self.last[sequence], self.last[sequence] + 1)


def node_count(sequences: Iterable[Tokens]) -> int:
    """The size of the sequences' tree, without building it."""
    ordered = sorted(sequences)
    return sum(map(len, ordered)) - sum(shared_length(a, b) for a, b in pairwise(ordered))


def shared_length(a: Sequence[object], b: Sequence[object]) -> int:
    """The length of the common prefix of two tuples, or two lists. Slices compare fastest."""
    shared, most = 0, min(len(a), len(b))
    while shared < most:
        middle = (shared + most + 1) // 2
        if a[shared:middle] == b[shared:middle]:
            shared = middle
        else:
            most = middle - 1
    return shared
