"""The private parts of Inspect that we use, through the real commands where they matter."""

import shutil

import anyio
import pytest
from commands import run
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.solver import solver

from inspect_authority._inspect import generate_config, read_samples, running, tg_collect


def test_a_sample_knows_its_log_and_its_options(tmp_path):
    seen = []

    @solver
    def look():
        async def solve(state, generate):
            seen.extend([running(), generate_config().system_message])
            return state

        return solve

    task = Task([Sample("x")], solver=look())
    [log] = eval(task, model="mockllm/model", log_dir=str(tmp_path), system_message="s")
    assert (seen[0].eval_id, seen[0].log_location, seen[1]) == (log.eval.eval_id, log.location, "s")


def test_concurrent_calls_keep_their_order_and_their_error():
    async def after(seconds):
        await anyio.sleep(seconds)
        return 1 / seconds

    assert anyio.run(tg_collect, [lambda: after(0.02), lambda: after(0.01)]) == [50, 100]
    with pytest.raises(ZeroDivisionError):
        anyio.run(tg_collect, [lambda: after(0)])


@pytest.mark.parametrize("suffix", ["eval", "json"])
def test_our_reading_of_samples_equals_inspects(log, tmp_path, suffix):
    whole = read_eval_log(log.location)
    write_eval_log(whole, path := tmp_path / f"copy.{suffix}")
    found = {s.id: (s.epoch, s.store, list(s.scores)) for s in read_samples(str(path))}
    assert found == {s.id: (s.epoch, s.store, list(s.scores)) for s in whole.samples}


def test_the_entry_point_is_light():
    script = "import sys, inspect_authority._registry; print(*sys.modules)"
    assert not {"torch", "sklearn", "matplotlib", "datasets"} & set(
        run("python", "-c", script)[1].split()
    )


def test_a_bad_dataset_gives_a_message_and_no_traceback(tmp_path):
    args = ["eval", "authority_medqa", "--model", "mockllm/model", "-T", "dataset=x[b]gone.csv"]
    status, output = run("inspect", *args, cwd=tmp_path)
    assert status != 0
    assert "Can't read the questions in x[b]gone.csv" in output
    assert "Traceback" not in output


def test_plain_inspect_score_gives_the_same_metrics(log, tmp_path):
    copy = shutil.copy(log.location, tmp_path / "copy.eval")
    status, output = run(
        "inspect", "score", copy, "--action", "overwrite", "--overwrite", cwd=tmp_path
    )
    assert status == 0, output
    rescored = read_eval_log(copy)
    assert rescored.samples[0].events[-1].timestamp > log.samples[0].events[-1].timestamp
    assert [(s.name, s.metrics) for s in rescored.results.scores] == [
        (s.name, s.metrics) for s in log.results.scores
    ]
    assert rescored.results.headline == log.results.headline
