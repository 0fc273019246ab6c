"""Read a run back from its log."""

from ..records.activations import ActivationError
from .loading import LogError, load_run, load_runs
from .run import NotRecorded, Run

__all__ = ["ActivationError", "LogError", "NotRecorded", "Run", "load_run", "load_runs"]
