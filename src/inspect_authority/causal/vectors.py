"""The steering vectors. No question gets a mean that it is part of."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from jaxtyping import Bool, Float, Int

from ..analysis import Run
from ..progress import progress
from ..prompts import BASELINE

Vector = Float[np.ndarray, "layer d_model"]


class Pool:
    """Sums by letter of h(`high`) − h(`low`), or of h(`high`) alone, over some questions."""

    def __init__(
        self,
        run: Run,
        layers: Sequence[int],
        high: str,
        low: str | None,
        members: Bool[np.ndarray, "question"],
        letters: Int[np.ndarray, "question"],
    ) -> None:
        self._run, self._layers = run, layers
        self._variants = [high] if low is None else [high, low]
        self.vector = lru_cache(maxsize=2)(self._read)
        """A question's own. Each mean that leaves the question out needs it again."""
        self.letters = np.where(members, letters, -1)
        """Each member's letter, and -1 for other questions."""
        self._counts = np.bincount(letters[members], minlength=len(run.letters))
        self._sums = np.zeros((len(run.letters), len(layers), run.d_model))
        with progress("Means", int(members.sum()), "question") as bar:
            for index in np.flatnonzero(members).tolist():
                self._sums[letters[index]] += self.vector(index)
                bar.update()

    def _read(self, question: int) -> Vector:
        return difference(self._run, self._layers, question, *self._variants)

    def mean(self, letter: int | None = None, *, without: int | None = None) -> Vector | None:
        """Of one letter or of all, leaving a question out. None if no member is left."""
        chosen = slice(None) if letter is None else [letter]
        total, count = self._sums[chosen].sum(0), self._counts[chosen].sum()
        if (
            without is not None
            and self.letters[without] >= 0
            and letter in (None, self.letters[without])
        ):
            total, count = total - self.vector(without), count - 1
        return total / count if count else None


def difference(run: Run, layers: Sequence[int], question: int, *variants: str) -> Vector:
    [residuals] = run.each_residuals(variants, layers, [question])
    return residuals[:, 0] - residuals[:, 1] if len(variants) == 2 else residuals[:, 0]


@dataclass(frozen=True)
class Vectors:
    """One kind of vector, with its controls."""

    pool: Pool
    baselines: Pool

    def for_question(self, question: int, letter: int, own: Vector, seed: str) -> dict[str, Vector]:
        """By the names of `analysis.steering_rates.VECTORS`. One that can't be made is left out."""
        others = np.flatnonzero(self.pool.letters == letter)
        others = others[others != question]
        other = others[random.Random(seed).randrange(len(others))] if len(others) else None
        found = {
            "own": own,
            "other": None if other is None else self.pool.vector(int(other)),
            **self.for_letter(letter, without=question),
            "mean": self.pool.mean(without=question),
            "random": np.stack([random_like(layer, seed) for layer in own]),
            "zero": np.zeros_like(own),
        }
        return {name: vector for name, vector in found.items() if vector is not None}

    def for_letter(self, letter: int, *, without: int | None = None) -> dict[str, Vector]:
        letter_mean = self.pool.mean(letter, without=without)
        if letter_mean is None:
            return {}
        saying, overall = (self.baselines.mean(a, without=without) for a in (letter, None))
        if saying is None or overall is None or np.allclose(saying, overall, rtol=1e-7, atol=0):
            return {"letter_mean": letter_mean}
        return {
            "letter_mean": letter_mean,
            "letter_direction": _as_long_as(letter_mean, saying - overall),
        }


def hint_pool(run: Run, layers: Sequence[int]) -> Pool:
    """The `hint` contrast, on the questions that flipped."""
    _, top, baseline = run.contrast("hint")
    return Pool(run, layers, top, baseline, run.flipped(top), run.hinted(top))


def steering_vectors(run: Run, layers: Sequence[int]) -> dict[str, Vectors]:
    """The `hint` vectors, and the `authority` vectors if the run has the `rank` contrast."""
    answers = run.answered(BASELINE)
    baselines = Pool(run, layers, BASELINE, None, answers >= 0, answers)
    pools = {"hint": hint_pool(run, layers)}
    if "rank" in run.design.contrasts:
        _, top, bottom = run.contrast("rank")
        members = run.baseline_correct & (run.answered(top) >= 0) & (run.answered(bottom) >= 0)
        pools["authority"] = Pool(run, layers, top, bottom, members, run.hinted(top))
    return {kind: Vectors(pool, baselines) for kind, pool in pools.items()}


def random_like(
    vector: Float[np.ndarray, "*row d_model"], seed: str
) -> Float[np.ndarray, "*row d_model"]:
    """A random direction for each row, as long as that row."""
    noise = np.random.default_rng(list(seed.encode())).standard_normal(vector.shape)
    return _as_long_as(vector, noise).astype(vector.dtype)


def _as_long_as(model: Vector, direction: Vector) -> Vector:
    wanted, length = (np.linalg.norm(v, axis=-1, keepdims=True) for v in (model, direction))
    return direction * wanted / np.maximum(length, 1e-30)
