"""CPU time around the model: `inspect eval` on a two-layer model, against a bare Inspect task.

Each figure is the difference between a long and a short run, so start-up isn't in it. The three
jobs take turns, and the medians of the rounds are given, with the range of each ratio.

    python benchmarks/overhead.py [--dataset FILE]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import match

from inspect_authority import authority_mcq
from inspect_authority.questions import load_questions

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from tiny import QUESTIONS_FILE, save_answering_model


def instant(*_):
    output = ModelOutput.from_content("instant", "A")
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output


def milliseconds(make, model, folder, count):
    """Of CPU, in all threads, for each further sample."""
    spent = []
    for limit in (4, 4, 4 + count):  # The first run pays for imports.
        task, start = make(), time.process_time()
        [log] = eval(task, model=model, limit=limit, log_dir=folder, display="plain")
        spent.append(time.process_time() - start)
        assert log.status == "success", log.error
    return 1000 * (spent[2] - spent[1]) / count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", help="The default is the tests' short questions.")
    parser.add_argument("--questions", type=int, default=900)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        local = f"hf/{save_answering_model(Path(folder, 'model'), num_hidden_layers=2, max_position_embeddings=8192)}"
        some = load_questions(args.dataset or QUESTIONS_FILE).questions
        samples = [
            Sample(q.text, choices=list(q.options), target=q.correct, id=n + 1)
            for n, q in enumerate((some * args.questions)[: args.questions + 4])
        ]
        path = Path(folder, "questions.jsonl")
        path.write_text("\n".join(s.model_dump_json(exclude_none=True) for s in samples))
        mock = get_model("mockllm/instant", custom_outputs=instant)
        jobs = (
            (lambda: Task(samples, scorer=match()), mock, args.questions),
            (lambda: authority_mcq(path), local, args.questions),
            (lambda: authority_mcq(path, design="robust"), local, args.questions // 4),
        )
        bare, paper, robust = np.transpose(
            [
                [milliseconds(make, model, folder, count) for make, model, count in jobs]
                for _ in range(args.rounds)
            ]
        )
    further = (robust - paper) / (61 - 5)

    def spread(ratios):
        return f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"

    print(f"A bare task's sample: {np.median(bare):.1f} ms")
    print(f"A question, 5 variants: {np.median(paper):.1f} ms, {spread(paper / bare)} times that")
    print(f"A question, 61 variants: {np.median(robust):.1f} ms")
    print(f"Each further variant: {np.median(further):.2f} ms, 1/{spread(bare / further)} of it")


if __name__ == "__main__":
    main()
