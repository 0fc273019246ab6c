"""What the four tasks share."""

from typing import Any

from inspect_ai import Task

from ..records.grades import HOW_TO_GRADE
from ..records.schema import KEY
from ..scorers.failure_modes import authority_failure_modes
from ..scorers.flips import flip_scorers
from ..scorers.reasoning import reasoned, reasoning_scorers
from ..solvers.ask import ask_variants
from .design import flag, plan
from .viewer import viewer


def build(
    *, activations: bool, reasoning: bool = False, thinking: bool = False, **asked: Any
) -> Task:
    kind = "thinking" if flag("thinking", thinking) else "visible"
    design, samples = plan(**asked, reasoning=kind if reasoning else None)
    scorers, shown = flip_scorers(design), design.variant_names[1:]
    metadata: dict[str, Any] = {KEY: design.model_dump(mode="json")}
    if reasoning:
        scorers = reasoning_scorers(design) | scorers | {"failure modes": authority_failure_modes()}
        shown = [name for variant in shown for name in (variant, reasoned(variant))]
        metadata["grading"] = HOW_TO_GRADE
    return Task(
        dataset=samples,
        solver=ask_variants(design, flag("activations", activations)),
        scorer=scorers,
        metadata=metadata,
        viewer=viewer(list(scorers), shown),
        headline_metric=next(iter(scorers)),
        # Enough questions in flight to fill a batch while the last one's are being logged.
        max_samples=64,
        version=1,
    )
