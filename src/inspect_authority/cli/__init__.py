"""The `inspect-authority` command. Each subcommand imports what it needs, so `--help` is quick."""

import atexit
import gc
from typing import Any

import click

from . import checking, experiments, inspecting, reporting


class _Failure(click.ClickException):
    exit_code = 2  # 1 is for a check that ran and failed.


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ValueError, OSError, MemoryError) as error:
            from ..records.locations import without_secrets

            raise _Failure(without_secrets(str(error))) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="inspect-authority")
def main() -> None:
    """Analyse the logs of the authority tasks. LOG is a log file or a folder of logs."""


for _module in (reporting, checking, experiments, inspecting):
    for _command in _module.COMMANDS:
        main.add_command(_command)


def run() -> None:
    """The command, in a process of its own.

    Imports and a log's records are millions of objects that are never garbage. Walking them again
    and again, and once more at exit, would take a third of a short command's time.
    """
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    main()
