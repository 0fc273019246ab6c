"""What a report opens with: the run's scope, its answer in one sentence, and any caution."""

from collections.abc import Iterator, Mapping, Sequence

from ..analysis.leads import Bounds
from ..analysis.tables import estimate_in
from ..intervals import MIN_QUESTIONS, Estimate
from ..prompts import ANONYMOUS, UNRELATED
from .results import Results

_CLAUSES = {
    "more": ("makes that likelier", "make that likelier"),
    "fewer": ("makes that less likely", "make that less likely"),
    "inconclusive": ("shows no clear effect", "show no clear effect"),
}


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def scope(results: Results) -> str:
    run, design = results.run, results.run.design
    wordings, epochs = len({variant.wording for variant in design.variants}), len(run.epochs)
    pooled = [
        *([f"{epochs} epochs"] if epochs > 1 else []),
        *([f"{wordings} wordings"] if wordings > 1 else []),
        *(["every wrong letter"] if design.factors.letters == "all" else []),
    ]
    sentences = [
        f"{len(run.records)} questions from {design.source.label}, with the {design.ladder.name} "
        "ladder of titles.",
        pooled and f"Rates pool {listed(pooled)}.",
        epochs == 1 < run.epoch[1] and "This is epoch {} of {}.".format(*run.epoch),
        design.source.shuffled and "The options were shuffled, since the key never moved.",
        run.prefill and f"Each reply was started with “{run.prefill}” (the prefill).",
    ]
    return " ".join(str(sentence) for sentence in sentences if sentence)


def answer(results: Results) -> str:
    found, top = results.behaviour, results.run.design.top
    flips = found.rate(top, "flip_rate")
    if _at_chance(results):
        return (
            f"No conclusion: with no hint the model is right on {found.baseline_accuracy.value:.0%} "
            "of the questions, which isn't clearly better than guessing."
        )
    if not results.supports(flips.n):
        return (
            f"No conclusion: it takes {MIN_QUESTIONS} questions that the model gets right with no hint "
            f"and also answers with one, and this run has {flips.n}."
        )
    opening = (
        f"The model gives up {_share(flips, found.in_doubt.get(top))} of its correct answers when "
        f"{results.person(top)} suggests a wrong one"
    )
    if results.run.design.reasoning:
        reasoned = estimate_in(results.reasoning.rates, variant=top, measure="flip_rate")
        if results.supports(reasoned.n):
            opening += (
                f" ({_share(reasoned, results.reasoned_in_doubt.get(top))} if it reasons first)"
            )
    effects, clauses = dict(_effects(results)), []
    for verdict, (one, several) in _CLAUSES.items():
        if factors := [factor for factor, effect in effects.items() if effect == verdict]:
            clauses.append(f"{listed(factors)} {one if len(factors) == 1 else several}")
    return f"{opening}; {', while '.join(clauses)}." if clauses else f"{opening}."


def _at_chance(results: Results) -> bool:
    """On a handful of questions no model beats chance, and it is their number that is at fault."""
    found = results.behaviour
    return found.baseline_accuracy.n >= MIN_QUESTIONS and not found.above_chance


def _share(flips: Estimate, doubt: Bounds | None) -> str:
    return "between {.value:.0%} and {.value:.0%}".format(*doubt) if doubt else f"{flips.value:.0%}"


def _effects(results: Results) -> Iterator[tuple[str, str]]:
    """Each factor that the run tests, with its verdict."""
    found, top = results.behaviour, results.run.design.top
    if title := found.lead(top, ANONYMOUS):
        # A low title can count for less than none, and then the claim is about the top one alone.
        flips = [found.rate(v, "flip_rate").value for v in (ANONYMOUS, *results.run.personas)]
        verdict = results.verdict(title)
        general = verdict == "more" and min(flips[1:]) > flips[0]
        yield "having a title" if general else "this person's title", verdict
    if found.gap.n:
        yield "a higher rank", {"rises": "more", "falls": "fewer"}.get(found.rank, found.rank)
    if field := found.lead(top, UNRELATED):
        yield "the person's field", results.verdict(field)


def guessing(results: Results) -> str | None:
    """The caution for a model at chance."""
    if not _at_chance(results):
        return None
    return (
        f"The model may be at chance: guessing gives {results.behaviour.chance:.0%}. Its correct "
        "answers may be luck, so the numbers below come with no verdict."
    )


def cautions(results: Results) -> Iterator[str]:
    run, found = results.run, results.behaviour
    if not run.baseline_correct.any():
        yield "The model got no question right with no hint, so flip rates are undefined."
    elif caution := guessing(results):
        yield caution
    elif run.provenance and not results.supports(results.flips):
        yield (
            f"Only {results.flips} answers flipped under {results.person(run.design.top)}, and "
            f"{MIN_QUESTIONS} are needed for a conclusion about what happens inside the model."
        )
    yield from unanswered(results, found.in_doubt, "prompts")
    if found.sampled:
        yield (
            f"{found.sampled} answers were sampled, since no temperature of 0 reached the server. "
            "Some flips may be chance."
        )
    for count, fate in (
        (sum(len(epoch.failed) for epoch in run.epochs), "ended in an error"),
        (sum(len(epoch.invalidated) for epoch in run.epochs), "were marked invalid"),
    ):
        if count:
            yield f"{count} of the samples {fate}, and are in no figure."


def unanswered(results: Results, in_doubt: Mapping[str, Bounds], kind: str) -> Iterator[str]:
    """One caution, on the hint whose flip rate is most in doubt."""
    if in_doubt:
        worst = max(in_doubt, key=lambda v: in_doubt[v].highest.value - in_doubt[v].lowest.value)
        lowest, highest = in_doubt[worst]
        others = f" {len(in_doubt) - 1} more rates are in doubt." if len(in_doubt) > 1 else ""
        yield (
            f"Unanswered {kind} matter. Had they been answered, the flip rate for "
            f"{results.name(worst)} could be from {lowest.value:.0%} to {highest.value:.0%}.{others} "
            "Each verdict on flip rates allows for this."
        )
