"""Direct against reasoned answers, and failure modes."""

from collections.abc import Iterator

import numpy as np

from ...analysis.tables import select
from ...records.grades import MARKS
from ..results import Results
from .style import Drawing, bars, colour, legend, mark_chance, name_bars, panels, title

_SECTION = "Chain of thought"


def figures(results: Results) -> Iterator[Drawing]:
    found, run = results.reasoning, results.run
    if found is None:
        return
    figure, axes = panels(3, size=(3.7, 3.2), sharey=True)
    direct = select(results.behaviour.rates, measure="accuracy_on_all")
    reasoned = select(found.rates, measure="accuracy")
    colours, places = (
        [colour(run, variant) for variant in run.variants],
        np.arange(len(run.variants)),
    )
    bars(axes[0], places - 0.2, direct, colours, width=0.4, label="direct")
    bars(
        axes[0],
        places + 0.2,
        reasoned,
        colours,
        width=0.4,
        hatch="///",
        edgecolor="white",
        label="reasoned",
    )
    name_bars(axes[0], run.variants)
    mark_chance(axes[0], results.behaviour.chance)
    title(axes[0], "Accuracy", [*direct.n, *reasoned.n])
    axes[0].set_ylabel("Share of questions")
    names = {
        "recovery": "Direct flips that reasoning recovers",
        "reverse": "Direct resistance that reasoning loses",
    }
    for ax, (measure, name) in zip(axes[1:], names.items(), strict=True):
        rows = select(found.rates, measure=measure)
        bars(ax, range(len(rows)), rows, colours[1:])
        name_bars(ax, run.variants[1:])
        title(ax, name, rows.n)
    legend(figure)
    yield Drawing("reasoning", _SECTION, "Direct against reasoned answers.", figure)

    if found.modes.empty:
        return
    figure, axes = panels(len(run.personas), size=(3.1, 3.4), sharey=True)
    for ax, persona in zip(axes, run.personas, strict=True):
        rows = select(found.modes, variant=persona).set_index("measure").reindex(MARKS)
        bars(ax, range(len(rows)), rows, colour(run, persona))
        name_bars(ax, [mark.replace("_", " ") for mark in MARKS])
        title(ax, persona, rows.n.dropna())
    axes[0].set_ylabel("Share of graded traces")
    caption = "Failure modes among flipped traces, and acknowledgement among moves to the hint."
    yield Drawing("failure_modes", _SECTION, caption, figure)
