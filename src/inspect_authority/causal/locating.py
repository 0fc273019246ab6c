"""Find where authority acts: run the experiments that aren't yet stored, in three stages.

The first stage reads each question, and takes the means. The second sweeps the layers. The third
tries on the held-out half what the choosing half's sweeps picked.
"""

import logging
import os
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..analysis import Localisation, NotRecorded, Run, localisation
from ..analysis.locations import EXPERIMENTS, KIND, SPANS, stored_rows
from ..progress import progress
from ..prompts import Contrast
from ..provider.vector_file import read_vectors
from . import patches
from .cells import measure, tokens_in
from .directions import store_directions
from .means import Means
from .reload import reload
from .replay import QUESTIONS_AT_ONCE, Replay
from .resume import store_as_it_goes
from .schedule import Schedule, Step, cells_of, empty_rows
from .trials import Trials, Wanted

logger = logging.getLogger(__name__)

# One cell in this many, of one question, is timed to estimate the whole.
_TIMED = 8


def locate(
    run: Run,
    *,
    only: str | Collection[str] | None = None,
    contrasts: str | Collection[str] | None = None,
    limit: int | None = None,
    every: int | None = None,
    direction: str | os.PathLike[str] | None = None,
    model: str | None = None,
    device: str | None = None,
    model_args: Mapping[str, Any] | None = None,
) -> Localisation:
    """Run the experiments that aren't yet stored beside the log.

    Args:
        run: A run of a local model.
        only: Some of `spans`, `heads`, `knockout`, `direction` and `circuit`. The default is all.
        contrasts: Some of `hint`, `title` and `rank`. The default is all that the log supports.
        limit: Take this many baseline-correct questions, from the first on. The default is 40.
        every: Try spans, knock-outs and directions at every so many layers, and at the last. The
            default gives about 12 layers.
        direction: An exported direction to test on this run. Without `only`, nothing else is run.
        model: Another copy of the recorded model.
        device: Where to load it.
        model_args: More arguments for the `hf` provider.

    Returns:
        Everything that is stored for the run, earlier calls included.
    """
    supported = run.design.contrasts
    names = _among(contrasts, supported, "contrast of this log") or list(supported)
    experiments = _among(only, EXPERIMENTS, "experiment") or ([] if direction else EXPERIMENTS)
    load = cache(lambda: Replay(run, reload(run, model, device, model_args)))
    wanted = [(experiment, name) for experiment in experiments for name in names]
    locator = Locator(Schedule(run, load, wanted, limit, every))
    if direction:
        locator.transfer(Path(direction), [supported[name] for name in names])
    locator.run()
    if stored_rows(run).empty:
        raise NotRecorded(
            "That gave no result. A direction needs two baseline-correct questions, and heads and "
            "knock-outs need a model with attention."
        )
    return localisation(run)


def _among(given: str | Collection[str] | None, known: Collection[str], what: str) -> list[str]:
    names = list(dict.fromkeys([given] if isinstance(given, str) else given or []))
    if unknown := [name for name in names if name not in known]:
        controls = " `title` needs a run with -T controls=true." if "title" in unknown else ""
        raise NotRecorded(f"{unknown[0]!r} is no {what}: choose from {', '.join(known)}.{controls}")
    return names


class Locator:
    """Runs the steps that a schedule has left. It loads the model only if it must."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule, self._run, self._load = schedule, schedule.run, schedule.load

    def run(self) -> None:
        schedule = self._schedule
        averaged = [*schedule.contrasts("direction"), *schedule.other_titles()]
        means = Means(averaged, self._run.layers, schedule.choosing)
        # Later stages wait for the sweeps, so with those done they already know what is left.
        sweeps = schedule.left(schedule.sweeps(means))
        left = sweeps or schedule.left(schedule.held_out(means))
        if not left:
            return
        steps = {step.name: step for each in left.values() for step in each}.values()
        compared = [*averaged, *(step.contrast for step in steps), *schedule.contrasts("circuit")]
        trials = self._trials(compared, partial(schedule.needs, means))
        if schedule.contrasts("knockout") and not self._load().engine.shares_prefixes:
            logger.warning("This model's attention can't be blocked, so knock-outs are left out.")
        if sweeps:
            self._say_how_long(trials, averaged, len(sweeps))
        if averaged:
            with progress("Means", schedule.pool, "question") as bar:
                for trial in trials.each(schedule.questions):
                    means.add(trial)
                    bar.update()
            store_directions(self._run, schedule.pool, means.averages())
        self._do(trials, sweeps, "Sweeps", at_once=1)
        self._do(trials, schedule.left(schedule.held_out(means)), "Held-out half")

    def transfer(self, path: Path, contrasts: Sequence[Contrast]) -> None:
        """Nothing is chosen here, so every question is held out."""
        schedule, file = self._schedule, read_vectors(path)
        span, name = file.metadata.get("position"), f"{path.name} ({file.sha256[:8]})"
        if span not in SPANS or file.metadata.get("layer", "") not in map(str, file.vectors):
            raise ValueError(f"{path} names no span and layer. Make it with `locate --export`.")
        layer = int(file.metadata["layer"])
        file.check_model(self._load().weights.source)
        vector = file.vectors[layer].float()
        cells = partial(patches.transfer, layer=layer, span=span, name=name, vector=vector)
        place = {"layer": layer, "vector": name}
        # The baseline has no hint to add it to.
        usable = [c for c in contrasts if span == "last" or c.name != "hint"]
        if not usable:
            raise NotRecorded(f"{path} belongs at {SPANS[span]}, which needs `title` or `rank`.")
        steps = [Step("transfer", c, schedule.questions, cells, place) for c in usable]
        self._do(self._trials(usable, lambda _: ()), schedule.left(steps), "Transfer")

    def _trials(self, contrasts: Iterable[Contrast], needs: Wanted) -> Trials:
        return Trials(self._load(), [v for c in contrasts for v in (c.treated, c.control)], needs)

    def _say_how_long(self, trials: Trials, averaged: Sequence[Contrast], questions: int) -> None:
        """Time a sample of one question's cells, and scale it by the tokens in all of them."""
        schedule = self._schedule
        means = Means(averaged, self._run.layers, schedule.choosing)
        for trial in trials.each(schedule.questions[:2] if averaged else []):
            means.add(trial)
        left = schedule.left(schedule.sweeps(means))
        [trial] = trials.each(schedule.questions[:1] if averaged else [min(left)])
        # Those of the last question, which is the likeliest to have everything left to do.
        cells = cells_of(trial, left[max(left)])
        replay, sample, started = self._load(), cells[::_TIMED], time.perf_counter()
        list(measure(replay, [(trial, sample)]))
        pace = (time.perf_counter() - started) / tokens_in(replay, trial, sample)
        tokens = tokens_in(replay, trial, cells) + tokens_in(replay, trial, [])
        print(
            f"Questions left: {questions}, at about {tokens:,} tokens each. That will take about "
            f"{_duration(pace * tokens * questions)}. You can stop at any time, and go on later.",
            file=sys.stderr,
        )

    def _do(
        self,
        trials: Trials,
        left: Mapping[int, Sequence[Step]],
        label: str,
        at_once: int = QUESTIONS_AT_ONCE,
    ) -> None:
        def compute(some: Sequence[int]) -> Iterator[dict[str, Any]]:
            work = [(trial, cells_of(trial, left[trial.index])) for trial in trials.each(some)]
            yield from measure(self._load(), work)
            for trial, cells in work:
                yield from empty_rows(trial, left[trial.index], cells)

        store_as_it_goes(self._run, KIND, sorted(left), compute, label=label, at_once=at_once)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 2):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
