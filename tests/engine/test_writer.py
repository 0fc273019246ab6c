from collections import Counter

import pytest
import tiny
import torch
from tiny import random_model

from inspect_authority.engine.chat import Chat
from inspect_authority.engine.draft import Decoding, Draft
from inspect_authority.engine.engine import Engine
from inspect_authority.engine.writer import Writer

END = frozenset({1})


def drafts(count=12, **options):
    chat = Chat(tiny.tokenizer(), tiny.TEMPLATE)
    prompts = [chat.encode([{"role": "user", "content": m}])[1] for m in tiny.messages()[:count]]
    prompts += [prompts[-1], prompts[-1][:-7]]
    return [
        Draft(p, Decoding(3 + 7 * i % 40, END, **options), i // 5) for i, p in enumerate(prompts)
    ]


def write(engine, drafts, writer=None):
    writer = writer or Writer(engine)
    while any(draft.result is None for draft in drafts):
        writer.advance(drafts)
    return [draft.written for draft in drafts]


def generated(model, draft, **options):
    tokens = torch.tensor([draft.prompt])
    output = model.generate(
        tokens,
        attention_mask=torch.ones_like(tokens),
        do_sample=False,
        max_new_tokens=draft.decoding.max_tokens,
        **options,
    )
    return output[0, len(draft.prompt) :].tolist()


@pytest.fixture(scope="module")
def expected():
    return [generated(random_model(), draft) for draft in drafts()]


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_greedy_text_equals_transformers(architecture):
    model, some = random_model(architecture), drafts(6)
    assert write(Engine(model, torch.float32), some) == [generated(model, draft) for draft in some]


def test_a_repetition_penalty_equals_transformers(expected):
    model, some = random_model(), drafts(repetition_penalty=1.5)
    found = write(Engine(model, torch.float32), some)
    assert found == [generated(model, draft, repetition_penalty=1.5) for draft in some] != expected


def test_prefixes_are_shared_and_finished_replies_leave(expected):
    engine, sizes, some = Engine(random_model(), torch.float32), [], drafts()
    step = engine.next_logits
    engine.next_logits = lambda trees: (
        sizes.append(sum(len(t.new_tokens) for t in trees)) or step(trees)
    )
    assert write(engine, some) == expected
    assert sum(sizes) < sum(len(draft.prompt) for draft in some) / 2 + sum(map(len, expected))
    assert sizes[-1] <= 2


def test_out_of_memory_goes_on_with_fewer(expected):
    engine = Engine(random_model(), torch.float32)
    step = engine.next_logits

    def tight(trees):
        if sum(len(tree.new_last) for tree in trees) > 3:
            raise torch.OutOfMemoryError
        return step(trees)

    engine.next_logits = tight
    assert write(engine, drafts()) == expected


def test_a_full_host_puts_replies_off_until_later(expected):
    engine = Engine(random_model(), torch.float32)
    writer = Writer(engine)
    writer._room = 250_000
    assert write(engine, drafts(), writer) == expected


def test_one_failing_reply_doesnt_take_its_batch_with_it(expected):
    some = drafts()
    some.insert(7, Draft((10_000,), Decoding(5, END), group=1))
    found = write(Engine(random_model(), torch.float32), some)
    assert isinstance(some[7].result, IndexError)
    assert found[:7] + found[8:] == expected


def test_sampled_text_depends_on_the_seed_and_not_on_the_batch():
    engine = Engine(random_model(), torch.float32)
    together = write(engine, drafts(temperature=1, seed="a"))
    assert write(engine, drafts(temperature=1, seed="a")[3:4]) == together[3:4]
    assert write(engine, drafts(temperature=1, seed="b")) != together


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ({}, [0.5, 0.3, 0.2]),
        ({"temperature": 0.5}, [25 / 38, 9 / 38, 4 / 38]),
        ({"top_k": 2}, [0.625, 0.375, 0]),
        ({"top_p": 0.7}, [0.625, 0.375, 0]),
        ({"logit_bias": {0: -100.0}}, [0, 0.6, 0.4]),
        ({"temperature": 0, "frequency_penalty": 1.0}, [1 / 3] * 3),
    ],
    ids=str,
)
def test_tokens_are_drawn_in_proportion(options, shares):
    draft = Draft((0,), Decoding(2000, frozenset(), **{"temperature": 1} | options))
    while draft.result is None:
        draft.extend(torch.tensor([0.5, 0.3, 0.2]).log())
    counts = Counter(draft.written)
    assert [counts[token] / 2000 for token in range(3)] == pytest.approx(shares, abs=0.035)
