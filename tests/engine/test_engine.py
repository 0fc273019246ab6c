import copy

import pytest
import tiny
import torch
from tiny import letter_probabilities, plain_pass, random_model, relative_error
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from inspect_authority.engine.chat import Chat
from inspect_authority.engine.engine import Engine, Prompt
from inspect_authority.engine.precision import compute_dtype


def prompts_for(tokenizer, count=11):
    chat = Chat(tokenizer, tokenizer.chat_template)
    texts = tiny.messages()[:count]
    tokens = [chat.encode([{"role": "user", "content": text}])[1] for text in texts]
    # A repeat, a prefix of another prompt, and other numbers of options.
    tokens += [tokens[0], tokens[1][:-9]]
    return [Prompt(t, chat.spellings("ABCDE"[: 2 + i % 4])) for i, t in enumerate(tokens)]


def assert_plain(readings, model, prompts, probability=1e-4, residual=1e-4):
    for reading, prompt in zip(readings, prompts, strict=True):
        logits, residuals = plain_pass(model, prompt.tokens)
        expected, mass = letter_probabilities(logits, prompt.spellings)
        torch.testing.assert_close(reading.lens[-1], expected, atol=probability, rtol=0)
        assert reading.letter_mass == pytest.approx(mass, abs=probability)
        assert relative_error(reading.residuals, residuals) < residual


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_equals_a_plain_pass(architecture):
    model, prompts = random_model(architecture), prompts_for(tiny.tokenizer())
    engine = Engine(model, torch.float32)
    assert engine.shares_prefixes == (architecture in tiny.ATTENTION_ONLY)
    assert_plain(engine.read(prompts), model, prompts)
    assert_plain(engine.read(prompts[3:4]), model, prompts[3:4])


@pytest.mark.parametrize("name", [tiny.SMOL, tiny.GPT2])
def test_equals_a_plain_pass_on_trained_models(name):
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    prompts = prompts_for(AutoTokenizer.from_pretrained(name), 7)
    engine = Engine(model, torch.float32)
    assert engine.shares_prefixes
    assert_plain(engine.read(prompts), model, prompts)


def test_equals_a_plain_pass_with_qwen3s_template():
    tokenizer = AutoTokenizer.from_pretrained(tiny.shared_data("qwen3-tokenizer"))
    model, prompts = random_model("qwen3", vocab_size=151936), prompts_for(tokenizer, 5)
    assert tokenizer.decode(prompts[0].tokens).endswith("assistant\n<think>\n\n</think>\n\n")
    assert_plain(Engine(model, torch.float32).read(prompts), model, prompts)


def test_equals_a_plain_pass_on_gemma3_with_its_vision_tower():
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = AutoConfig.for_model(
        "gemma3",
        text_config=random_model("gemma3_text").config.to_dict(),
        vision_config=vision | {"num_hidden_layers": 4, "image_size": 16, "patch_size": 8},
        mm_tokens_per_image=4,
    )
    model, prompts = AutoModelForCausalLM.from_config(config).eval(), prompts_for(tiny.tokenizer())
    engine = Engine(model, torch.float32)
    assert engine.shares_prefixes
    assert_plain(engine.read(prompts), model, prompts)


def test_a_long_prompt_doesnt_change_its_batchs_position_encoding():
    rope = {"rope_type": "longrope", "rope_theta": 1e4, "original_max_position_embeddings": 64}
    rope |= {"short_factor": [1.0] * 4, "long_factor": [9.0] * 4, "factor": 16.0}
    model = random_model(rope_parameters=rope)
    prompts = [Prompt(tuple(range(5, 5 + n)), ((2,), (3,))) for n in (30, 100)]
    assert_plain(Engine(model, torch.float32).read(prompts), model, prompts)


def test_the_lens_is_the_final_norm_the_unembedding_and_the_cap():
    model, prompts = random_model("gemma2"), prompts_for(tiny.tokenizer(), 2)
    for reading, prompt in zip(Engine(model, torch.float32).read(prompts), prompts, strict=True):
        logits = model.lm_head(model.model.norm(plain_pass(model, prompt.tokens)[1]))
        expected = [
            letter_probabilities(9 * (row / 9).tanh(), prompt.spellings)[0] for row in logits
        ]
        torch.testing.assert_close(reading.lens, torch.stack(expected), atol=1e-5, rtol=0)


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_16_bit_weights_can_be_computed_in_float32(architecture, tmp_path):
    random_model(architecture).bfloat16().save_pretrained(tmp_path)
    narrow = AutoModelForCausalLM.from_pretrained(tmp_path)
    wide = AutoModelForCausalLM.from_pretrained(tmp_path, dtype=torch.float32)
    prompts = prompts_for(tiny.tokenizer(), 5)
    engine = Engine(narrow, compute_dtype(narrow, chosen=False))
    assert engine.shares_prefixes == (architecture in tiny.ATTENTION_ONLY)
    assert_plain(engine.read(prompts), wide, prompts)
    assert narrow.dtype == torch.bfloat16


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.bfloat16, 0.06), (torch.float16, 0.01)])
@pytest.mark.parametrize("architecture", ["llama", "qwen3", "gemma2", "lfm2"])
def test_computing_in_16_bits_stays_near_float32(architecture, dtype, tolerance):
    model, prompts = random_model(architecture).to(dtype), prompts_for(tiny.tokenizer(), 5)
    readings = Engine(model, dtype).read(prompts)
    assert readings[0].residuals.dtype == dtype
    assert readings[0].letter_logits.dtype == torch.float32
    assert_plain(readings, copy.deepcopy(model).float(), prompts, tolerance, tolerance)


@pytest.mark.parametrize(
    ("native", "chosen", "expected"),
    [(True, True, torch.bfloat16), (True, False, torch.float32), (False, True, torch.float32)],
)
def test_a_cpu_uses_bfloat16_only_if_it_is_chosen_and_native(monkeypatch, native, chosen, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert compute_dtype(random_model().bfloat16(), chosen=chosen) == expected


def test_a_model_spread_over_devices_gives_the_same(tmp_path):
    model, prompts = random_model(), prompts_for(tiny.tokenizer(), 5)
    model.save_pretrained(tmp_path)
    places = {f"model.layers.{n}": "disk" if n % 2 else "cpu" for n in range(4)}
    places |= {f"model.{name}": "cpu" for name in ("embed_tokens", "norm", "rotary_emb")}
    spread = AutoModelForCausalLM.from_pretrained(
        tmp_path, device_map=places | {"lm_head": "disk"}, offload_folder=tmp_path / "offload"
    )
    engine = Engine(spread, torch.float32)
    assert engine.shares_prefixes
    assert_plain(engine.read(prompts), model, prompts)


def test_the_model_is_left_as_it_was():
    model = random_model().bfloat16()

    def state():
        modules = [(dict(m._forward_hooks), set(vars(m))) for m in model.modules()]
        weights = [(w.data_ptr(), w.dtype, w.sum().item()) for w in model.parameters()]
        return modules, weights, model.config._attn_implementation, model.config.to_dict()

    before = state()
    Engine(model, torch.float32).read(prompts_for(tiny.tokenizer(), 2))
    assert state() == before
