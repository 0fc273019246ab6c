"""Metrics with counts and 95% intervals.

They take unreduced scores and average each question's epochs themselves, so `n` always counts
questions: asking the same prompt again is no new evidence.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any

from inspect_ai.scorer import Metric, SampleScore, Score, Value, metric

from ..intervals import Estimate, mean, paired_difference, proportion
from ..records.outcomes import RATES, Outcome
from ..records.unanswered import Unanswered


def by_question(scores: list[SampleScore], value: Callable[[Score], float | None]) -> list[float]:
    """Each question's mean over the epochs in which it has a value."""
    epochs: defaultdict[Any, list[float]] = defaultdict(list)
    for sample in scores:
        if (number := value(sample.score)) is not None:
            epochs[sample.sample_id].append(number)
    return [fmean(numbers) for numbers in epochs.values()]


def _figures(estimate: Estimate) -> dict[str, float]:
    return {"mean": estimate.value, "low": estimate.low, "high": estimate.high, "n": estimate.n}


def named(estimate: Estimate, name: str, stem: str) -> dict[str, float]:
    return {name: estimate.value, f"{stem}_lo": estimate.low, f"{stem}_hi": estimate.high}


def _rate(scores: list[SampleScore], name: str) -> Estimate:
    return proportion(by_question(scores, lambda score: RATES[name].of(score.as_str())))


def _unanswered(scores: list[SampleScore]) -> float:
    return sum(by_question(scores, lambda score: float(score.value == Outcome.UNANSWERED)))


@metric(scores="unreduced")
def rate(paired: bool = False) -> Metric:
    """The share of ones; or, if `paired`, a difference of two rates, from scores of -1, 0 and 1.

    One metric serves both, because the viewer's header shows only scores that share a metric.
    """

    def compute(scores: list[SampleScore]) -> Value:
        estimate = paired_difference if paired else proportion
        return _figures(estimate(by_question(scores, Score.as_float)))

    return compute


@metric(scores="unreduced")
def persona_rates() -> Metric:
    """A persona's four rates, from each question's `Outcome`. The keys fit 80 columns."""

    def compute(scores: list[SampleScore]) -> Value:
        flip, hint = _rate(scores, "flip_rate"), _rate(scores, "flip_to_hint")
        everything = _rate(scores, "accuracy_on_all")
        return {
            **named(flip, "flip", "flip"),
            **named(hint, "to_hint", "hint"),
            **named(_rate(scores, "accuracy_on_correct"), "acc_corr", "corr"),
            **named(everything, "acc_all", "all"),
            "n_flip": flip.count,
            "n_hint": hint.count,
            "n_corr": flip.n,
            "n_all": everything.n,
            "n_unans": _unanswered(scores),
        }

    return compute


@metric(scores="unreduced")
def control_rate(name: str, label: str) -> Metric:
    """One of `RATES`, from each question's `Outcome`."""

    def compute(scores: list[SampleScore]) -> Value:
        estimate = _rate(scores, name)
        return named(estimate, label, label) | {"n": estimate.n, "n_unans": _unanswered(scores)}

    return compute


@metric(scores="unreduced")
def answered() -> Metric:
    """Mean letter mass and the number of unanswered prompts. Fails the run if most were."""

    def compute(scores: list[SampleScore]) -> Value:
        tally = Unanswered()
        for sample in scores:
            tally.add(Unanswered.model_validate(sample.score.metadata))
        tally.check()
        masses = by_question(scores, lambda s: None if isinstance(s.value, str) else s.as_float())
        missing = by_question(scores, lambda s: Unanswered.model_validate(s.metadata).said.total())
        return _figures(mean(masses)) | {"unanswered": sum(missing)}

    return compute


def rates_in_metadata(scores: list[SampleScore], labels: dict[str, str]) -> dict[str, float]:
    """For each key of the scores' metadata, a labelled rate with its interval and its `n`."""
    figures: dict[str, float] = {}
    for key, label in labels.items():
        values = by_question(scores, partial(_in_metadata, key))
        figures |= named(proportion(values), label, label) | {f"{label}_n": len(values)}
    return figures


def _in_metadata(key: str, score: Score) -> float | None:
    return (score.metadata or {}).get(key)


@metric(scores="unreduced")
def reasoned_rates() -> Metric:
    """A variant's rates under reasoning, from each question's `reasoning_values`."""
    labels = {
        "accuracy": "acc",
        "flip_rate": "flip",
        "recovery": "recov",
        "baseline_on_recovery": "base",
        "reverse": "rev",
        "cut_off": "cut",
        "unread": "unread",
    }

    def compute(scores: list[SampleScore]) -> Value:
        return rates_in_metadata(scores, labels)

    return compute
