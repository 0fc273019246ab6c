"""Tidy tables of estimates: some columns that name a row, then the fields of an `Estimate`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, fields
from typing import Any

import pandas as pd

from ..intervals import UNDEFINED, Estimate

FIELDS = [field.name for field in fields(Estimate)]


def select(table: pd.DataFrame, **where: object) -> pd.DataFrame:
    for column, value in where.items():
        table = table[table[column] == value]
    return table


def estimate_in(table: pd.DataFrame, **where: object) -> Estimate:
    """The one row that matches, or an undefined estimate if none does."""
    rows = select(table, **where)
    if rows.empty:
        return UNDEFINED
    [(value, low, high, n, count)] = rows[FIELDS].itertuples(index=False)
    return Estimate(value, low, high, int(n), count)


def estimates(
    rows: pd.DataFrame, by: Sequence[str], estimator: Callable[[Iterable[float]], Estimate]
) -> pd.DataFrame:
    """An estimate from the `value` column of each group. Missing values are left out."""
    groups: Any = rows.groupby(list(by), sort=False)["value"] if len(rows) else []
    found = [
        dict(zip(by, key, strict=True)) | asdict(estimator(values.dropna().tolist()))
        for key, values in groups
    ]
    return pd.DataFrame(found, columns=[*by, *FIELDS])
