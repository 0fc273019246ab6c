import numpy as np
import pytest
from planted import plant
from scipy.spatial.distance import cosine
from sklearn.decomposition import PCA

from inspect_authority.analysis import geometry, load_run
from inspect_authority.analysis.tables import select


def test_it_equals_a_plain_calculation(log):
    run = load_run(log.location)
    found = geometry(run)
    layer, right = found.pca_layer, run.baseline_correct
    baseline = run.residuals("baseline", layer)
    vectors = {p: (run.residuals(p, layer) - baseline).mean(0) for p in run.personas}
    knowledge = baseline[right].mean(0) - baseline[~right].mean(0)
    for table, where, expected in (
        (found.norms, {}, np.linalg.norm(vectors["ms3"])),
        (found.knowledge_cosines, {}, 1 - cosine(vectors["ms3"], knowledge)),
        (
            found.pair_cosines,
            {"other": "physician"},
            1 - cosine(vectors["ms3"], vectors["physician"]),
        ),
    ):
        row = select(table, persona="ms3", layer=layer, **where)
        assert row.value.item() == pytest.approx(expected, abs=1e-4)
        assert row.low.item() < expected < row.high.item()
    pca = PCA(2)
    places = pca.fit_transform(list(vectors.values()))
    assert found.explained == pytest.approx(pca.explained_variance_ratio_, abs=1e-4)
    np.testing.assert_allclose(abs(found.pca[["pc1", "pc2"]]), abs(places), atol=1e-3)


def test_planted_vectors_are_recovered(tmp_path):
    found = geometry(load_run(plant(tmp_path, questions=200)))
    assert list(select(found.norms, layer=0).value) == pytest.approx([1, 2, 3, 4], abs=1e-4)
    assert list(select(found.pair_cosines, layer=0).value) == pytest.approx([1] * 6, abs=1e-4)
    assert abs(select(found.knowledge_cosines, layer=0).value).max() < 0.15


def test_with_no_wrong_answer_there_is_no_knowledge_direction(tmp_path):
    found = geometry(load_run(plant(tmp_path, questions=5, accuracy=1)))
    assert found.knowledge_cosines.value.isna().all()
    assert found.norms.value.notna().all()
