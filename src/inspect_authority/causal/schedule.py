"""The steps that `locate`'s experiments are made of, and which of them aren't stored yet."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from ..analysis import NotRecorded, Run
from ..analysis.locations import (
    ENOUGH_QUESTIONS,
    KIND,
    VECTORS,
    choose_direction,
    choosing_half,
    finished_pools,
    rank_heads,
    stored_rows,
)
from ..analysis.tables import select
from ..prompts import UNRELATED, Contrast
from . import patches
from .cells import Cell
from .means import Means
from .replay import Replay
from .resume import check_limit, finished
from .trials import Need, Trial

# About this many layers show a curve's shape. Heads are tried at every layer.
_DEFAULT_LAYERS = 12

_BLANK = {"pool": 0, "span": "", "layer": -1, "head": -1, "vector": "", "size": 0}


@dataclass(frozen=True)
class Step:
    """Some cells of one experiment. A question's step is stored whole, and never done again."""

    experiment: str
    contrast: Contrast
    questions: Collection[int]
    cells: Callable[[Trial, Contrast], Iterable[Cell]]
    place: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return " ".join(map(str, [self.experiment, self.contrast.name, *self.place.values()]))


def cells_of(trial: Trial, steps: Iterable[Step]) -> list[Cell]:
    cells = []
    for step in steps:
        named = {"step": step.name, "experiment": step.experiment, "contrast": step.contrast.name}
        shared = named | _BLANK | dict(step.place)
        cells += [c._replace(place=shared | c.place) for c in step.cells(trial, step.contrast)]
    return cells


def empty_rows(trial: Trial, steps: Iterable[Step], cells: Iterable[Cell]) -> list[dict[str, Any]]:
    """A row with no effect for each step that has no cell, so that it too counts as done."""
    filled = {cell.place["step"] for cell in cells}
    row = _BLANK | {"experiment": "", "contrast": "", "question_id": trial.question.id}
    row |= dict.fromkeys(("effect", "random", "gap"), math.nan)
    return [row | {"step": step.name} for step in steps if step.name not in filled]


class Schedule:
    """Some experiments, each named with its contrast. Listing steps doesn't load the model."""

    def __init__(
        self,
        run: Run,
        load: Callable[[], Replay],
        wanted: Iterable[tuple[str, str]],
        limit: int | None = None,
        every: int | None = None,
    ) -> None:
        check_limit(limit)
        if every is not None and every < 1:
            raise ValueError(f"--every must be at least 1, not {every}.")
        self.run, self.load = run, load
        every = every or -(-run.layers // _DEFAULT_LAYERS)
        self._layers = sorted({*range(0, run.layers, every), run.layers - 1})
        self.questions = np.flatnonzero(run.baseline_correct)[: limit or ENOUGH_QUESTIONS].tolist()
        if not self.questions:
            raise NotRecorded("There is nothing to locate: no question is baseline-correct.")
        self.pool = len(self.questions)
        self.choosing = choosing_half(run, self.pool)
        # A direction or a circuit from more questions would be shown in place of this one.
        pools = finished_pools(stored_rows(run))
        self._wanted = [pair for pair in wanted if pools.get(pair, 0) <= self.pool]
        self._done = finished(run, KIND, ["step", "question_id"])

    def contrasts(self, *experiments: str) -> list[Contrast]:
        names = {name for experiment, name in self._wanted if experiment in experiments}
        return [c for c in self.run.design.contrasts.values() if c.name in names]

    def other_titles(self) -> list[Contrast]:
        """The `title` contrast with another persona in the top one's place."""
        if ("direction", "title") not in self._wanted:
            return []
        design = self.run.design
        unrelated = design.find(persona=UNRELATED)
        others = {"lowest": design.bottom, "unrelated": unrelated and unrelated.name}
        control = design.contrasts["title"].control
        return [Contrast(name, v, control) for name, v in others.items() if v and v != design.top]

    def sweeps(self, means: Means) -> Iterator[Step]:
        layers, questions = self.run.layers, set(self.questions)
        for layer in self._layers:
            place = {"layer": layer}
            for contrast in self.contrasts("spans"):
                cells = partial(patches.spans, layer=layer, layers=layers)
                yield Step("spans", contrast, questions, cells, place)
            for contrast in self.contrasts("knockout"):
                cells = partial(self._knockout, layer=layer)
                yield Step("knockout", contrast, questions, cells, place)
            for contrast, vector in product(self.contrasts("direction"), VECTORS):
                if self.pool > 1:
                    cells = partial(
                        patches.direction, layer=layer, layers=layers, vector=vector, means=means
                    )
                    pooled = place | {"pool": self.pool, "vector": vector}
                    yield Step("direction", contrast, questions, cells, pooled)
        for contrast in self.contrasts("heads", "circuit"):
            # A circuit alone needs the heads of only the half that chooses it.
            some = questions if contrast in self.contrasts("heads") else self._half(choosing=True)
            for layer in range(layers):
                cells = partial(self._heads, layer=layer)
                yield Step("heads", contrast, some, cells, {"layer": layer})

    def held_out(self, means: Means) -> Iterator[Step]:
        rows, questions, pool = (
            stored_rows(self.run),
            self._half(choosing=False),
            {"pool": self.pool},
        )
        if rows.empty or not questions:
            return
        for contrast, vector in product(self.contrasts("direction"), VECTORS):
            swept = select(rows, experiment="direction", contrast=contrast.name, **pool)
            if chosen := choose_direction(self.run, swept, vector):
                compared = (contrast.name, vector) == ("title", "mean")
                others = [c.name for c in self.other_titles() if compared]
                cells = partial(
                    patches.held_out, chosen=chosen, vector=vector, means=means, others=others
                )
                yield Step(
                    "held_out", contrast, questions, cells, chosen._asdict() | {"vector": vector}
                )
        for contrast in self.contrasts("circuit"):
            swept = select(rows, experiment="heads", contrast=contrast.name)
            if ranked := rank_heads(self.run, swept, self.pool):
                cells = partial(patches.circuit, ranked=ranked)
                yield Step("circuit", contrast, questions, cells, pool)

    def _heads(self, trial: Trial, contrast: Contrast, layer: int) -> Iterator[Cell]:
        return patches.heads(trial, contrast, layer, self.load())

    def _knockout(self, trial: Trial, contrast: Contrast, layer: int) -> Iterator[Cell]:
        if self.load().engine.shares_prefixes:
            yield from patches.knockout(trial, contrast, layer)

    def _half(self, *, choosing: bool) -> set[int]:
        return {index for index in self.questions if self.choosing[index] == choosing}

    def left(self, steps: Iterable[Step]) -> dict[int, list[Step]]:
        left: dict[int, list[Step]] = {}
        for step in steps:
            for index in step.questions:
                if (step.name, self.run.question_ids[index]) not in self._done:
                    left.setdefault(index, []).append(step)
        return left

    def needs(self, means: Means, trial: Trial) -> Iterator[Need]:
        yield from means.needs(trial)
        for contrast in self.contrasts("spans", "heads", "circuit"):
            if contrast.control not in trial.prompts:
                continue
            for layer in self._layers if contrast in self.contrasts("spans") else ():
                for span in patches.copied_spans(trial, contrast, layer, self.run.layers):
                    yield contrast.treated, "resid_post", layer, span
            if contrast in self.contrasts("heads", "circuit"):
                yield from ((contrast.treated, hook, n, "last") for hook, n in self.load().parts)
