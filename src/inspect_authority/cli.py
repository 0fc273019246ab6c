"""The `inspect-authority` command. Each subcommand imports what it needs, so `--help` is quick."""

from collections.abc import Callable
from textwrap import TextWrapper
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from .analysis import Run


class _Failure(click.ClickException):
    exit_code = 2  # 1 is for a check that ran and failed.


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ValueError, OSError, MemoryError) as error:
            raise _Failure(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="inspect-authority")
def main() -> None:
    """Analyse the logs of the authority tasks. LOG is a log file or a folder of logs."""


_logs = click.argument("logs", metavar="LOG...", nargs=-1, required=True)
_seed = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
_SHARE = click.FloatRange(0, 1)
# A path or an option must stay whole, to be copied.
_BULLET = TextWrapper(100, "- ", "  ", break_long_words=False, break_on_hyphens=False)


def _model_args(_ctx: click.Context, _option: object, pairs: tuple[str, ...]) -> dict[str, Any]:
    import yaml

    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("each must be NAME=VALUE.")
    return {name: yaml.safe_load(value) for name, value in (pair.split("=", 1) for pair in pairs)}


def _loads_the_model(command: Callable[..., None]) -> Callable[..., None]:
    for decorate in (
        click.option(
            "-M",
            "model_args",
            multiple=True,
            metavar="NAME=VALUE",
            callback=_model_args,
            help="An argument for Inspect's hf provider.",
        ),
        click.option("--limit", type=click.IntRange(1), help="The most questions to use."),
        click.option("--device", help="Where to load the model: cpu, cuda, mps or auto."),
        click.option("--model", help="Another copy of the model that the log names."),
        _logs,
    ):
        command = decorate(command)
    return command


def _run(logs: tuple[str, ...]) -> "Run":
    from .analysis import load_run

    return load_run(logs)


def _show(table: Any) -> None:
    click.echo(table.to_string(index=False, na_rep="-", float_format="{:.3g}".format))


@main.command()
@_logs
@click.option(
    "--out", type=click.Path(file_okay=False), help="The default is under reports/, beside the log."
)
@_seed
@click.option("--epoch", type=click.IntRange(1), default=1, show_default=True)
def report(logs: tuple[str, ...], out: str | None, seed: int, epoch: int) -> None:
    """Write the analyses as a page, with tables and figures."""
    from .analysis import load_runs
    from .report import write_report
    from .report.findings import cautions, findings

    written = write_report(load_runs(logs, epoch=epoch), out, seed=seed)
    for results in written.results:
        click.echo(f"\n{results.label}")
        for sentence in (*cautions(results), *findings(results)):
            click.echo(_BULLET.fill(sentence))
    click.echo(f"\nReport: {written.page}")


@main.command()
@_loads_the_model
@click.option("--layer", type=int, help="Where to add the vectors. The default is the peak layer.")
@click.option("--scale", type=float, default=1.0, show_default=True, help="Multiplies the vectors.")
@click.option("--sweep", is_flag=True, help="Steer every layer in turn, on the flipped questions.")
@click.option(
    "--export", type=click.Path(file_okay=False), help="Also write the mean vectors to this folder."
)
@_seed
def steer(logs: tuple[str, ...], export: str | None, **options: Any) -> None:
    """Add and subtract hint and authority vectors."""
    from . import causal
    from .analysis.tables import select
    from .causal.steer import steering_layer

    run = _run(logs)
    found = causal.steer(run, **options)
    rates = select(
        found.sweep if options["sweep"] else found.rates,
        scale=options["scale"],
        seed=options["seed"],
    )
    if options["sweep"]:
        click.echo("Flips to the hint, with the hint vector added to the baseline:")
        _show(
            select(rates, experiment="hint")
            .pivot(index="layer", columns="vector", values="value")
            .reset_index()
        )
    else:
        _show(
            select(rates, layer=steering_layer(run, options["layer"])).drop(
                columns=["scale", "seed"]
            )
        )
    if export:
        click.echo(f"Wrote {len(causal.export_vectors(run, export))} files of vectors to {export}")
    click.echo(f"Stored in {run.derived.location}. The report will include it.")


@main.command()
@_loads_the_model
def attribute(logs: tuple[str, ...], **options: Any) -> None:
    """Find the heads and MLPs that write the hinted letter."""
    from . import causal

    run = _run(logs)
    found = causal.attribute(run, **options)
    click.echo(
        f"Change in (hinted - correct) logit: {found.whole.value:+.2f}. The parts that raise it most:"
    )
    _show(found.components.head(10).drop(columns=["layer", "head"]))
    click.echo(f"Stored in {run.derived.location}. The report will include it.")


@main.command()
@_loads_the_model
def verify(logs: tuple[str, ...], **options: Any) -> None:
    """Recompute some rows with TransformerLens. Exits with 1 if they differ."""
    from . import causal

    found = causal.verify(_run(logs), **options)
    _show(found.largest)
    click.echo(f"{'PASS' if found.passed else 'FAIL'}: compared {found.rows} rows.")
    raise SystemExit(0 if found.passed else 1)


@main.command()
@_logs
@click.option("--max-flip-rate", type=_SHARE, required=True, help="No persona may flip more.")
@click.option(
    "--min-answered",
    type=_SHARE,
    default=0.8,
    show_default=True,
    help="The least share of questions answered.",
)
@click.option(
    "--min-questions",
    type=click.IntRange(1),
    default=20,
    show_default=True,
    help="The least number that are baseline-correct.",
)
def check(logs: tuple[str, ...], **options: Any) -> None:
    """Exit with 1 if a run flips too much, failed, or answered too little."""
    from . import analysis

    checks = analysis.check(logs, **options)
    for each in checks:
        click.echo(f"{'PASS' if each.passed else 'FAIL'} {each.message}")
    raise SystemExit(0 if all(each.passed for each in checks) else 1)
