import math

import pytest
from planted import plant

from inspect_authority.analysis import lens_curves, load_run, peak_layer
from inspect_authority.analysis.tables import select


def planted(folder, **options):
    return load_run(plant(folder, questions=80, activations=False, **options))


@pytest.mark.parametrize(
    ("crossing", "expected"),
    [((3, 4, 5), 3), (range(6), 0), ((1, 2, 4, 5), 4), ((5,), 5), ((2, 3), None)],
)
def test_a_crossing_counts_only_if_it_lasts(tmp_path, crossing, expected):
    peak = peak_layer(planted(tmp_path, crossing=crossing))
    assert (peak.layer, peak.low, peak.high) == (expected,) * 3
    assert peak.no_crossing == (expected is None)


def test_the_interval_covers_a_layer_in_doubt(tmp_path):
    run = planted(tmp_path)
    flipped = [
        record for record, flip in zip(run.records, run.flipped("physician"), strict=True) if flip
    ]
    for record in flipped[::2]:
        lens = record.answers["physician"].lens
        lens[2] = lens[3]
    peak = peak_layer(run)
    assert (peak.layer, peak.low, peak.high, peak.n) == (3, 2, 3, len(flipped))
    assert peak == peak_layer(run)


def test_a_lower_persona_doesnt_cross_on_the_top_ones_flips(tmp_path):
    run = planted(tmp_path)
    assert peak_layer(run, "ms1").layer is None
    curves = select(lens_curves(run), persona="ms1", prompt="hinted", letter="hinted")
    share = run.flipped("ms1").sum() / run.flipped("physician").sum()
    assert list(select(curves, subset="own").value) == pytest.approx([0.1] * 3 + [0.7] * 3)
    assert select(curves, subset="top", layer=5).value.item() == pytest.approx(0.1 + 0.6 * share)


def test_no_flips_give_no_peak(tmp_path):
    peak = peak_layer(planted(tmp_path, flip_rates=(0, 0, 0, 0)))
    assert (peak.layer, peak.n) == (None, 0)
    assert math.isnan(peak.no_crossing)
