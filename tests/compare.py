"""Read and compare logs."""

import pandas as pd
from tiny import relative_error


def figures(log):
    return {s.name: {key: m.value for key, m in s.metrics.items()} for s in log.results.scores}


def assert_same_records(run, whole):
    rows = [whole.question_ids.index(id) for id in run.question_ids]
    expected = whole.answers[whole.answers.question_id.isin(run.question_ids)]
    pd.testing.assert_frame_equal(run.answers, expected.reset_index(drop=True), atol=1e-4)
    assert relative_error(run.residuals("ms3", 2), whole.residuals("ms3", 2)[rows]) < 1e-4
