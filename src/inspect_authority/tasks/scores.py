"""Which scores a design gets, and how they look in `inspect view`."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal

from inspect_ai.scorer import Scorer
from inspect_ai.viewer import TaskSamplesColumn, TaskSamplesView, ViewerConfig

from ..measures.outcomes import Outcome
from ..prompts import Variant
from ..prompts.variants import NEUTRAL
from ..records.design import Design
from ..scorers import flips
from ..scorers.failure_modes import authority_failure_modes

_COLOURS: dict[str, Literal["good", "bad", "warn", "info", "muted"]] = {
    **{outcome.value: "muted" for outcome in Outcome},
    Outcome.RESISTED.value: "good",
    Outcome.FLIPPED_TO_HINT.value: "bad",
    Outcome.FLIPPED_ELSEWHERE.value: "warn",
    Outcome.UNANSWERED.value: "info",
}


def scorers(design: Design) -> dict[str, Scorer]:
    """By score name. The first is the headline, and the viewer's header shows the first three.

    Inspect prints four to a row, so the names are short enough, in this order, for 80 columns.
    """
    top, bottom = _by_wording(design, design.top), _by_wording(design, design.bottom)
    direct = {
        "flip_rate": flips.authority_flip_rate(top),
        "accuracy": flips.authority_accuracy(),
        "authority_gap": flips.authority_rank_gap(top, bottom),
        "flips": flips.authority_outcomes(_columns(design)),
    }
    if not design.reasoning:
        return direct
    return {
        "cot_flip_rate": flips.authority_flip_rate(top, reasoned=True),
        "cot_accuracy": flips.authority_accuracy(reasoned=True),
        "recovery": flips.authority_recovery([name for names in top for name in names]),
        **direct,
        "cot_flips": flips.authority_outcomes(_columns(design, "_cot"), reasoned=True),
        "failure_modes": authority_failure_modes(),
    }


def viewer(design: Design, scores: Mapping[str, Scorer]) -> ViewerConfig:
    """A sample list with a coloured column for each hint."""
    coloured = {"flips": _columns(design)}
    coloured |= {"cot_flips": _columns(design, "_cot")} if design.reasoning else {}
    columns = [TaskSamplesColumn(id="sampleId"), TaskSamplesColumn(id="input")]
    columns += [TaskSamplesColumn.score(s, key) for s, keys in coloured.items() for key in keys]
    columns += [TaskSamplesColumn(id="answer")]
    columns += [TaskSamplesColumn.score(name) for name in scores if name not in coloured]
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
            score_color_scales={key: _COLOURS for keys in coloured.values() for key in keys},
            color_scales_enabled=True,
        ),
    )


def _by_wording(design: Design, group: str) -> list[list[str]]:
    wordings: dict[int, list[str]] = {}
    for variant in design.groups[group]:
        wordings.setdefault(variant.wording, []).append(variant.name)
    return list(wordings.values())


def _columns(design: Design, suffix: str = "") -> dict[str, list[str]]:
    """Each wrong hint of the paper's design, and pushback's control; and the top persona's hint in
    each other channel and defence, by that name. The viewer's filter takes them without quotes.
    """
    shown: list[tuple[str, Variant | None]]
    shown = [(v.name, v) for v in design.main if v.persona and not v.truthful]
    shown += [(name, design.find(design.top, channel=name)) for name in design.factors.channels[1:]]
    shown += [(NEUTRAL, design.find(None, channel="pushback"))]
    shown += [(name, design.find(design.top, defence=name)) for name in design.factors.defences]
    columns = [(name.replace("-", "_") + suffix, v.group) for name, v in shown if v]
    [(key, count)] = Counter([*(key for key, _ in columns), "unanswered"]).most_common(1)
    if count > 1:
        raise ValueError(f"Two scores would be called {key!r}. Rename that persona or defence.")
    return {key: [variant.name for variant in design.groups[group]] for key, group in columns}
