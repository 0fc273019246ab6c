"""How far two correct computations of one prompt can differ. See docs/method.md."""

from typing import NamedTuple

import numpy as np


class Tolerance(NamedTuple):
    probability: float
    """Absolute, for a letter at the output."""

    lens: float
    """Absolute, for a letter at any layer."""

    residual: float
    """Relative to the residual's length."""


TOLERANCES = {
    "float64": Tolerance(1e-4, 1e-3, 1e-4),
    "float32": Tolerance(1e-4, 1e-3, 1e-4),
    "float16": Tolerance(0.02, 0.04, 0.02),
    "bfloat16": Tolerance(0.12, 0.25, 0.1),
}


def residual_error(found: np.ndarray, expected: np.ndarray) -> float:
    """The largest relative difference at any layer. Infinite if they can't be compared."""
    if found.shape != expected.shape:
        return np.inf
    errors = np.linalg.norm(found - expected, axis=-1) / np.linalg.norm(expected, axis=-1)
    return float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max())
