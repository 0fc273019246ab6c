"""The commands that intervene in the model."""

import shlex
from typing import TYPE_CHECKING, Any

import click

from .options import loads_the_model, run_of, seed_option
from .terminal import bullets, next_step, say, show, show_table

if TYPE_CHECKING:
    from ..analysis import Run
    from ..report.results import Results


@click.command()
@loads_the_model
@click.option(
    "--only",
    multiple=True,
    type=click.Choice(["spans", "heads", "knockout", "direction", "circuit"]),
    help="Run only this experiment. It can be repeated.",
)
@click.option(
    "--contrast",
    "contrasts",
    multiple=True,
    type=click.Choice(["hint", "title", "rank"]),
    help="Run only this contrast. It can be repeated.",
)
@click.option(
    "--every",
    type=click.IntRange(1),
    metavar="N",
    help="Try spans, knock-outs and directions at every Nth layer. The default gives about 12.",
)
@click.option(
    "--export", type=click.Path(file_okay=False), help="Also write the directions to this folder."
)
@click.option(
    "--direction",
    type=click.Path(exists=True, dir_okay=False),
    help="Test an exported direction on this log, in place of the experiments.",
)
def locate(logs: tuple[str, ...], export: str | None, **options: Any) -> None:
    """Find the words, layers and heads through which a title acts.

    It takes the first 40 baseline-correct questions, unless --limit says otherwise. It stores its
    results beside the log as they come, and goes on from them if it is run again.
    """
    from .. import causal
    from ..report.results import Results
    from ..report.sections import locations

    run = run_of(logs)
    if export and options["only"]:
        options["only"] += ("direction",)
    found, results = causal.locate(run, **options), Results(run)
    click.echo()
    _caution(results)
    bullets(locations.headlines(results, found))
    click.echo()
    show_table(locations.table(results, found))
    for path in causal.export_directions(run, export) if export else ():
        click.echo(f"Wrote {path}")
    next_step(
        f"`inspect-authority defend {shlex.join(logs)}` tests what removes the effect, and "
        "`inspect-authority report` draws the maps."
    )


@click.command()
@loads_the_model
def defend(logs: tuple[str, ...], **options: Any) -> None:
    """Compare defences by the flips that they stop and the fixes that they cost.

    System prompts and reasoning come from the logs that have them. The other defences change the
    model's activations, on up to 200 questions of the log that `locate` was run on, or of the
    largest. What they need of `locate` is run first.
    """
    from .. import analysis, causal
    from ..report.results import Results
    from ..report.sections import defences

    run, *others = sorted(analysis.load_runs(logs), key=_fit_to_intervene, reverse=True)
    found, results = causal.defend(run, others, **options), Results(run)
    click.echo()
    _caution(results)
    bullets(defences.section(results).findings)
    click.echo()
    show_table(defences.brief(found))
    next_step(
        f"`inspect-authority report {shlex.join(run.logs)}` gives the intervals, and draws flips "
        "against fixes."
    )


def _fit_to_intervene(run: "Run") -> tuple[bool, bool, bool, int]:
    from ..analysis.locations import stored_rows

    located, controlled = not stored_rows(run).empty, "title" in run.design.contrasts
    return run.provenance is not None, located, controlled, len(run.records)


@click.command()
@loads_the_model
@click.option("--layer", type=int, help="Where to add the vectors. The default is the peak layer.")
@click.option("--scale", type=float, default=1.0, show_default=True, help="Multiplies the vectors.")
@click.option("--sweep", is_flag=True, help="Steer every layer in turn, on the flipped questions.")
@click.option(
    "--export", type=click.Path(file_okay=False), help="Also write the mean vectors to this folder."
)
@seed_option
def steer(logs: tuple[str, ...], export: str | None, **options: Any) -> None:
    """Add and subtract the paper's hint and authority vectors, at the last token."""
    from .. import causal
    from ..analysis.steering_rates import EXPERIMENTS, VECTORS
    from ..analysis.tables import select
    from ..causal.steering import steering_layer
    from ..report.results import Results

    run = run_of(logs)
    found = causal.steer(run, **options)
    _caution(Results(run))
    condition = {name: options[name] for name in ("scale", "seed")}
    if options["sweep"]:
        say("Flips to the hint, in percent, with each vector added to the baseline at one layer:")
        rates = select(found.sweep, **condition, experiment="hint")
        table = rates.pivot(index="layer", columns="vector", values="value")
    else:
        layer = steering_layer(run, options["layer"])
        rates = select(found.rates, **condition, layer=layer)
        lower = rates.experiment == "authority"
        rates = rates.assign(column=rates.experiment.mask(lower, "authority on " + rates.variant))
        say(f"What each vector does at layer {layer}, in percent. The columns are:")
        bullets(
            f"{name} (n = {rows.n.max()}): {EXPERIMENTS[str(name)]}."
            for name, rows in rates.groupby("experiment", sort=False)
        )
        table = rates.pivot(index="vector", columns="column", values="value")
        table = table.reindex(list(VECTORS), columns=rates.column.unique()).rename(VECTORS)
    click.echo()
    show((100 * table).round().reset_index().rename_axis(columns=None))
    if export:
        click.echo(f"Wrote {len(causal.export_vectors(run, export))} files of vectors to {export}")
    next_step(
        f"`inspect-authority locate {shlex.join(logs)}` tries the hint's own words too, and "
        "`inspect-authority report` gives the intervals."
    )


def _caution(results: "Results") -> None:
    from ..report.answer import guessing

    if caution := guessing(results):
        bullets([f"Caution: {caution}"])


COMMANDS = (locate, defend, steer)
