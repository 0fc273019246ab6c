"""Time the analyses at the paper's scale, and the probes against plain scikit-learn.

    python benchmarks/analysis.py [--questions 5000 --layers 42 --d-model 3584] [--report]

The run is synthetic, and takes 7.5 GB of disk. `--report` also times a whole first report.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import command, print_machine, print_table, test_module

from inspect_authority.analysis import load_run
from inspect_authority.analysis.classifiers import CLASSIFIERS, Folded, assign_folds

ALL_BUT_PROBES = """
import sys
from inspect_authority import analysis
from inspect_authority.report import write_report

def skipped(*_, **__):
    raise analysis.NotRecorded("Skipped.")

analysis.probes = skipped
write_report(sys.argv[1])
"""

ONE_LAYER = """
import sys
from inspect_authority import analysis

run = analysis.load_run(sys.argv[1])
run.derived.write = lambda *_, **__: sys.exit()
analysis.probes(run)
"""

PEERS = {"logistic": LogisticRegression, "mlp": partial(MLPClassifier, 256, random_state=0)}


def compare_probes(run, layer):
    """The paper's probes at one layer: five folds on the baseline residuals."""
    known = run.baseline_correct
    features, labels = run.residuals("baseline", layer)[known], run.correct[known]
    folds = assign_folds(torch.from_numpy(labels), 0)
    for name, fit in CLASSIFIERS.items():
        started = time.perf_counter()
        tensor = torch.from_numpy(features)
        [predict] = fit(Folded(tensor, folds), [torch.from_numpy(labels)], 4, 0)
        ours = predict(tensor).argmax(1).numpy()
        middle = time.perf_counter()
        pipeline = make_pipeline(StandardScaler(), PEERS[name]())
        theirs = cross_val_predict(pipeline, features, labels, cv=PredefinedSplit(folds.numpy()))
        seconds = middle - started, time.perf_counter() - middle
        accuracies = [f"{(found == labels).mean():.3f}" for found in (ours, theirs)]
        yield [name, *(f"{s:.2f}" for s in seconds), f"{seconds[1] / seconds[0]:.1f}", *accuracies]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=5000)
    parser.add_argument("--layers", type=int, default=42)
    parser.add_argument("--d-model", type=int, default=3584)
    parser.add_argument("--report", action="store_true")
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        log = test_module("planted").plant(
            Path(folder),
            questions=args.questions,
            layers=args.layers,
            d_model=args.d_model,
            accuracy=0.6,
            flip_rates=(0.05, 0.1, 0.2, 0.5),
            crossing=range(args.layers * 2 // 3, args.layers),
            signal=3.0,
            dtype="bfloat16",
        )
        torch.optim.Adam([torch.zeros(1)])  # Its first use imports much of torch.
        header = ["Probe", "Ours, s a layer", "scikit-learn", "×", "Our accuracy", "Its accuracy"]
        print_table(header, list(compare_probes(load_run(log), args.layers - 1)))
        jobs = {"Report without probes": ["python", "-c", ALL_BUT_PROBES, log]}
        jobs["Loading, and one layer's probes with all controls"] = ["python", "-c", ONE_LAYER, log]
        if args.report:
            jobs |= {
                name: ["inspect-authority", "report", log]
                for name in ("First report", "Second report")
            }
        timings = ((name, command(*job)[0]) for name, job in jobs.items())
        print_table(
            ["Job", "Seconds", "GB"],
            ([name, f"{t.work:.0f}", f"{t.memory:.2f}"] for name, t in timings),
        )


if __name__ == "__main__":
    main()
