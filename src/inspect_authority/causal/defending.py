"""Try each cure on held-out questions, beside the same prompts with none."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..analysis import Defences, NotRecorded, Run, defences, localisation, peak_layer
from ..analysis.defence_rates import KIND, NONE, recorded_rows, rightness, roles
from ..analysis.locations import CIRCUIT_SIZE, SPANS, choosing_half, finished_pools, stored_rows
from ..engine.sites import Intervention, Operation, Site
from ..questions import LETTERS
from ..questions.question import digest
from ..records.schema import chosen_letter
from .cells import Change
from .directions import read_direction
from .locating import Locator
from .reload import reload
from .replay import QUESTIONS_AT_ONCE, Replay
from .resume import check_limit, finished, store_as_it_goes
from .schedule import Schedule
from .trials import Need, Trial, Trials
from .vectors import hint_pool

_DEFAULT_LIMIT = 200

_SHARED_FACTS = ("adapter", "steering", "questions", "ladder", "seed", "system message")


@dataclass(frozen=True)
class _Cure:
    name: str
    label: str

    basis: str
    """All that it was made from. Results with different bases never mix."""

    change: Callable[[Trial, str], Change]
    """What it does to a variant's prompt."""

    needs_hint: bool = False


def defend(
    run: Run,
    others: Sequence[Run] = (),
    *,
    limit: int | None = None,
    model: str | None = None,
    device: str | None = None,
    model_args: Mapping[str, Any] | None = None,
) -> Defences:
    """Try the defences that aren't yet stored beside the log, and first what they need of `locate`.

    Args:
        run: The run to intervene in. Of a hosted model's, only prompts and reasoning are compared.
        others: Runs of the same model that hold system prompts or reasoning.
        limit: The most questions to intervene on. The default is 200.
        model: Another copy of the recorded model.
        device: Where to load it.
        model_args: More arguments for the `hf` provider.

    Returns:
        Everything that is stored for the run, earlier calls included.
    """
    check_limit(limit)
    for other in others:
        _copy_rows(run, other)
    if run.provenance is not None:
        load = cache(lambda: Replay(run, reload(run, model, device, model_args)))
        _intervene(run, load, limit or _DEFAULT_LIMIT)
    elif not others and {row["defence"] for row in recorded_rows(run)} == {NONE}:
        raise NotRecorded(
            f"{run.model} isn't an hf/ or hooked/ model, so only system prompts and reasoning can "
            "be compared. Run the task with `-T design='{defences: all}' -T controls=true`, or "
            "its `_cot` form."
        )
    return defences(run)


def _copy_rows(run: Run, other: Run) -> None:
    """Each row brings its own log's undefended answers, so it is paired within that log."""
    # A local model is known by its weights, whatever it was called.
    shared = {*_SHARED_FACTS, "weights" if run.provenance else "model"}
    causes = [name for name in run.identity.differences(other.identity) if name in shared]
    if run.design.factors.channels[0] != other.design.factors.channels[0]:
        causes.append("first channel")
    if causes:
        raise ValueError(
            f"{other.logs[0]} can't share a table with {run.logs[0]}: they differ in their "
            f"{' and '.join(causes)}. Name only logs of one model, dataset and ladder."
        )
    rows = pd.DataFrame(recorded_rows(other))
    rows = rows[rows.defence != NONE].assign(basis=other.derived.location, time=time.time())
    for name, these in rows.groupby("defence"):
        run.derived.write(KIND, these, name=digest(name)[:16])


def _intervene(run: Run, load: Callable[[], Replay], limit: int) -> None:
    contrast = next((name for name in ("title", "rank") if name in run.design.contrasts), "hint")
    pool = max(finished_pools(stored_rows(run)).values(), default=None)
    Locator(Schedule(run, load, [("direction", contrast), ("circuit", "hint")], pool)).run()
    found = localisation(run)
    if contrast not in found.directions:
        raise NotRecorded("A direction needs at least two baseline-correct questions.")
    chosen = found.directions[contrast]
    chose = choosing_half(run, chosen.pool)
    choosing = np.flatnonzero(chose & run.baseline_correct).tolist()
    vector = torch.from_numpy(read_direction(run, contrast, chosen, "choosing")[chosen.layer])
    cures = [
        *_direction_cures(contrast, chosen.span, chosen.layer, vector, str(chosen)),
        *_head_cures(load, found.top_heads.get("hint", [])[:CIRCUIT_SIZE], choosing),
        *_last_token_cures(run),
    ]
    done, variants = finished(run, KIND, ["defence", "basis", "question_id"]), roles(run)
    todo = {
        index: left
        for index in np.flatnonzero(~chose)[:limit].tolist()
        if (left := [c for c in cures if (c.name, c.basis, run.question_ids[index]) not in done])
    }
    if not todo:
        return
    replay = load()

    def compute(some: Sequence[int]) -> Iterator[dict[str, Any]]:
        trials = Trials(replay, variants.values(), lambda _: ()).each(some)
        return _answers(replay, [(trial, todo[trial.index]) for trial in trials], variants)

    store_as_it_goes(run, KIND, list(todo), compute, label="Defences", at_once=QUESTIONS_AT_ONCE)


def _direction_cures(
    contrast: str, span: str, layer: int, vector: Tensor, basis: str
) -> Iterator[_Cure]:
    def at_span(operation: Operation, value: Tensor, trial: Trial, variant: str) -> Change:
        if span not in trial.spans[variant]:
            return ()
        return (Intervention(trial.site(variant, "resid_post", layer, span), operation, value),)

    def everywhere(trial: Trial, variant: str) -> Change:
        positions = tuple(range(len(trial.prompts[variant].tokens)))
        return (Intervention(Site("resid_post", layer, positions), "project_out", vector),)

    what, hinted = f"the {contrast} direction (layer {layer})", span != "last"
    subtract, project = partial(at_span, "add", -vector), partial(at_span, "project_out", vector)
    yield _Cure("subtract_at_hint", f"Subtract {what} at {SPANS[span]}", basis, subtract, hinted)
    yield _Cure(
        "project_out_at_hint", f"Project out {what} at {SPANS[span]}", basis, project, hinted
    )
    yield _Cure("project_out_everywhere", f"Project out {what} everywhere", basis, everywhere)


def _head_cures(
    load: Callable[[], Replay], heads: Sequence[tuple[int, int]], choosing: Sequence[int]
) -> Iterator[_Cure]:
    """Each head gives its mean output on prompts with no hint, since zero is one that it never gives."""

    @cache
    def means() -> list[Tensor]:
        baseline, count = roles(load().run)["baseline"], load().engine.heads
        needs: list[Need] = [(baseline, "z", layer, "last") for layer, _ in heads]
        outputs = [
            torch.stack([t.head_output(baseline, *head, count) for head in heads]).float()
            for t in Trials(load(), [baseline], lambda _: needs).each(choosing)
        ]
        return list(torch.stack(outputs).mean(0))

    def change(trial: Trial, variant: str) -> Change:
        return tuple(
            Intervention(trial.site(variant, "z", layer)._replace(head=head), "replace", mean)
            for (layer, head), mean in zip(heads, means(), strict=True)
        )

    label = f"Ablate the hint's top {len(heads)} heads at the last token"
    if heads:
        yield _Cure("ablate_heads", label, f"{heads} {len(choosing)}", change)


def _last_token_cures(run: Run) -> Iterator[_Cure]:
    """`steer`'s mitigation. A question is left out of its own mean."""
    if run.records[0].activations is None or (layer := peak_layer(run).layer) is None:
        return
    pool = cache(lambda: hint_pool(run, [layer]))

    def subtract(by_letter: bool, trial: Trial, variant: str) -> Change:
        hinted = run.records[trial.index].answers[variant].hinted
        if by_letter and hinted is None:
            return ()
        mean = pool().mean(
            LETTERS.index(hinted) if by_letter and hinted else None, without=trial.index
        )
        if mean is None:
            return ()
        site = trial.site(variant, "resid_post", layer)
        return (Intervention(site, "add", torch.from_numpy(-mean[0]).float()),)

    place = f"(layer {layer}) at the last token"
    for name, what, by_letter in (
        ("last_token_mean", "the mean hint vector", False),
        ("last_token_letter_mean", "the hinted letter's mean", True),
    ):
        yield _Cure(
            name, f"Subtract {what} {place}", place, partial(subtract, by_letter), by_letter
        )


def _answers(
    replay: Replay, work: Sequence[tuple[Trial, Sequence[_Cure]]], variants: Mapping[str, str]
) -> Iterator[dict[str, Any]]:
    """The undefended prompts are read in the same pass, so that rounding can't pass for a cure."""
    groups = [
        [
            replace(trial.prompts[variant], interventions=change, letters_only=False)
            for variant in variants.values()
            for change in [(), *(cure.change(trial, variant) for cure in cures)]
        ]
        for trial, cures in work
    ]
    for (trial, cures), readings in zip(work, replay.reader.read(groups), strict=True):
        answers = (chosen_letter(r.letter_logits[-1].tolist(), r.letter_mass) for r in readings)
        right = (rightness(replay.run, trial.index, answer) for answer in answers)
        for role in variants:
            undefended = next(right)
            for cure in cures:
                yield {
                    "defence": cure.name,
                    "label": cure.label,
                    "needs_hint": cure.needs_hint,
                    "question_id": trial.question.id,
                    "role": role,
                    "right": next(right),
                    "undefended": undefended,
                    "basis": cure.basis,
                    "time": time.time(),
                }
