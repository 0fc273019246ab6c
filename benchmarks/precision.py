"""Measure how far 16-bit readings are from float32 ones, which sets `TOLERANCES`.

python benchmarks/precision.py LOG [--questions N]     # a log that was recorded in float32
"""

import argparse

import numpy as np
import torch
from timing import print_table
from transformers import AutoModelForCausalLM, AutoTokenizer

from inspect_authority.analysis import load_run
from inspect_authority.engine.chat import Chat
from inspect_authority.engine.engine import Engine, Prompt
from inspect_authority.records.tolerances import residual_error


def errors(run, count, dtype):
    engine = Engine(AutoModelForCausalLM.from_pretrained(run.local.name, dtype=dtype), dtype)
    chat = Chat(AutoTokenizer.from_pretrained(run.local.name), None)
    for index, record in enumerate(run.records[:count]):
        spellings = chat.spellings(record.question.letters)
        tokens = [
            chat.tokenizer.encode(a.prompt, add_special_tokens=False)
            for a in record.answers.values()
        ]
        readings = engine.read([Prompt(tuple(each), spellings) for each in tokens])
        for (name, answer), reading in zip(record.answers.items(), readings, strict=True):
            lens = np.abs(reading.lens.numpy() - answer.lens)
            stored = run.read_residuals([name], range(run.layers), [index])[:, 0, 0]
            yield (
                lens[-1].max(),
                lens.max(),
                residual_error(reading.residuals.float().numpy(), stored),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("--questions", type=int, default=12)
    parser.add_argument("--dtypes", nargs="+", default=["bfloat16", "float16"])
    args = parser.parse_args()
    run = load_run(args.log)
    found = {
        name: np.array(list(errors(run, args.questions, getattr(torch, name))))
        for name in args.dtypes
    }
    print_table(
        ["dtype", "Prompts", "Probability", "Lens", "Residual"],
        [
            [name, len(each), *(f"{largest:.3f}" for largest in each.max(0))]
            for name, each in found.items()
        ],
    )


if __name__ == "__main__":
    main()
