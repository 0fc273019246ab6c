"""Steering vectors as files, for use with TransformerLens."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy

from ..analysis import Run
from ..records.activations import hook_name
from .vectors import steering_vectors


def export_vectors(
    run: Run, folder: str | os.PathLike[str], layers: Sequence[int] | None = None
) -> list[Path]:
    """Write a safetensors file for each mean vector, keyed by hook name. The default is every layer.

    The files are `hint_mean`, `hint_letter_mean_A` and `hint_letter_direction_A` for each letter,
    and the same for `authority`. These means include every question, so test them on others.
    """
    layers = [run.layer(layer) for layer in layers or range(run.layers)]
    found = {}
    for kind, vectors in steering_vectors(run, layers).items():
        found[f"{kind}_mean"] = vectors.pool.mean()
        for index, letter in enumerate(run.letters):
            found |= {f"{kind}_{name}_{letter}": v for name, v in vectors.for_letter(index).items()}
    Path(folder).mkdir(parents=True, exist_ok=True)
    metadata = {"model": run.local.name, "weights": run.local.weights, "position": "last token"}
    paths = []
    for name, vector in found.items():
        if vector is not None:
            tensors = dict(zip(map(hook_name, layers), vector.astype(np.float32), strict=True))
            paths.append(Path(folder, f"{name}.safetensors"))
            paths[-1].write_bytes(safetensors.numpy.save(tensors, metadata))
    return paths
