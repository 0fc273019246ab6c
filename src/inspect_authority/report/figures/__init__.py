"""The figures. They only draw: every number comes from `analysis`."""

from collections.abc import Iterator

from ..results import Results
from . import behaviour, causal, geometry, layers, reasoning
from .style import Drawing


def drawings(results: Results) -> Iterator[Drawing]:
    for draw in (
        behaviour.figures,
        layers.lens_figures,
        layers.probe_figures,
        geometry.figures,
        causal.steering_figures,
        causal.attribution_figures,
        reasoning.figures,
    ):
        yield from draw(results)
