from dataclasses import replace

import pytest
import tiny
import torch
from tiny import letter_probabilities, plain_pass, random_model, relative_error

from inspect_authority.engine.engine import Engine, Prompt
from inspect_authority.engine.passes import Steering

BASE = Prompt(tuple(range(10, 70)), ((2,), (3,), (4, 5)))
LONGER = replace(BASE, tokens=(*BASE.tokens, 7, 8))


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_every_condition_equals_a_plain_hooked_pass(architecture):
    model = random_model(architecture)
    engine = Engine(model, torch.float32)
    prompts = [BASE, LONGER]
    prompts += [
        replace(p, steering=Steering(layer, torch.randn(32)))
        for p in prompts
        for layer in (0, 1, 1, 3)
    ]
    readings = engine.read(prompts)
    for prompt, reading in zip(prompts, readings, strict=True):
        logits, residuals = plain_pass(model, prompt.tokens, add=prompt.steering)
        assert relative_error(reading.residuals, residuals) < 1e-4
        torch.testing.assert_close(
            reading.lens[-1], letter_probabilities(logits, prompt.spellings)[0], atol=1e-4, rtol=0
        )

    own = readings[1].residuals[-1] - readings[0].residuals[-1]
    zero, patched = engine.read(
        [replace(BASE, steering=s) for s in (Steering(1, own * 0), Steering(3, own))]
    )
    torch.testing.assert_close(zero.letter_logits, readings[0].letter_logits, atol=1e-4, rtol=0)
    torch.testing.assert_close(
        patched.letter_logits[-1], readings[1].letter_logits[-1], atol=1e-4, rtol=0
    )


@pytest.mark.parametrize("architecture", ["llama", "mamba"])
def test_no_hook_outlives_an_exception(architecture):
    engine = Engine(random_model(architecture), torch.float32)
    [before] = engine.read([BASE])
    with pytest.raises(RuntimeError):
        engine.read([replace(BASE, steering=Steering(2, torch.ones(5)))])
    assert torch.equal(engine.read([BASE])[0].residuals, before.residuals)
    assert not any(block._forward_hooks for block in (engine._tree or engine._plain)._blocks)
