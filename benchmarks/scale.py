"""Time every command and analysis as the run grows, on a small random model.

    python benchmarks/scale.py [--sizes 20 1000 10000] [--words 12 250]

Commands show seconds and peak GB, start-up included. Functions show seconds.
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

from timing import command, print_machine, print_table, test_module

from inspect_authority import analysis
from inspect_authority.questions import load_questions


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


def measure(folder, model, count, words, reasoning):
    dataset, logs = write_questions(folder / "questions.json", count, words), folder / "logs"
    shared = ["--model", f"hf/{model}", "-T", f"dataset={dataset}", "--display", "none"]
    jobs = {"`inspect eval`": ["inspect", "eval", "authority_mcq", *shared, "--log-dir", logs]}
    if count <= reasoning:
        options = ["--max-tokens", 16, "--log-dir", folder / "cot"]
        jobs["`inspect eval`, reasoning"] = [
            "inspect",
            "eval",
            "authority_mcq_cot",
            *shared,
            *options,
        ]
    for name, *options in (
        ["steer", "--layer", 2],
        ["attribute"],
        ["verify"],
        ["report"],
        ["check", "--max-flip-rate", 1, "--min-questions", 1],
        ["--help"],
    ):
        jobs[f"`{name}`"] = ["inspect-authority", name, logs, *options]
    found = {}
    for name, job in jobs.items():
        timing, _ = command(*job)
        found[name] = f"{timing.work:.2f} s, {timing.memory:.2f} GB"

    def timed(function, argument):
        started = time.perf_counter()
        try:
            result = function(argument)
        except analysis.NotRecorded:
            return None
        found[f"`{function.__name__}()`"] = f"{time.perf_counter() - started:.2f} s"
        return result

    timed(load_questions, str(dataset))
    run = timed(analysis.load_run, logs)
    for name in (
        "behaviour",
        "lens_curves",
        "peak_layer",
        "geometry",
        "probes",
        "steering",
        "attribution",
    ):
        timed(getattr(analysis, name), run)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 1000, 10000])
    parser.add_argument("--words", type=int, nargs="+", default=[12, 250])
    parser.add_argument("--reasoning", type=int, default=1000, help="the largest size to reason at")
    args = parser.parse_args()
    print_machine()
    columns = {}
    for words in args.words:
        for count in args.sizes:
            with tempfile.TemporaryDirectory() as folder:
                model = test_module("tiny").save_answering_model(Path(folder, "model"))
                columns[f"{count} of {words} words"] = measure(
                    Path(folder), model, count, words, args.reasoning
                )
    names = dict.fromkeys(name for column in columns.values() for name in column)
    print_table(
        ["Job", *columns], [[name, *(c.get(name, "") for c in columns.values())] for name in names]
    )


if __name__ == "__main__":
    main()
