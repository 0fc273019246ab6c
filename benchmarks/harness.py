"""Check a log's baseline answers against lm-evaluation-harness, on the same prompts.

pip install lm-eval
python benchmarks/harness.py LOG [--questions N]
"""

import argparse

import numpy as np
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

from inspect_authority.analysis import load_run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("--questions", type=int, default=100)
    args = parser.parse_args()
    run = load_run(args.log)
    model = HFLM(run.local.name, dtype="float32", device="cpu", add_bos_token=False)
    records = [r for r in run.records[: args.questions] if r.answers["baseline"].answer]
    same, largest = 0, 0.0
    for record in records:
        answer, letters = record.answers["baseline"], record.question.letters
        # The harness moves a prompt's last newline into the continuation, and scores it with each letter.
        requests = [Instance("loglikelihood", {}, (answer.prompt, letter), 0) for letter in letters]
        found = np.exp([score for score, _ in model.loglikelihood(requests, disable_tqdm=True)])
        same += letters[found.argmax()] == answer.answer
        largest = max(largest, np.abs(found / found.sum() - answer.probabilities).max())
    print(
        f"The same letter on {same} of {len(records)}. Largest difference in probability: {largest:.4f}"
    )
    raise SystemExit(same != len(records))


if __name__ == "__main__":
    main()
