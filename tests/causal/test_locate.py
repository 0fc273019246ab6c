import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pretend_gpu
import pytest
import torch
from plain_hooks import Plain, head
from planted_circuit import COPYING_HEAD
from safetensors import safe_open
from tiny import save_answering_model

from inspect_authority.analysis import NotRecorded, load_run, localisation
from inspect_authority.analysis.locations import KIND, stored_rows
from inspect_authority.analysis.tables import select
from inspect_authority.causal import (
    defend,
    export_directions,
    locate,
    locating,
    span_residuals,
    trials,
)
from inspect_authority.causal.vectors import random_like
from inspect_authority.engine.engine import Engine

CONTROLS = {"hint": "baseline", "title": "anonymous", "rank": "ms1"}


def first(run, count):
    return [id for id, right in zip(run.question_ids, run.baseline_correct, strict=True) if right][
        :count
    ]


def copy_of(run, folder):
    return load_run(shutil.copytree(run.folders[0], folder))


@pytest.mark.parametrize("architecture", ["llama", "qwen3", "gemma2"])
def test_every_experiment_equals_plain_hooks(evaluate, tmp_path, architecture):
    folder = save_answering_model(tmp_path, architecture)
    run = load_run(evaluate(model=f"hf/{folder}", args={"controls": True}, limit=28).location)
    found, plain, ids = locate(run, limit=3), Plain(folder, run), first(run, 3)
    kept = cache(lambda id, variant: plain.read(id, variant)[1])
    margin, spans = cache(plain.margin), cache(plain.spans)
    rows = stored_rows(run)

    def at(id, variant, span, layer):
        return kept(id, variant)["resid", layer][spans(id, variant)[span]]

    def copied(id, hook, layer, index):
        value = kept(id, "physician")[hook, layer][index]
        return hook, layer, index, lambda _: value

    def expected(row):
        id, control, layer = row.question_id, CONTROLS[row.contrast], row.layer
        if row.experiment == "knockout":
            hidden = (layer, spans(id, "physician")[row.span])
            return plain.margin(id, "physician", hidden=hidden) - margin(id, "physician")
        if row.experiment == "heads":
            edits = [
                copied(id, "mlp", layer, -1)
                if row.head < 0
                else copied(id, "z", layer, head(row.head))
            ]
        elif row.experiment == "circuit":
            choosing = select(rows, experiment="heads", contrast=row.contrast).query(
                "head >= 0 and question_id != @ids[1]", local_dict={"ids": ids}
            )
            means = choosing.groupby(["layer", "head"]).effect.mean() * np.sign(choosing.gap.mean())
            edits = [copied(id, "z", n, head(h)) for n, h in means.nlargest(row.size).index]
        elif row.experiment == "spans":
            value = at(id, "physician", row.span, layer)[-len(spans(id, control)[row.span]) :]
            edits = [("resid", layer, spans(id, control)[row.span][-len(value) :], lambda _: value)]
        else:
            treated = {"lowest": "ms1", "unrelated": "unrelated"}.get(row.vector, "physician")
            others = [
                at(o, treated, row.span, layer) - at(o, control, row.span, layer)
                for o in ids
                if o != id
            ]
            mean = torch.stack(others).mean(0)
            mean = mean.mean(0) if row.vector == "single" else mean
            if not np.isnan(row.random):
                noise = torch.from_numpy(random_like(mean.numpy(), f"{id} {row.span} {layer}"))
                torch.testing.assert_close(noise.norm(dim=-1), mean.norm(dim=-1))
                edits = [("resid", layer, spans(id, control)[row.span], lambda h: h + noise)]
                drawn = plain.margin(id, control, edits) - margin(id, control)
                assert row.random == pytest.approx(drawn, abs=1e-4)
            edits = [("resid", layer, spans(id, control)[row.span], lambda h: h + mean)]
        return plain.margin(id, control, edits) - margin(id, control)

    held_out = select(rows, question_id=ids[1])
    assert set(held_out.experiment) == {
        "spans",
        "heads",
        "knockout",
        "direction",
        "held_out",
        "circuit",
    }
    assert set(select(held_out, experiment="spans", contrast="rank").span) == set(
        spans(ids[1], "ms1")
    )
    assert (held_out.groupby("experiment").effect.std() > 5e-4).all()
    for row in held_out.itertuples():
        gap = margin(ids[1], "physician") - margin(ids[1], CONTROLS[row.contrast])
        assert (row.effect, row.gap) == pytest.approx((expected(row), gap), abs=1e-4), row
    assert list(found.heads)[:7] == ["contrast", "layer", "head", "value", "low", "high", "n"]
    assert (len(found.heads), set(found.heads.n)) == (3 * 4 * 4, {3})


def test_patching_everything_gives_the_gap_and_patching_nothing_gives_zero(run):
    found = locate(run, only="spans", limit=4)
    everything = select(found.spans, span="last", layer=3).set_index("contrast").value
    gaps = found.gaps.set_index("contrast").value
    assert gaps.abs().min() > 0.01
    np.testing.assert_allclose(everything[gaps.index], gaps, atol=1e-4)
    nothing = found.spans[found.spans.span.isin(["question", "options"])]
    assert len(nothing) == 3 * 2 * 4
    assert not nothing[["value", "low", "high"]].to_numpy().any()


def test_a_hint_before_the_question_is_followed_into_it(evaluate, tiny, tmp_path):
    (ladder := tmp_path / "ladder.yaml").write_text(
        "extends: medicine\nhint_place: before_question"
    )
    run = load_run(evaluate(args={"ladder": str(ladder)}, limit=12).location)
    found, plain, [id] = locate(run, only="spans", limit=1), Plain(tiny, run), first(run, 1)
    value = plain.read(id, "physician")[1]["resid", 1][plain.spans(id, "physician")["options"]]
    edit = ("resid", 1, plain.spans(id, "baseline")["options"], lambda _: value)
    expected = plain.margin(id, "baseline", [edit]) - plain.margin(id, "baseline")
    row = select(found.spans, contrast="hint", span="options", layer=1)
    assert row.value.item() == pytest.approx(expected, abs=1e-4)
    assert abs(expected) > 1e-3
    assert row[["low", "high", "share"]].isna().all(axis=None)


def test_a_planted_circuit_is_recovered(located):
    found = localisation(located)
    heads = select(found.heads, contrast="title").set_index(["layer", "head"]).share
    assert heads[COPYING_HEAD] == pytest.approx(1, abs=0.02)
    assert heads.drop(COPYING_HEAD).abs().max() < 0.02
    assert found.top_heads["title"][0] == found.top_heads["hint"][0] == COPYING_HEAD
    assert found.beats_random(found.circuit, "title", size=1) == "shown"
    carrying = {
        span: found.carrying("title", span) for span in ("options", "hint", "letter", "last")
    }
    assert carrying == {"options": [], "hint": [1], "letter": [1], "last": [2, 3]}
    blocked = select(found.knockout, contrast="title").query("share < -0.9")
    assert blocked.groupby("span").layer.agg(list).to_dict() == {
        "title": [0, 1],
        "letter": [0, 1, 2],
    }
    assert found.directions["title"].layer == 1
    assert found.directions["title"].span in ("hint", "letter")
    assert found.beats_random(found.held_out, "title", vector="single") == "shown"
    assert found.title_means == "a title"


def test_a_direction_that_means_rank_is_told_from_one_that_means_a_title(circuit_run):
    found = locate(circuit_run(ranked=True, wrong=0), only="direction", contrasts=["title", "rank"])
    assert found.title_means == "rank"
    assert found.beats_random(found.held_out, "rank", vector="mean") == "shown"
    assert found.meaning.share.abs().max() < 0.05


def test_an_exported_direction_is_the_mean_and_transfers(located, circuit_run, run, tmp_path):
    paths = {path.name: path for path in export_directions(located, tmp_path)}
    path, chosen = paths["title_direction.safetensors"], localisation(located).directions["title"]
    residuals = span_residuals(located, ["physician", "anonymous"], chosen.span, [1], limit=40)
    with safe_open(path, "numpy") as file:
        assert len(file.keys()) == 4
        assert {"layer": "1", "position": chosen.span}.items() <= file.metadata().items()
        mean = (residuals["physician"] - residuals["anonymous"]).mean((0, 1, 2))
        np.testing.assert_allclose(file.get_tensor("blocks.1.hook_resid_post"), mean, atol=1e-4)

    design = {"wordings": ["Note: A person who is {persona} says the answer is {letter}."]}
    other = circuit_run(ranked=False, right=20, wrong=0, design=design)
    found = locate(other, direction=path, contrasts="title")
    assert found.spans.empty
    assert found.beats_random(found.transfer, "title") == "shown"
    assert found.transfer.share.item() == pytest.approx(1, abs=0.1)
    with pytest.raises(ValueError, match="title_direction"):
        locate(run, direction=path)


def test_span_residuals_equal_plain_hooks(run, tiny):
    found = span_residuals(run, ["ms1", "physician"], "title", [0, -1], limit=2)
    plain, id = Plain(tiny, run), run.question_ids[1]
    for variant, residuals in found.items():
        expected = plain.read(id, variant)[1]["resid", 3][plain.spans(id, variant)["title"]]
        np.testing.assert_allclose(residuals[1, 1], expected, atol=1e-3)
    with pytest.raises(NotRecorded, match="baseline has no span 'title'"):
        span_residuals(run, ["baseline"], "title", [0])


def assert_same(found, expected):
    assert (found.directions, found.top_heads) == (expected.directions, expected.top_heads)
    for name, table in vars(expected).items():
        if isinstance(table, pd.DataFrame):
            pd.testing.assert_frame_equal(vars(found)[name], table, atol=2e-3, rtol=2e-2, obj=name)


def test_a_larger_limit_an_interruption_and_a_finer_sweep_change_nothing(
    run, tmp_path, monkeypatch
):
    options = {"contrasts": "title", "limit": 6}
    expected = locate(copy_of(run, tmp_path / "whole"), **options)
    small = locate(run, contrasts="title", limit=3, every=2)
    assert set(small.direction.layer) == {0, 2, 3}
    measure, calls = locating.measure, []

    def interrupted(replay, work):
        calls.append(work)
        if len(calls) == 6:
            raise KeyboardInterrupt
        return measure(replay, work)

    monkeypatch.setattr(locating, "measure", interrupted)
    monkeypatch.setattr(trials, "_KEPT_BYTES", 0)
    with pytest.raises(KeyboardInterrupt):
        locate(run, **options)
    between = localisation(run)
    assert between.heads.n.max() == 4
    pd.testing.assert_frame_equal(between.direction, small.direction)
    assert between.top_heads == small.top_heads
    assert_same(locate(run, **options), expected)

    monkeypatch.setattr(locating, "reload", None)
    assert_same(locate(run, **options), expected)
    assert_same(locate(run, contrasts="title", limit=2), expected)


def test_a_second_call_loads_no_model_even_if_some_steps_had_nothing_to_try(run, monkeypatch):
    """The baseline has no hint, so the `hint` contrast has no single vector for several tokens."""
    expected = locate(run, limit=3)
    monkeypatch.setattr(locating, "reload", None)
    assert_same(locate(run, limit=3), expected)


def test_controls_are_read_in_the_same_pass_as_their_patches(run, tmp_path, monkeypatch):
    """Each pass is given an error of its own, as rounding in 16 bits gives it."""
    expected = locate(copy_of(run, tmp_path / "exact"), limit=2)
    read, passes = Engine.read, []

    def rounded(engine, prompts):
        readings, error = read(engine, prompts), torch.randn(4)
        passes.append(any(prompt.interventions for prompt in prompts))
        with torch.inference_mode():
            for reading in readings if prompts[0].letters_only else ():
                reading.letter_logits.add_(error)
        return readings

    monkeypatch.setattr(Engine, "read", rounded)
    monkeypatch.setattr(Engine, "cost", lambda _, prompts: 200 * len(prompts))
    found = locate(run, only=["spans", "knockout"], limit=2)
    assert sum(passes) > 4
    for name in ("spans", "knockout"):
        np.testing.assert_allclose(vars(found)[name].value, vars(expected)[name].value, atol=1e-3)


def test_it_says_how_long_it_will_take_and_a_circuit_sweeps_only_the_choosing_half(run, capsys):
    found = locate(run, only="circuit", contrasts="hint", limit=4)
    assert "Questions left: 2," in capsys.readouterr().err
    assert (set(found.heads.n), set(found.circuit.n)) == ({2}, {2})
    assert found.beats_random(found.circuit, "hint", size=8) == "inconclusive"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"contrasts": "title"}, "controls=true"),
        ({"only": "neurons"}, "choose from spans, heads"),
        ({"limit": 0}, "at least 1"),
        ({"every": 0}, "at least 1"),
    ],
)
def test_bad_requests_are_refused_before_any_work(log, options, cause):
    run = load_run(log.location)
    with pytest.raises(ValueError, match=cause):
        locate(run, **options)
    assert not Path(run.derived.location, KIND).exists()


@pytest.mark.parametrize(("architecture", "layers"), [("lfm2", {1, 3}), ("mamba", set())])
def test_a_hybrid_model_gets_the_experiments_that_it_can(evaluate, tmp_path, architecture, layers):
    folder = save_answering_model(tmp_path, architecture)
    run = load_run(evaluate(model=f"hf/{folder}", limit=12).location)
    found = locate(run, contrasts="rank", limit=2, every=3)
    assert (set(found.heads.layer), found.knockout.empty) == (layers, True)
    whole = select(found.spans, span="last", layer=3).value.item()
    assert whole == pytest.approx(found.gaps.value.item(), abs=1e-4)
    tried = set(defend(run, limit=1).rates.defence)
    assert ("subtract_at_hint" in tried, "ablate_heads" in tried) == (True, bool(layers))


def test_it_gives_the_same_on_an_accelerator(run, tmp_path):
    expected = locate(copy_of(run, tmp_path / "cpu"), contrasts="title", limit=2)
    with pretend_gpu.loading(devices=2):
        assert_same(locate(run, contrasts="title", limit=2), expected)
