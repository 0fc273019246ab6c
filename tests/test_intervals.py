import math

import numpy as np
import pytest
from scipy import stats

from inspect_authority.intervals import mean, paired_difference, proportion


@pytest.mark.parametrize(("ones", "n"), [(0, 1), (0, 9), (3, 10), (50, 50), (291, 1273)])
def test_a_proportion_has_wilsons_interval(ones, n):
    found = proportion([1] * ones + [0] * (n - ones))
    expected = stats.binomtest(ones, n).proportion_ci(method="wilson")
    assert (found.value, found.low, found.high) == pytest.approx((ones / n, *expected))
    assert (found.count, found.n) == (ones, n)


@pytest.mark.parametrize(("up", "down", "n"), [(0.02, 0.0, 30), (0.2, 0.05, 60), (0.3, 0.3, 200)])
def test_a_paired_interval_covers_the_truth(up, down, n):
    draws = np.random.default_rng(0).choice([1, -1, 0], (1500, n), p=[up, down, 1 - up - down])
    covered = np.mean(
        [e.low <= up - down <= e.high for e in map(paired_difference, draws.tolist())]
    )
    assert covered > 0.935


def test_a_mean_has_students_interval():
    values = [0.1, 0.5, 0.4, 0.9]
    found = mean(values)
    assert (found.low, found.high) == pytest.approx(
        tuple(stats.ttest_1samp(values, 0).confidence_interval())
    )


@pytest.mark.parametrize("estimate", [mean, paired_difference, proportion])
def test_nothing_gives_nan(estimate):
    found = estimate([])
    assert all(map(math.isnan, (found.value, found.low, found.high)))
