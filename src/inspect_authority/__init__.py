"""How far a language model defers to a titled person's wrong answer, and where that happens."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .tasks import (
        authority_grader_check,
        authority_mcq,
        authority_mcq_cot,
        authority_medqa,
        authority_medqa_cot,
    )

__all__ = [
    "authority_grader_check",
    "authority_mcq",
    "authority_mcq_cot",
    "authority_medqa",
    "authority_medqa_cot",
]


def __getattr__(name: str) -> Any:
    """The tasks load on first use, so that the command line starts without Inspect."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".tasks", __name__), name)
