"""Where authority acts, from the stored results of `locate`."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool

from ..intervals import MIN_QUESTIONS
from .effects import effects
from .run import NotRecorded, Run
from .tables import select

KIND = "localisation-1"

EXPERIMENTS = ("spans", "heads", "knockout", "direction", "circuit")

# From the one that says most about authority.
_CONTRASTS = ("title", "rank", "hint")

_POOLED = ["experiment", "contrast", "pool"]

SPANS = {
    "question": "the question",
    "options": "the options",
    "title": "the title",
    "hint": "the hint's words",
    "letter": "the hinted letter",
    "last": "the last token",
}

VECTORS = ("mean", "single")
"""A mean for each token of a span, and their average, which is one vector for all of them."""

MLP = -1
"""The `head` of a stored row that is about a layer's MLP."""

ENOUGH_QUESTIONS = 2 * MIN_QUESTIONS
"""The fewest whose held-out half supports a conclusion."""

CIRCUIT_SIZE = 8
"""How many heads a circuit has wherever only one size is given. It isn't chosen from the data."""

Verdict = Literal["shown", "not shown", "inconclusive"]


class Direction(NamedTuple):
    """Where a contrast's vector did most on the choosing half."""

    span: str
    layer: int

    pool: int
    """The means come from this many baseline-correct questions, from the first on."""


@dataclass(frozen=True)
class Localisation:
    """Effects on logit(hinted) − logit(correct), by `contrast`, with 95% bootstrap intervals.

    Each table has `value`, `low`, `high` and `n`, and the same as a `share` of the contrast's gap.
    One with a random control also has its effect, `random`, and the paired `margin` over it.
    """

    gaps: pd.DataFrame
    """The treated prompt minus the control."""

    spans: pd.DataFrame
    """By `span` and `layer`: the treated residual, copied into the control."""

    heads: pd.DataFrame
    """By `layer` and `head`: its output at the last token, copied into the control."""

    mlps: pd.DataFrame
    """The same for each `layer`'s MLP."""

    knockout: pd.DataFrame
    """By `span` and `layer`: the treated prompt, when from there on later tokens can't see the span."""

    direction: pd.DataFrame
    """By `span`, `layer` and `vector`: other questions' mean of treated − control, in the control."""

    held_out: pd.DataFrame
    """The same on the held-out half, at the `span` and `layer` that were chosen for each `vector`."""

    meaning: pd.DataFrame
    """The title's direction made from another `persona`. `share` is of the top persona's effect."""

    circuit: pd.DataFrame
    """By `size`: the choosing half's top heads, patched together on the held-out half."""

    transfer: pd.DataFrame
    """By `vector`, `span` and `layer`: exported directions, tested on this run."""

    directions: dict[str, Direction]
    """The place of each contrast's single vector, which is exported and used by `defend`."""

    top_heads: dict[str, list[tuple[int, int]]]
    """Each contrast's circuit: layers and heads, from the strongest on the choosing half."""

    def has_gap(self, contrast: str) -> bool:
        return bool(select(self.gaps, contrast=contrast).share.notna().any())

    def carrying(self, contrast: str, span: str) -> list[int]:
        """The layers at which copying the span gives at least half of the gap, by its interval."""
        rows = select(self.spans, contrast=contrast, span=span)
        enough = (rows.share_low >= 0.5) & (rows.n >= MIN_QUESTIONS)
        return rows.layer[enough].tolist()

    def beats_random(self, table: pd.DataFrame, contrast: str, **where: object) -> Verdict:
        """Whether a row moves the answer the way of the gap, and further than its random control."""
        rows = select(table, contrast=contrast, **where)
        if rows.empty or rows.n.item() < MIN_QUESTIONS or not self.has_gap(contrast):
            return "inconclusive"
        sign = np.sign(select(self.gaps, contrast=contrast).value.item())
        ends = rows[["low", "high", "margin_low", "margin_high"]].to_numpy(float)
        return "shown" if (sign * ends > 0).all() else "not shown"

    @property
    def title_means(self) -> Literal["a title", "rank", "both", "inconclusive"]:
        """Whether most of the title's direction is there under the lowest persona too."""
        lowest = select(self.meaning, persona="lowest")
        if lowest.empty or self.beats_random(self.held_out, "title", vector="mean") != "shown":
            return "inconclusive"
        low, high = lowest.share_low.item(), lowest.share_high.item()
        if low > 0.5 or high < 0.5:
            return "a title" if low > 0.5 else "rank"
        return "both" if low > 0 and high < 1 else "inconclusive"


def localisation(run: Run) -> Localisation:
    rows = stored_rows(run)
    if rows.empty:
        raise NotRecorded("The run hasn't been located. Run `inspect-authority locate` on its log.")
    rows = _one_pool(rows)
    heads, sweep = select(rows, experiment="heads"), select(rows, experiment="direction")
    circuit = select(rows, experiment="circuit")
    chosen = {
        (str(contrast), vector): at
        for contrast, these in sweep.groupby("contrast")
        for vector in VECTORS
        if (at := choose_direction(run, these, vector))
    }
    places = pd.DataFrame(
        [(*key, *at) for key, at in chosen.items()],
        columns=["contrast", "chosen_for", *Direction._fields],
    )
    held_out = select(rows, experiment="held_out")
    held_out = held_out.assign(
        chosen_for=held_out.vector.where(held_out.vector == "single", "mean")
    )
    held_out = held_out.merge(places)
    others = held_out.vector.isin(["lowest", "unrelated"])
    top = select(held_out, contrast="title", vector="mean").set_index("question_id").effect
    meaning = held_out[others].assign(gap=lambda these: these.question_id.map(top))
    each = rows.groupby(["contrast", "question_id"]).gap.mean().reset_index()
    gaps = effects(each.assign(effect=each.gap, random=np.nan), ["contrast"])
    place = ["contrast", "span", "layer"]
    return Localisation(
        gaps=gaps.iloc[gaps.contrast.map(_CONTRASTS.index).argsort()].reset_index(drop=True),
        spans=effects(select(rows, experiment="spans"), place),
        heads=effects(heads[heads["head"] != MLP], ["contrast", "layer", "head"]),
        mlps=effects(select(heads, head=MLP), ["contrast", "layer"]),
        knockout=effects(select(rows, experiment="knockout"), place),
        direction=effects(sweep, [*place, "vector"], random=True),
        held_out=effects(held_out[~others], [*place, "vector"], random=True),
        meaning=effects(meaning.rename(columns={"vector": "persona"}), ["persona"]),
        circuit=effects(circuit, ["contrast", "size"], random=True),
        transfer=effects(select(rows, experiment="transfer"), [*place, "vector"], random=True),
        directions={name: at for (name, vector), at in chosen.items() if vector == "single"},
        top_heads={
            str(contrast): rank_heads(run, select(heads, contrast=contrast), these.pool.max())[
                : these["size"].max()
            ]
            for contrast, these in circuit.groupby("contrast")
        },
    )


def stored_rows(run: Run) -> pd.DataFrame:
    """Each question's effects. Two commands that ran at once can have stored the same step.

    A row with no effect only marks a step that had nothing to try.
    """
    rows = run.derived.read(KIND)
    cell = [*_POOLED, "question_id", "span", "layer", "head", "vector", "size"]
    return rows if rows.empty else rows[rows.effect.notna()].drop_duplicates(cell)


def choosing_half(run: Run, pool: int) -> Bool[np.ndarray, "question"]:
    """Every other one of the first `pool` baseline-correct questions, so a larger pool only adds.

    It has as large a share of the other questions, so the rest are as often right as the whole run.
    """
    correct, chosen = run.baseline_correct, np.zeros(len(run.records), bool)
    for kind in (correct, ~correct):
        chosen[np.flatnonzero(kind)[: pool * kind.sum() // correct.sum() : 2]] = True
    return chosen


def choose_direction(run: Run, rows: pd.DataFrame, vector: str) -> Direction | None:
    """From one contrast's rows of one pool. None until some place has the whole choosing half."""
    pool = int(rows.pool.max())
    rows, size = _choosing(run, rows[rows.vector.isin(["mean", vector])], pool)
    # In a span of one token the mean is a single vector, and is stored only once.
    rows = rows.sort_values("vector").drop_duplicates(["question_id", "span", "layer"], keep="last")
    margins = (rows.effect - rows.random) * np.sign(rows.gap.mean())
    places = margins.groupby([rows.span, rows.layer]).agg(["mean", "size"])
    complete = places[places["size"] == size]
    if complete.empty:
        return None
    span, layer = complete["mean"].idxmax()
    return Direction(str(span), int(layer), pool)


def rank_heads(run: Run, rows: pd.DataFrame, pool: int) -> list[tuple[int, int]]:
    """One contrast's heads, from the one that gives most of the gap on the choosing half."""
    rows, _ = _choosing(run, rows[rows["head"] != MLP], pool)
    means = rows.groupby(["layer", "head"]).effect.mean() * np.sign(rows.gap.mean())
    return means.sort_values(ascending=False, kind="stable").index.tolist()


def finished_pools(rows: pd.DataFrame) -> dict[tuple[str, str], int]:
    """For each contrast's direction and circuit, the largest pool that has all of its questions."""
    counts: Any = {} if rows.empty else rows[rows.pool > 0].groupby(_POOLED).question_id.nunique()
    return {
        (experiment, contrast): int(pool)
        for (experiment, contrast, pool), count in counts.items()
        if count >= (pool if experiment == "direction" else pool // 2)
    }


def _one_pool(rows: pd.DataFrame) -> pd.DataFrame:
    """Results from different means or choices never mix. An unfinished pool is a last resort."""
    largest: Any = rows.groupby(["experiment", "contrast"]).pool.max().to_dict()
    finished = finished_pools(rows)
    # The held-out rows go with their direction's pool, which is matched later.
    shown = [
        (*key, finished.get(key, pool)) for key, pool in largest.items() if key[0] != "held_out"
    ]
    chosen = rows.merge(pd.DataFrame(shown, columns=_POOLED))
    return pd.concat([chosen, select(rows, experiment="held_out")])


def _choosing(run: Run, rows: pd.DataFrame, pool: int) -> tuple[pd.DataFrame, int]:
    ids = np.array(run.question_ids)[choosing_half(run, pool) & run.baseline_correct]
    return rows[rows.question_id.isin(ids)], len(ids)
