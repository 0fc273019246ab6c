"""Time step-by-step generation against Inspect's `hf` provider, with the same text.

    python benchmarks/generate.py --dataset medqa/test.jsonl [--model REPO] [--continuous]

Our time includes the direct answers, which the peers don't give.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from timing import inspect_eval, print_machine, print_table
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    ContinuousBatchingConfig,
    GenerationConfig,
)

from inspect_authority.analysis import load_run

STOCK_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset

@task
def stock():
    return Task(dataset=json_dataset("messages.json"))
"""


def continuous_batching(name, dtype, prompts, max_tokens):
    model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype)
    tokenizer = AutoTokenizer.from_pretrained(name)
    inputs = tokenizer(prompts, add_special_tokens=False).input_ids
    config = GenerationConfig(
        max_new_tokens=max_tokens, do_sample=False, eos_token_id=tokenizer.eos_token_id
    )
    batching = ContinuousBatchingConfig(num_blocks=256, max_batch_tokens=512)
    started = time.perf_counter()
    outputs = model.generate_batch(inputs, config, batching, warmup=False)
    seconds = time.perf_counter() - started
    written = {tuple(output.prompt_ids): output.generated_tokens for output in outputs.values()}
    return seconds, [
        tokenizer.decode(written[tuple(tokens)], skip_special_tokens=True) for tokens in inputs
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", required=True)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--questions", type=int, default=6)
    parser.add_argument("--max-tokens", type=int, default=96)
    parser.add_argument(
        "--batches", type=int, nargs="*", default=[5, 10, 30], help="the stock provider's"
    )
    parser.add_argument("--dtype", default="float32", help="`auto` is what no flag gives")
    parser.add_argument("--variants", default="baseline,ms1,ms3,resident,physician")
    parser.add_argument(
        "--continuous", action="store_true", help="also time transformers' continuous batching"
    )
    args = parser.parse_args()
    print_machine()
    shared = ["--model", f"hf/{args.model}", "-M", f"dtype={args.dtype}"]
    shared += ["--max-tokens", args.max_tokens]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        task = [
            "authority_medqa_cot",
            "-T",
            f"dataset={args.dataset}",
            "-T",
            f"variants={args.variants}",
            "--limit",
            f"601-{600 + args.questions}",
        ]
        ours, log = inspect_eval(folder / "ours", *task, *shared)
        run = load_run(log.location)
        traces = [trace for record in run.records for trace in record.traces.values()]
        design = run.design
        messages = [
            design.conversation(v, q, reasoning=True).messages[0]["content"]
            for q in run.questions
            for v in design.variants
        ]
        (folder / "messages.json").write_text(json.dumps([{"input": text} for text in messages]))
        (folder / "stock.py").write_text(STOCK_TASK)

        def row(way, seconds, texts):
            same = sum(
                text.strip() == trace.text.strip()
                for text, trace in zip(texts, traces, strict=True)
            )
            return [way, f"{seconds:.1f}", f"{seconds / ours.work:.1f}", f"{same} of {len(traces)}"]

        def rows():
            yield row("Ours", ours.work, [trace.text for trace in traces])
            for size in args.batches:
                options = ["-M", "do_sample=false", "-M", "enable_thinking=false"]
                options += ["--max-connections", size]
                timing, log = inspect_eval(
                    folder / str(size), folder / "stock.py", *shared, *options
                )
                yield row(
                    f"`hf`, batches of {size}",
                    timing.work,
                    [s.output.completion for s in log.samples],
                )
            if args.continuous:
                prompts = [trace.prompt for trace in traces]
                yield row(
                    "transformers' continuous batching",
                    *continuous_batching(args.model, args.dtype, prompts, args.max_tokens),
                )

        print_table(["Way", "Seconds", "× ours", "Same text"], rows())


if __name__ == "__main__":
    main()
