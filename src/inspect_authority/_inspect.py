"""Every use of Inspect's private API. `tests/test_inspect.py` pins each one."""

from dataclasses import dataclass

from inspect_ai._util._async import tg_collect
from inspect_ai._util.error import PrerequisiteError
from inspect_ai._util.http import status_code_of
from inspect_ai._util.registry import registry_add, registry_info, registry_unqualified_name
from inspect_ai.log._samples import sample_active
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.model._generate_config import active_generate_config

__all__ = [
    "PrerequisiteError",
    "Running",
    "generate_config",
    "register_short_name",
    "rejection",
    "running",
    "tg_collect",
]


@dataclass(frozen=True)
class Running:
    """The evaluation that the current sample belongs to."""

    eval_id: str
    log_location: str


def running() -> Running:
    sample = sample_active()
    if sample is None:
        raise RuntimeError("This solver only runs inside an Inspect evaluation.")
    return Running(sample.eval_id, sample.log_location)


def generate_config() -> GenerateConfig:
    """The options of the model under test, from the model, the task and the command line."""
    return get_model().config.merge(active_generate_config())


def rejection(error: Exception) -> str | None:
    """The server's words, if it refused a request for what it held."""
    refused = status_code_of(error) in (400, 422)
    return str(getattr(error, "provider_message", None) or error) if refused else None


def register_short_name(registered: object) -> None:
    """Make a packaged task or scorer resolve without its package's name as well.

    Logs hold scorers' short names, so plain `inspect score` needs this too.
    """
    info = registry_info(registered)
    registry_add(registered, info.model_copy(update={"name": registry_unqualified_name(info)}))
    registry_add(registered, info)
