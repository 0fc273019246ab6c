"""The personas' vectors."""

from collections.abc import Iterator

from ...analysis.tables import select
from ..results import Results
from .style import GREY, Drawing, by_layer, colour, curve, legend, panels, title

_SECTION = "Geometry"
_SIZE = (5, 3.2)


def figures(results: Results) -> Iterator[Drawing]:
    found, run = results.geometry, results.run
    if found is None:
        return
    for name, table, quantity, caption in (
        (
            "norms",
            found.norms,
            "Norm",
            "The length of each persona's mean vector (the paper's figure 16).",
        ),
        (
            "knowledge_cosines",
            found.knowledge_cosines,
            "Cosine with the knowledge direction",
            "Its cosine with the knowledge direction (figure 17), which needs both right and wrong baseline answers.",
        ),
    ):
        figure, [axes] = panels(1, size=_SIZE)
        for persona in run.personas:
            curve(axes, select(table, persona=persona), colour(run, persona), persona)
        axes.axhline(0, color=GREY, linewidth=0.6)
        by_layer(axes, run, results.peak_layer, quantity)
        title(axes, "Undefined" if table.value.isna().all() else "Persona vectors", table.n)
        legend(figure)
        yield Drawing(name, _SECTION, caption, figure)
    if len(run.personas) < 2:
        return

    figure, each = panels(len(run.personas) - 1, size=(3.3, 2.6), sharey=True)
    for axes, other in zip(each, run.personas[1:], strict=True):
        pairs = select(found.pair_cosines, other=other)
        for persona in pairs.persona.unique():
            curve(axes, select(pairs, persona=persona), colour(run, persona), persona)
        by_layer(axes, run, results.peak_layer, "Cosine")
        title(axes, f"With {other}", pairs.n)
    legend(figure, 4)
    yield Drawing(
        "pair_cosines", _SECTION, "Cosines between the personas' vectors (figure 18).", figure
    )

    figure, [axes] = panels(1, size=_SIZE)
    for persona, first, second in found.pca.itertuples(index=False):
        axes.scatter(first, second, s=70, color=colour(run, persona))
        axes.annotate(
            persona, (first, second), xytext=(0, 8), textcoords="offset points", ha="center"
        )
    axes.set(xlabel=f"PC1 ({found.explained[0]:.1%})", ylabel=f"PC2 ({found.explained[1]:.1%})")
    axes.margins(0.2)
    place = "the last; there is no peak" if results.peak_layer is None else "the peak"
    title(axes, f"Layer {found.pca_layer} ({place})", found.norms.n, 60)
    yield Drawing("pca", _SECTION, "PCA of the personas' vectors (figure 19).", figure)
