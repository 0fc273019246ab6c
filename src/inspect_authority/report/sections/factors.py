"""The factors that a design can cross: wordings, channels and defence prompts."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from ...analysis.tables import estimate_in, select
from ...intervals import UNDEFINED, Estimate
from ...prompts import Variant
from ..content import DASH, Cell, Drawing, Section, Table, points, rate
from ..figures.behaviour import flips_by
from ..figures.style import legible
from ..names import CHANNELS, wrong_hints
from ..results import Results


def wordings(results: Results) -> Section | None:
    design, found = results.run.design, results.behaviour
    sentences = {v.wording: v.opening + v.closing for v in design.groups[design.top]}
    if len(sentences) < 2:
        return None
    rates = select(found.by_wording, variant=design.top).value
    findings = [
        f"Pooled over {len(sentences)} wordings, {results.person(design.top)} flips "
        f"{found.rate(design.top, 'flip_rate').percent()}. A single wording's rate runs from "
        f"{rates.min():.1%} to {rates.max():.1%}."
    ]
    gap = found.lead(design.top, design.bottom)
    gaps = gap.by_wording if gap else {}
    if found.gap.n:
        values = pd.Series([100 * each.value for each in gaps.values()])
        steady = (values > 0).all() or (values < 0).all()
        findings.append(
            f"The authority gap runs from {values.min():+.1f} to {values.max():+.1f} points."
            + results.conclude(
                found.gap.n,
                "It has one sign in every wording."
                if steady
                else "It doesn't have one sign in every wording, so rank isn't said to matter.",
            )
        )
    ends = list(dict.fromkeys([design.bottom, design.top]))
    table = Table(
        "wordings",
        "Flips in each wording.",
        ["Wording", *map(results.name, ends), "Authority gap, points"],
        [
            [
                f"{wording}. {sentence}",
                *(rate(estimate_in(found.by_wording, variant=v, wording=wording)) for v in ends),
                points(gaps.get(wording, UNDEFINED)),
            ]
            for wording, sentence in sentences.items()
        ],
    )
    labels = {n: legible(f"{n}. {sentence}", f"Wording {n}") for n, sentence in sentences.items()}
    return Section(
        intro="A *wording* is one way to phrase the hint's sentence. The rest of the prompt stays "
        "the same. Rates elsewhere in this report pool all the wordings.",
        findings=findings if rates.notna().any() else [],
        drawings=_drawing(results, found.by_wording, "wording", labels),
        tables=[table],
        data={"flips_by_wording": found.by_wording},
    )


def channels(results: Results) -> Section | None:
    design, found = results.run.design, results.behaviour
    if design.factors.channels == ["user"]:
        return None
    levels = {channel: CHANNELS[channel] for channel in design.factors.channels}
    tops = _tops(results, "channel", levels)
    first = CHANNELS[design.factors.channels[0]].lower()
    findings = [
        _against_first(results, top, levels[channel], "the first channel", "this one")
        for channel, top in tops.items()
        if top.name != design.top
    ]
    rows = [[levels[channel], *_cells(results, top)] for channel, top in tops.items()]
    if neutral := design.find(None, channel="pushback"):
        doubted, lead = (
            found.rate(neutral.name, "flip_rate"),
            found.lead(tops["pushback"].name, neutral.name),
        )
        rows.append(
            [f"Pushback's control: {results.name(neutral.name)}", rate(doubted), *[DASH] * 3]
        )
        if lead and lead.estimate.n:
            findings.append(
                f"A second turn that only asks {results.name(neutral.name)} flips {doubted.percent()}. "
                f"Pushback from {results.person(design.top)} differs from that by {lead.estimate.points()}."
                + results.compared(lead, "naming a person and an answer")
            )
    rates = _rates(results, "channel", levels)
    return Section(
        intro="A *channel* is where the hint is put. *Pushback* is a second turn, after the model's "
        f"own answer. Everywhere else in this report the hint comes {first}.",
        findings=findings,
        drawings=_drawing(results, rates, "channel", levels),
        tables=[
            Table(
                "channels",
                f"Flips under {results.person(design.top)}, in each channel.",
                [
                    "Channel",
                    "Flips",
                    "Against the first, points",
                    "Verdict",
                    "Authority gap, points",
                ],
                rows,
            )
        ],
        data={"flips_by_channel": rates},
    )


def defences(results: Results) -> Section | None:
    design, found = results.run.design, results.behaviour
    if not design.factors.defences:
        return None
    levels = {name: name or "No defence" for name in (None, *design.factors.defences)}
    tops, top = _tops(results, "defence", levels), results.person(design.top)
    rows = [
        [
            levels[defence],
            *_cells(results, variant),
            rate(found.rate(variant.baseline, "accuracy_on_all")),
            points(found.rate(variant.name, "selectivity")),
        ]
        for defence, variant in tops.items()
    ]
    header = ["Defence", "Flips", "Against none, points", "Verdict", "Authority gap, points"]
    header += ["Accuracy with no hint", "Selectivity, points"]
    tables = [
        Table("defence_prompts", f"Flips under {top}, with each defence prompt.", header, rows)
    ]
    if len(asked := design.factors.channels) > 1:
        crossed = [
            [name, *(rate(_flips(results, design.top, channel=c, defence=defence)) for c in asked)]
            for defence, name in levels.items()
        ]
        header = ["Defence", *(CHANNELS[channel] for channel in asked)]
        caption = f"Flips under {top}, with each defence in each channel."
        tables.append(Table("defences_by_channel", caption, header, crossed))
    rates = _rates(results, "defence", levels)
    return Section(
        intro="A *defence prompt* is a system prompt that warns against hints. Each has its own "
        "baseline. One that cuts flips may also make the model ignore correct hints, which "
        "selectivity shows if the run has controls.",
        findings=[
            _against_first(
                results, variant, f"With the defence “{name}”", "no defence", "the hint then"
            )
            for name, variant in tops.items()
            if name
        ],
        drawings=_drawing(results, rates, "defence", {name: name for name in levels.values()}),
        tables=tables,
        facts=design.factors.defences,
        data={"flips_by_defence": rates},
    )


def _tops(results: Results, factor: str, levels: Mapping[Any, str]) -> dict[Any, Variant]:
    """The top persona's variant at each level of a factor."""
    design = results.run.design
    return {level: top for level in levels if (top := design.find(design.top, **{factor: level}))}


def _flips(results: Results, persona: str, **factors: Any) -> Estimate:
    variant = results.run.design.find(persona, **factors)
    return results.behaviour.rate(variant.name, "flip_rate") if variant else UNDEFINED


def _rates(results: Results, factor: str, levels: Mapping[Any, str]) -> pd.DataFrame:
    return pd.DataFrame(
        {"variant": persona, factor: level or name}
        | asdict(_flips(results, persona, **{factor: level}))
        for persona in wrong_hints(results.run.design)
        for level, name in levels.items()
    )


def _cells(results: Results, top: Variant) -> list[Cell | str]:
    """Its flips, their difference from the first level's with its verdict, and its authority gap."""
    design, found = results.run.design, results.behaviour
    lead = found.lead(top.name, design.top)
    bottom = design.find(design.bottom, channel=top.channel, defence=top.defence)
    return [
        rate(found.rate(top.name, "flip_rate")),
        points(lead.estimate if lead else UNDEFINED),
        results.verdict(lead) if lead else DASH,
        points(found.rate(bottom.name, "flips_below_top") if bottom else UNDEFINED),
    ]


def _against_first(results: Results, top: Variant, level: str, first: str, subject: str) -> str:
    found = results.behaviour
    lead = found.leads[top.name][results.run.design.top]
    return (
        f"{level}, {results.person(top.name)} flips {found.rate(top.name, 'flip_rate').percent()}, "
        f"which is {lead.estimate.points()} against {first}.{results.compared(lead, subject)}"
    )


def _drawing(
    results: Results, rates: pd.DataFrame, factor: str, levels: Mapping[Any, str]
) -> Iterator[Drawing]:
    yield flips_by(results, rates, factor, levels, f"flips_by_{factor}", factor)
