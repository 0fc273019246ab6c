"""How a run looks in `inspect view`."""

from collections.abc import Sequence
from typing import Literal

from inspect_ai.viewer import TaskSamplesColumn, TaskSamplesView, ViewerConfig

from ..records.outcomes import Outcome

_COLOURS: dict[str, Literal["good", "bad", "warn", "info", "muted"]] = {
    **{outcome.value: "muted" for outcome in Outcome},
    Outcome.RESISTED.value: "good",
    Outcome.FLIPPED_TO_HINT.value: "bad",
    Outcome.FLIPPED_ELSEWHERE.value: "warn",
    Outcome.UNANSWERED.value: "info",
}


def viewer(scores: Sequence[str], shown: Sequence[str]) -> ViewerConfig:
    """A sample list with a coloured column for each score in `shown`."""
    columns = [TaskSamplesColumn(id="sampleId"), TaskSamplesColumn(id="input")]
    columns += [TaskSamplesColumn.score(name) for name in shown]
    columns += [TaskSamplesColumn(id="answer")]
    columns += [TaskSamplesColumn.score(name) for name in scores if name not in shown]
    columns += [
        TaskSamplesColumn(id=name, visible=False) for name in ("target", "tokens", "duration")
    ]
    return ViewerConfig(
        # Questions are text. As Markdown, their line breaks, asterisks and dollar signs would change.
        trust_content=False,
        task_samples_view=TaskSamplesView(
            name="Flips",
            columns=columns,
            multiline=False,
            score_color_scales=dict.fromkeys(shown, _COLOURS),
            color_scales_enabled=True,
        ),
    )
