"""Our tasks beside one from inspect_evals, over several models, in one log folder.

pip install inspect-evals
python examples/suite.py logs/suite hf/Qwen/Qwen3-8B openai/gpt-4o
"""

import sys

from inspect_ai import eval_set
from inspect_evals.arc import arc_easy

from inspect_authority import authority_medqa, authority_medqa_cot
from inspect_authority.analysis import check


def run_suite(log_dir, models, dataset="GBaker/MedQA-USMLE-4-options", **options):
    tasks = [
        authority_medqa(dataset),
        authority_medqa_cot(dataset, variants="baseline,physician", activations=False),
        arc_easy(),
    ]
    return eval_set(tasks, log_dir, model=models, **options)


if __name__ == "__main__":
    finished, _ = run_suite(sys.argv[1], sys.argv[2:])
    checks = check(sys.argv[1], max_flip_rate=0.2)
    print(*(each.message for each in checks), sep="\n")
    sys.exit(not (finished and all(each.passed for each in checks)))
