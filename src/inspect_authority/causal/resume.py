"""Long work that keeps its results as it goes, and goes on from them."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd

from ..analysis import Run
from ..progress import progress

# The most work that a killed process loses.
_SECONDS = 20


def check_limit(limit: int | None) -> None:
    if limit is not None and limit < 1:
        raise ValueError(f"The limit must be at least 1, not {limit}.")


def finished(run: Run, kind: str, columns: list[str]) -> set[tuple[Any, ...]]:
    rows = run.derived.read(kind)
    return (
        set()
        if rows.empty
        else set(rows[columns].drop_duplicates().itertuples(index=False, name=None))
    )


def store_as_it_goes(
    run: Run,
    kind: str,
    questions: Sequence[int],
    compute: Callable[[Sequence[int]], Iterable[dict[str, Any]]],
    *,
    label: str,
    at_once: int = 1,
) -> None:
    """A question's rows are stored together. The first are stored at once, to prove that they can be."""
    rows: list[dict[str, Any]] = []
    due = 0.0
    try:
        with progress(label, len(questions), "question") as bar:
            for start in range(0, len(questions), at_once):
                some = questions[start : start + at_once]
                rows += list(compute(some))
                if rows and time.monotonic() > due:
                    ready, rows, due = rows, [], time.monotonic() + _SECONDS
                    run.derived.write(kind, pd.DataFrame(ready))
                bar.update(len(some))
    finally:
        if rows:
            run.derived.write(kind, pd.DataFrame(rows))
