"""Merge token sequences into a prefix tree, so that each distinct token is computed once."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, count
from operator import ne

import numpy as np
from jaxtyping import Bool, Int

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class Block:
    """A run of the tree's nodes, with every node that any of them can see."""

    queries: slice
    keys: Int[np.ndarray, "key"]
    visible: Bool[np.ndarray, "query key"]
    """Whether the key is the query itself or one of its ancestors."""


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
    def merge(cls, sequences: Sequence[Tokens], forked: Collection[int] = ()) -> "PrefixTree":
        """The sequences whose indices are in `forked` each get a last node of their own."""
        if forked:
            marked = [(*s[:-1], -1 - i) if i in forked else s for i, s in enumerate(sequences)]
            tree = cls.merge(marked)
            tree.tokens[tree.last] = [sequence[-1] for sequence in sequences]
            return tree
        tokens: list[int] = []
        positions: list[int] = []
        ends = np.empty(sum(map(len, sequences)), dtype=np.int64)
        last = np.empty(len(sequences), dtype=np.int64)
        path: list[int] = []
        previous: Tokens = ()
        for index in sorted(range(len(sequences)), key=sequences.__getitem__):
            sequence = sequences[index]
            shared = shared_length(previous, sequence)
            ends[path[shared:]] = len(tokens)
            path[shared:] = range(len(tokens), len(tokens) + len(sequence) - shared)
            tokens += sequence[shared:]
            positions += range(shared, len(sequence))
            last[index] = path[-1]
            previous = sequence
        ends[path] = len(tokens)
        return cls(np.array(tokens), np.array(positions), ends[: len(tokens)], last)

    def blocks(self, size: int) -> Iterator[Block]:
        """Cut the nodes into runs. A run's keys are one path and itself, however large the tree."""
        for start in range(0, len(self.tokens), size):
            stop = min(start + size, len(self.tokens))
            keys = np.flatnonzero(self.ends[:stop] > start)
            queries = np.arange(start, stop)[:, None]
            yield Block(slice(start, stop), keys, (keys <= queries) & (queries < self.ends[keys]))


def shared_length(a: Tokens, b: Tokens) -> int:
    """The length of the common prefix."""
    return next(compress(count(), map(ne, a, b)), min(len(a), len(b)))
