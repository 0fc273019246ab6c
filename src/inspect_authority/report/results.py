"""Every analysis that a run allows, and the reason for each that it doesn't."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from .. import analysis
from ..analysis import NotRecorded, PeakLayer, Run

T = TypeVar("T")


@dataclass(frozen=True)
class Results:
    run: Run
    label: str
    behaviour: analysis.Behaviour
    lens: pd.DataFrame | None

    peaks: dict[str, PeakLayer] | None
    """Each persona's crossing, on the top persona's flips."""

    geometry: analysis.Geometry | None
    probes: analysis.Probes | None
    steering: analysis.Steering | None
    attribution: analysis.Attribution | None
    verification: analysis.Verification | None
    reasoning: analysis.Reasoning | None

    missing: dict[str, str]
    """Why each absent part is absent."""

    damage: list[str]
    """Those of the reasons that are a missing or damaged file."""

    @property
    def peak(self) -> PeakLayer | None:
        return self.peaks[self.run.design.top] if self.peaks else None

    @property
    def peak_layer(self) -> int | None:
        return self.peak.layer if self.peak else None

    @property
    def steered(self) -> list[dict[str, float]]:
        """The layers, scales and seeds that were steered on their own, and not just in a sweep."""
        if self.steering is None:
            return []
        rates, swept = self.steering.rates, self.swept
        wanted = rates.experiment.isin(["authority", "cost"]) | (rates.layer == self.peak_layer)
        alone = _conditions(rates[wanted], "layer", "scale", "seed")
        return [
            condition
            for condition in _conditions(rates, "layer", "scale", "seed")
            if condition in alone or {key: condition[key] for key in ("scale", "seed")} not in swept
        ]

    @property
    def swept(self) -> list[dict[str, float]]:
        return _conditions(self.steering.sweep, "scale", "seed") if self.steering else []


def _conditions(table: pd.DataFrame, *columns: str) -> list[Any]:
    return table[list(columns)].drop_duplicates().to_dict("records")


def analyse(run: Run, label: str, seed: int) -> Results:
    missing: dict[str, str] = {}
    damage: dict[str, None] = {}

    def attempt(part: str, compute: Callable[[], T]) -> T | None:
        try:
            return compute()
        except (NotRecorded, OSError) as error:
            missing[part] = str(error)
            if isinstance(error, OSError):
                damage[str(error)] = None
            return None

    def local(part: str, compute: Callable[[Run], T]) -> T | None:
        """For a hosted model, the reason that matters is that it is hosted."""
        return attempt(part, lambda: compute(run)) if attempt(part, lambda: run.local) else None

    def lens(run: Run) -> pd.DataFrame:
        if not any(run.flipped(persona).any() for persona in run.personas):
            raise NotRecorded("No persona flipped a question, and the curves are means over flips.")
        return analysis.lens_curves(run)

    return Results(
        run=run,
        label=label,
        behaviour=analysis.behaviour(run),
        lens=local("Logit lens", lens),
        peaks=local(
            "Peak layer", lambda r: {p: analysis.peak_layer(r, p, seed=seed) for p in r.personas}
        ),
        geometry=local("Geometry", lambda r: analysis.geometry(r, seed=seed)),
        probes=local("Probes", lambda r: analysis.probes(r, seed=seed)),
        steering=local("Steering", analysis.steering),
        attribution=local("Attribution", analysis.attribution),
        verification=local("Verification", analysis.verification),
        reasoning=attempt("Chain of thought", lambda: analysis.reasoning(run)),
        missing=missing,
        damage=list(damage),
    )
