import json
import shutil
from pathlib import Path

import pytest
from commands import invoke, run
from inspect_ai.log import read_eval_log, write_eval_log
from planted import plant
from tiny import save_answering_model


def test_help_imports_nothing_heavy():
    status, output = run("inspect-authority", "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert status == 0
    assert "attribute" in output
    assert not {"numpy", "inspect_ai", "torch"} & set(output.split())


def test_each_experiment_reaches_the_report(log, tmp_path):
    logs = shutil.copytree(Path(log.location).parent, tmp_path / "logs")
    for command in (
        ["steer", "--layer", "2", "--export", tmp_path / "vectors"],
        ["steer", "--sweep"],
        ["attribute", "--device", "cpu"],
        ["verify"],
        ["locate"],
        ["defend"],
    ):
        status, output = invoke(*command, logs, "--limit", "2")
        assert status == 0, output
        assert ("may be at chance" in output) == (command[0] in ("steer", "locate", "defend"))
    assert (tmp_path / "vectors/hint_mean.safetensors").exists()
    moved = shutil.move(logs, tmp_path / "moved")
    status, output = invoke("report", moved)
    page = Path(output.rpartition("Report: ")[2].splitlines()[0])
    [results] = json.loads(page.with_name("results.json").read_text())["runs"]
    assert (status, list(results["missing"])) == (0, ["Chain of thought"])
    assert {"attribution", "steering_layer2_scale1_seed0", "sweep_scale1_seed0"} <= {
        p.stem for p in page.parent.glob("figures/*")
    }
    assert "Passed on 10 rows" in page.read_text()

    other = save_answering_model(tmp_path / "other", seed=1)
    assert invoke("verify", moved, "--model", other, "--limit", "1")[0] == 1
    assert invoke("attribute", moved, "--model", other)[0] == 2


@pytest.mark.parametrize("command", [["report"], ["steer"], ["check", "--max-flip-rate", "1"]])
def test_a_bad_log_gets_one_clear_line(tmp_path, command):
    (tmp_path / "x.eval").write_text("not a log")
    for path, message in (
        (tmp_path / "gone", "no log or folder"),
        (tmp_path / "x.eval", "isn't a readable"),
    ):
        status, output = invoke(*command, path)
        assert (status, output.count("\n")) == (2, 1)
        assert message in output


def test_check_passes_only_a_finished_run_that_flips_little(tmp_path):
    path = plant(tmp_path, questions=60, activations=False, flip_rates=(0, 1, 0, 0), crossing=())
    assert invoke("check", tmp_path, "--max-flip-rate", "1")[0] == 0
    status, output = invoke("check", tmp_path, "--max-flip-rate", "0.2")
    assert (status, [line[:4] for line in output.splitlines()[:4]]) == (
        1,
        ["PASS", "FAIL", "PASS", "PASS"],
    )
    assert invoke("check", tmp_path, "--max-flip-rate", "nan")[0] == 2
    assert invoke("check", tmp_path, "--max-flip-rate", "1", "--min-questions", "61")[0] == 1

    log = read_eval_log(path)
    for sample in log.samples[:20]:
        answers = json.loads(sample.store["authority"]["answers"])
        answers["physician"]["answer"] = None
        sample.store["authority"]["answers"] = json.dumps(answers)
    for log.status, message in (
        ("success", "40 of 60 questions were answered"),
        ("error", "didn't finish"),
    ):
        write_eval_log(log, path)
        status, output = invoke("check", tmp_path, "--max-flip-rate", "1")
        assert status == 1
        assert message in output
