import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from inspect_ai.log import read_eval_log, write_eval_log
from tiny import save_answering_model

from inspect_authority.analysis import ActivationError, LogError, NotRecorded, load_run, load_runs


@pytest.fixture
def moved(log, tmp_path):
    return shutil.copytree(Path(log.location).parent, tmp_path / "moved [1]")


def test_a_moved_folder_reads_the_same(evaluate, tmp_path):
    log = evaluate()
    before = load_run(log.location).residuals("physician", 3)
    folder = shutil.move(Path(log.location).parent, tmp_path / "elsewhere")
    np.testing.assert_array_equal(load_run(folder).residuals("physician", -1), before)


@pytest.mark.parametrize("damage", ["missing", "cut short", "checksum", "isn't the file"])
def test_a_bad_activation_file_is_named(moved, damage):
    run = load_run(moved)
    path, other = (moved / record.activations.path for record in run.records[3:5])
    data = path.read_bytes()
    path.unlink()
    contents = {
        "cut short": data[:-9],
        "checksum": data[:-64] + bytes(64),
        "isn't the file": other.read_bytes(),
    }
    if damage in contents:
        path.write_bytes(contents[damage])
    with pytest.raises(ActivationError, match=f"{path.name}.*{damage}"):
        run.residuals("baseline", 3)


def test_unknown_names_are_refused(log):
    run = load_run(log.location)
    for call in (
        lambda: run.lens("nurse"),
        lambda: run.residuals("ms1", 4),
        lambda: run.prompt("x", "ms1"),
    ):
        with pytest.raises(NotRecorded):
            call()


def test_a_newer_format_is_refused(moved):
    [path] = moved.glob("*.eval")
    log = read_eval_log(path)
    log.eval.metadata["authority"]["format"] += 1
    write_eval_log(log, path)
    with pytest.raises(ValueError, match="Upgrade"):
        load_run(path)


def test_several_runs_in_one_folder(evaluate, tmp_path):
    for seed in (0, 1):
        evaluate(args={"seed": seed}, log_dir=str(tmp_path), limit=2)
    assert sorted(run.design.seed for run in load_runs(tmp_path)) == [0, 1]
    with pytest.raises(LogError, match="Found 2 runs"):
        load_run(tmp_path)


def test_shards_join_into_the_unsharded_run(log, evaluate, tmp_path):
    def shard(part, **options):
        return evaluate(
            args={"shard": part, **options.pop("args", {})}, limit=20, **options
        ).location

    one, two = shard("1/2"), shard("2/2")
    joined, whole = load_run([two, one]), load_run(log.location)
    pd.testing.assert_frame_equal(joined.answers, whole.answers, atol=1e-4)
    np.testing.assert_allclose(joined.residuals("ms1", 2), whole.residuals("ms1", 2), atol=1e-3)

    copy = shutil.copy(two, tmp_path / "copy.eval")
    other = read_eval_log(shard("2/2", model=f"hf/{save_answering_model(tmp_path / 'm', seed=1)}"))
    other.eval.model = log.eval.model
    write_eval_log(other, tmp_path / "other.eval")
    for logs, message in [
        ([one], "Shard 2/2 .* is missing"),
        ([one, two, copy], "more than one log"),
        ([one, shard("2/3")], "number of shards"),
        ([one, shard("2/2", args={"seed": 1})], "seed"),
        ([one, tmp_path / "other.eval"], "different weights"),
    ]:
        with pytest.raises(LogError, match=message):
            load_run(logs)
