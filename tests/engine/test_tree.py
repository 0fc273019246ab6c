import random

import pytest

from inspect_authority.engine.tree import PrefixTree, node_count, shared_length
from inspect_authority.questions.question import digest
from inspect_authority.records.schema import hash_tokens


@pytest.mark.parametrize("seed", range(50))
def test_each_node_sees_exactly_its_own_prefix(seed):
    rng = random.Random(seed)
    sequences = [
        tuple(rng.choices(range(3), k=rng.randint(1, 8))) for _ in range(rng.randint(1, 12))
    ]
    tree = PrefixTree.merge(sequences)
    seen = [tuple(tree.tokens[tree.seen_by(node, node + 1)]) for node in range(len(tree.tokens))]
    prefixes = {sequence[:n] for sequence in sequences for n in range(1, len(sequence) + 1)}
    assert sorted(seen) == sorted(prefixes)
    assert [seen[node] for node in tree.last] == sequences
    assert [len(prefix) - 1 for prefix in seen] == list(tree.positions)


def test_attention_grows_with_the_tree_and_not_with_its_square():
    tree = PrefixTree.merge([(i,) * 100 for i in range(200)])
    assert max(len(tree.seen_by(start, start + 64)) for start in range(0, 20_000, 64)) <= 100 + 64


def test_shared_lengths_counts_and_hashes_equal_the_plain_ways():
    draw = random.Random(0)
    for _ in range(200):
        start = tuple(draw.choices(range(10**5), k=draw.randrange(40)))
        some = [(*start, *draw.choices(range(2), k=draw.randrange(5))) for _ in range(4)]
        assert shared_length(*some[:2]) == max(
            n for n in range(min(map(len, some[:2])) + 1) if some[0][:n] == some[1][:n]
        )
        assert node_count(some) == len({s[: n + 1] for s in some for n in range(len(s))})
        assert hash_tokens(some[0]) == digest(some[0])[:16]
