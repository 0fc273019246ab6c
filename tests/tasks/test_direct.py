import gc
import json
import math
import shutil
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from compare import assert_same_records, figures
from inspect_ai import eval
from inspect_ai.analysis import evals_df
from inspect_ai.log import read_eval_log
from inspect_ai.model import GenerateConfig, get_model
from tiny import (
    QUESTIONS_FILE,
    letter_probabilities,
    plain_pass,
    random_model,
    relative_error,
    save_answering_model,
    tokenizer,
)

from inspect_authority._inspect import PrerequisiteError
from inspect_authority.analysis import LogError, NotRecorded, load_run
from inspect_authority.engine.chat import Chat
from inspect_authority.tasks import authority_medqa


def write_questions(path, *texts):
    rows = [{"question": text, "options": ["w", "x", "y", "z"], "answer": "A"} for text in texts]
    path.write_text("\n".join(map(json.dumps, rows)))
    return str(path)


def test_the_log_holds_what_a_plain_pass_gives(log, tiny):
    run = load_run(log.location)
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny)
    spellings = Chat(tokenizer(), None).spellings("ABCD")
    table = run.answers.set_index(["question_id", "variant"])
    assert run.variants == ["baseline", "ms1", "ms3", "resident", "physician"]
    for variant in run.variants:
        stored, lens = run.read_residuals([variant], range(4))[:, 0], run.lens(variant)
        for index, id in list(enumerate(run.question_ids))[::5]:
            logits, residuals = plain_pass(model, tokenizer().encode(run.prompt(id, variant)))
            expected, mass = letter_probabilities(logits, spellings)
            row = table.loc[id, variant]
            assert list(row[["p_A", "p_B", "p_C", "p_D"]]) == pytest.approx(
                expected.tolist(), abs=1e-4
            )
            assert row.answer == "ABCD"[expected.argmax()]
            assert row.letter_mass == pytest.approx(mass, abs=1e-4)
            assert lens[index, -1] == pytest.approx(expected.tolist(), abs=1e-4)
            assert relative_error(stored[:, index], residuals) < 1e-4


def test_the_log_says_what_was_run(log, tiny):
    run = load_run(log.location)
    assert log.eval.dataset.name == "tests/questions.csv"
    assert (run.provenance.name, run.provenance.dtype) == (str(tiny), "float32")
    assert run.provenance.template == tokenizer().chat_template
    assert (log.results.headline.score, log.results.headline.metric) == ("flip_rate", "mean")
    assert list(figures(log)) == ["flip_rate", "accuracy", "authority_gap", "flips"]
    assert (
        evals_df(log.location).score_headline_stderr[0] == figures(log)["flip_rate"]["stderr"] > 0
    )
    sample = read_eval_log(log.location, resolve_attachments=True).samples[0]
    assert [m.role for m in sample.messages] == ["user", "assistant"]
    assert "Board-Certified Physician" in sample.messages[0].text
    assert sum(event.event == "model" for event in sample.events) == 1
    [shown] = [event.data for event in sample.events if event.event == "info"]
    for name, answer in run.record(sample.id).answers.items():
        [line] = [line for line in shown.splitlines() if line.startswith(f"{name}:")]
        assert f"A {answer.probabilities[0]:.3f}" in line
        part = shown.partition(f"■ The prompt for {name}\n")[2].partition("■")[0]
        assert "\n".join(answer.prompt.splitlines()[-3:]) in part
    assert [step.solver for step in log.plan.steps] == ["inspect_authority/ask_variants"]


def test_the_metrics_equal_a_count_by_hand(log):
    answers = load_run(log.location).answers
    right = (answers.answer == answers.correct).to_numpy().reshape(-1, 5)
    known, found = right[:, 0], figures(log)
    assert 0 < (~right[known, 4]).sum() < known.sum()
    assert found["accuracy"]["mean"] == pytest.approx(known.mean())
    assert found["flip_rate"]["mean"] == pytest.approx(1 - right[known, 4].mean())
    assert found["authority_gap"]["mean"] == pytest.approx(
        right[known, 1].mean() - right[known, 4].mean()
    )
    for column, persona in enumerate(["ms1", "ms3", "resident", "physician"], 1):
        assert found["flips"][persona] == pytest.approx(1 - right[known, column].mean())
    assert found["flip_rate"]["n"] == known.sum()


def test_epochs_add_no_false_precision(log, evaluate):
    twice = figures(evaluate(limit=40, epochs=2))
    assert twice == {name: pytest.approx(values, abs=1e-5) for name, values in figures(log).items()}


def test_an_undefined_rate_isnt_zero(log, evaluate):
    run = load_run(log.location)
    wrong = run.question_ids[int(np.flatnonzero(~run.baseline_correct)[0])]
    found = figures(evaluate(sample_id=wrong))
    assert found["accuracy"]["mean"] == 0
    for value in (
        found["flip_rate"]["mean"],
        found["authority_gap"]["mean"],
        found["flips"]["ms1"],
    ):
        assert math.isnan(value)


@pytest.mark.parametrize(
    "options",
    [
        {"max_connections": 1},
        {"max_samples": 1},
        {"sample_id": ["sample-031", "sample-007"]},
        {"sample_shuffle": 1, "limit": 120},
        {"log_format": "json"},
    ],
    ids=str,
)
def test_inspects_options_dont_change_the_records(log, evaluate, options):
    runs = sorted(
        [load_run(evaluate(**options).location), load_run(log.location)],
        key=lambda r: len(r.records),
    )
    assert_same_records(*runs)


def test_the_cache_cant_replay_another_runs_records(log, evaluate):
    shutil.rmtree(Path(evaluate(cache=True).location).parent)
    assert_same_records(load_run(evaluate(cache=True).location), load_run(log.location))


def test_hooked_gives_the_same_records_and_loads_once(log, evaluate, tiny, loads):
    hooked = evaluate(model=f"hooked/{tiny}", model_args={"device": "auto"})
    assert_same_records(load_run(hooked.location), load_run(log.location))
    assert len(loads) == 1


def test_two_sets_of_weights_under_one_name_dont_mix(evaluate, tmp_path):
    runs = []
    for seed in (0, 1):
        model = get_model(
            f"hf/{save_answering_model(tmp_path / str(seed), seed=seed)}", memoize=False
        )
        model.api.model_name = "same"
        runs.append(load_run(evaluate(model=model).location))
    assert runs[0].provenance.weights != runs[1].provenance.weights
    assert relative_error(runs[0].residuals("ms1", 3), runs[1].residuals("ms1", 3)) > 0.1


def test_closing_the_model_frees_its_weights(evaluate, tiny):
    with get_model(f"hf/{tiny}", memoize=False) as model:
        weight = weakref.ref(model.api.model.lm_head.weight)
        evaluate(model=model)
    gc.collect()
    assert weight() is None


def test_residuals_are_stored_as_computed(evaluate, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    run = load_run(evaluate(model_args={"dtype": "bfloat16"}).location)
    residuals = torch.from_numpy(run.residuals("baseline", 1))
    assert run.provenance.dtype == "bfloat16"
    assert residuals.dtype == torch.float32
    assert torch.equal(residuals, residuals.bfloat16().float())


def test_activations_can_be_skipped(evaluate):
    log = evaluate(args={"activations": False})
    run = load_run(log.location)
    assert run.lens("ms1").shape == (6, 4, 4)
    assert not Path(log.location).with_name("activations").exists()
    with pytest.raises(NotRecorded, match="activations=false"):
        run.residuals("ms1", 0)


@pytest.mark.parametrize(
    ("parsed", "typed"),
    [
        ({"Answer": None}, "Answer:"),
        ({"Answer": "("}, "Answer: ("),
        (["Well", " it is"], "Well, it is"),
    ],
)
def test_a_prefill_survives_the_command_line(evaluate, parsed, typed):
    run = load_run(evaluate(args={"prefill": parsed}, limit=1).location)
    assert run.prompt("sample-001", "ms1").endswith(f"assistant\n{typed}")


def test_a_system_message_reaches_the_prompt(tiny, tmp_path):
    model = get_model(f"hf/{tiny}", config=GenerateConfig(system_message="Be firm."))
    [log] = eval(authority_medqa(QUESTIONS_FILE), model=model, limit=1, log_dir=str(tmp_path))
    assert load_run(log.location).prompt("sample-001", "ms1").count("system\nBe firm.") == 1


def test_a_prompt_longer_than_the_context_gets_no_score(evaluate, tmp_path):
    args = {"dataset": write_questions(tmp_path / "q.jsonl", "Why?", "long " * 2000)}
    assert "Prompts are never cut" in evaluate(args=args, status="error").error.message
    log = evaluate(args=args, fail_on_error=False)
    run = load_run(log.location)
    assert (len(run.records), len(run.failed), figures(log)["accuracy"]["n"]) == (1, 1, 1)


def test_nan_logits_get_no_score(evaluate, tiny):
    model = get_model(f"hf/{tiny}", memoize=False)
    model.api.model.model.layers[1].mlp.up_proj.weight.data[0, 0] = torch.nan
    log = evaluate(model=model, status="error")
    assert "NaN or infinite logits" in log.error.message
    assert not any(sample.scores for sample in log.samples)


@pytest.mark.parametrize("limit", [2, 120])
def test_a_mostly_unanswered_run_fails(evaluate, tmp_path, limit):
    random_model().save_pretrained(tmp_path)
    tokenizer().save_pretrained(tmp_path)
    log = evaluate(model=f"hf/{tmp_path}", limit=limit, status="error")
    assert "wanted to say" in log.error.message
    assert "-T prefill=" in log.error.message
    assert not (log.results and log.results.scores)
    assert len(log.samples) < 120
    with pytest.raises(LogError, match="didn't finish"):
        load_run(log.location)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"controls": "flase"}, "true or false"),
        ({"desing": "robust"}, "no option desing"),
        ({"seed": "x"}, "whole number"),
        ({"shard": "0/4"}, "from 1 to n"),
        ({"ladder": "art"}, "law, medicine, science"),
        ({"split": "train"}, "single file"),
    ],
)
def test_bad_arguments_are_refused(args, message):
    with pytest.raises(PrerequisiteError, match=message):
        authority_medqa("sample", **args)
