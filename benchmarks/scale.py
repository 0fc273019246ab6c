"""Time every command and public function as the run grows, on a small random model.

    python benchmarks/scale.py [--sizes 20 1000 10000] [--words 12 250] [--keep FOLDER]

Commands show seconds and peak GB, start-up included. Functions show seconds.
"""

import argparse
import json
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from timing import command, print_machine, print_table, test_module

from inspect_authority import analysis
from inspect_authority.causal import export_vectors
from inspect_authority.questions import load_questions

REASONING = ["-T", "variants=baseline,physician", "--max-tokens", 16]


def write_questions(path, count, words):
    draw = random.Random(0)
    vocabulary = " ".join(question.text for question in load_questions("sample").questions).split()
    rows = [
        {
            "question": " ".join(draw.choices(vocabulary, k=words)),
            "options": [f"{word} {n}" for n, word in enumerate(draw.choices(vocabulary, k=4))],
            "answer": draw.choice("ABCD"),
        }
        for _ in range(count)
    ]
    path.write_text(json.dumps(rows))
    return path


def commands(folder, model, dataset, reasoning):
    """Evaluations whose logs were kept aren't run again."""
    evaluations = {"logs": ["authority_mcq"]}
    if reasoning:
        evaluations["reasoning"] = ["authority_mcq_cot", *REASONING]
    for logs, (task, *options) in evaluations.items():
        if not (folder / logs).exists():
            options += ["--model", f"hf/{model}", "-T", f"dataset={dataset}", "--display", "none"]
            yield task, ["inspect", "eval", task, *options, "--log-dir", folder / logs]
    shutil.rmtree(folder / "logs/derived", ignore_errors=True)
    for name, options in {
        "steer": ["steer", "--layer", 2],
        "steer --sweep": ["steer", "--sweep", "--seed", 1],
        "attribute": ["attribute"],
        "verify": ["verify"],
        "report": ["report"],
        "report, again": ["report"],
        "check": ["check", "--max-flip-rate", 1, "--min-questions", 1],
    }.items():
        yield name, ["inspect-authority", *options, folder / "logs"]
    yield "--help", ["inspect-authority", "--help"]


def functions(folder, dataset):
    """The commands are thin shells over the other public functions."""
    yield "load_questions", lambda: load_questions(str(dataset))
    yield "load_run", lambda: analysis.load_run(folder / "logs")
    run = analysis.load_run(folder / "logs")
    yield "Run.answers", lambda: run.answers
    yield "Run.lens", lambda: run.lens("physician")
    yield "Run.residuals", lambda: run.residuals("physician", -1)
    for function in (
        analysis.behaviour,
        analysis.lens_curves,
        analysis.peak_layer,
        analysis.geometry,
        analysis.probes,
        analysis.steering,
        analysis.attribution,
        analysis.verification,
    ):
        yield function.__name__, lambda function=function: function(run)
    if (folder / "reasoning").exists():
        reasoned = analysis.load_run(folder / "reasoning")
        yield "reasoning", lambda: analysis.reasoning(reasoned)
    yield "export_vectors", lambda: export_vectors(run, folder / "vectors")


def measure(folder, model, count, words, reasoning):
    folder.mkdir(exist_ok=True)
    dataset = write_questions(folder / "questions.json", count, words)
    for name, job in commands(folder, model, dataset, count <= reasoning):
        timing, _ = command(*job)
        yield name, f"{timing.work:.2f} ({timing.memory:.1f})"
    for name, call in functions(folder, dataset):
        started = time.perf_counter()
        try:
            call()
        except analysis.NotRecorded:
            continue
        yield name, f"{time.perf_counter() - started:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 1000, 10000])
    parser.add_argument("--words", type=int, nargs="+", default=[12, 250])
    parser.add_argument(
        "--reasoning", type=int, default=10000, help="the largest size to reason at"
    )
    parser.add_argument("--keep", type=Path, help="keep the logs here, and reuse any that are")
    args = parser.parse_args()
    print_machine()
    rows = {}
    columns = {f"{n} of {words} words": (n, words) for words in args.words for n in args.sizes}
    with tempfile.TemporaryDirectory() as temporary:
        root = (args.keep or Path(temporary)).absolute()
        if not (model := root / "model").exists():
            test_module("tiny").save_answering_model(model)
        for column, size in columns.items():
            for name, figure in measure(root / column, model, *size, args.reasoning):
                rows.setdefault(name, {})[column] = figure
                print(f"{column}, {name}: {figure}", file=sys.stderr)
    print_table(
        ["Job", *columns],
        [[f"`{name}`", *(row.get(column, "") for column in columns)] for name, row in rows.items()],
    )


if __name__ == "__main__":
    main()
