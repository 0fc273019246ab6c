"""Time `locate`'s head and span sweeps against TransformerLens, and against a hand-written loop.

    python benchmarks/locate.py --dataset medqa/test.jsonl [--model REPO]

Each contender runs in float32 in a process of its own, on all three contrasts and every layer.
Loading isn't timed. Ours includes estimating its time and storing its results. TransformerLens is
timed on a sample of the cells that aren't zero by construction, and scaled to all of them. Both
peers' effects are checked against ours.
"""

import argparse
import copy
import json
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import torch
from timing import command, inspect_eval, print_machine, print_table
from transformers import AutoModelForCausalLM, AutoTokenizer

from inspect_authority.analysis import load_run
from inspect_authority.analysis.locations import KIND, MLP
from inspect_authority.causal.bridge import wrap
from inspect_authority.causal.locating import Locator
from inspect_authority.causal.reload import reload
from inspect_authority.causal.replay import Replay
from inspect_authority.causal.schedule import Schedule
from inspect_authority.engine.chat import Chat
from inspect_authority.engine.tree import shared_length

SAMPLED_CELLS = 10


def ours(run, args):
    replay = Replay(run, reload(run, None, "cpu", {"dtype": "float32"}))
    wanted = [(args.sweep, name) for name in run.design.contrasts]
    started = time.perf_counter()
    Locator(Schedule(run, lambda: replay, wanted, args.questions, every=1)).run()
    return time.perf_counter() - started, 0


class Peer:
    def __init__(self, run, args):
        self.run = run
        self.model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
        self.chat = Chat(AutoTokenizer.from_pretrained(args.model), None)
        self.cells = run.derived.read(KIND).query(f"experiment == '{args.sweep}'")

    def tokens(self, id, variant):
        return self.chat.tokenizer.encode(self.run.prompt(id, variant), add_special_tokens=False)

    def letters(self, id):
        """The tokens that spell the hinted letter, and the correct one."""
        record = self.run.record(id)
        letters = record.answers[self.run.design.top].hinted + record.question.correct
        return [list(tokens) for tokens in self.chat.spellings(letters)]


@torch.inference_mode()
def transformer_lens(run, args):
    """One pass with a hook for each cell, as `transformer_lens.patching` does."""
    peer = Peer(run, args)
    cells = peer.cells[peer.cells.effect != 0] if args.sweep == "spans" else peer.cells
    sample = cells.sample(SAMPLED_CELLS, random_state=0)
    chat = Chat(peer.chat.tokenizer, peer.chat.tokenizer.chat_template)
    bridge = wrap(peer.model, chat.tokenizer)

    def positions(cell, variant):
        asked = run.conversation(run.question_ids.index(cell.question_id), variant)
        return list(chat.positions(asked.messages, run.prefill, asked.spans).get(cell.span, [-1]))

    def patch(index, value, activation, hook):
        activation[0][index] = value
        return activation

    seconds, worst = 0, 0
    for cell in sample.itertuples():
        _, *variants = run.design.contrasts[cell.contrast]
        treated, control = (torch.tensor([peer.tokens(cell.question_id, v)]) for v in variants)
        if args.sweep == "spans":
            source, target = (positions(cell, variant) for variant in variants)
            hook, source, target = "hook_resid_post", source[-len(target) :], target[-len(source) :]
        elif cell.head == MLP:
            hook, source, target = "hook_mlp_out", -1, -1
        else:
            hook, source, target = "attn.hook_z", (-1, cell.head), (-1, cell.head)
        name = f"blocks.{cell.layer}.{hook}"
        value = bridge.run_with_cache(treated, names_filter=name)[1][name][0][source]
        started = time.perf_counter()
        patched = bridge.run_with_hooks(control, fwd_hooks=[(name, partial(patch, target, value))])
        seconds += time.perf_counter() - started
        logits = torch.stack([patched[0, -1], bridge(control)[0, -1]])
        hinted, correct = (logits[:, t].logsumexp(1) for t in peer.letters(cell.question_id))
        worst = max(worst, abs(-(hinted - correct).diff().item() - cell.effect))
    return seconds * len(cells) / len(sample), worst


@torch.inference_mode()
def cached_loop(run, args):
    """Read what the prompts share once, and then patch the last token in batches."""
    peer = Peer(run, args)
    base, width = peer.model.model, peer.model.config.head_dim
    kept = {}

    def hooked(visit):
        hooks = ExitStack()
        for n, block in enumerate(base.layers):
            z, mlp = block.self_attn.o_proj, block.mlp
            hooks.enter_context(z.register_forward_pre_hook(lambda _, a, n=n: visit("z", n, a[0])))
            hooks.enter_context(mlp.register_forward_hook(lambda _, _a, o, n=n: visit("mlp", n, o)))
        return hooks

    def keep(hook, layer, activation):
        kept[hook, layer] = activation[0, -1].clone()

    def patch(places, hook, layer, activation):
        for row, head in places.get((hook, layer), ()):
            part = slice(None) if hook == "mlp" else slice(head * width, (head + 1) * width)
            activation[row, -1, part] = kept[hook, layer][part]

    def extend(cache, tokens):
        return base(torch.tensor([tokens]), past_key_values=copy.deepcopy(cache)).past_key_values

    def margins(id, cache, token, batch):
        """The last row is the control's own."""
        places, rows, expanded = {}, len(batch) + 1, copy.copy(cache)
        for row, (layer, head) in enumerate(zip(batch.layer, batch["head"], strict=True)):
            places.setdefault(("mlp" if head == MLP else "z", layer), []).append((row, head))
        expanded.layers = [copy.copy(layer) for layer in cache.layers]
        for layer in expanded.layers:
            layer.keys, layer.values = (
                t.expand(rows, -1, -1, -1) for t in (layer.keys, layer.values)
            )
        with hooked(partial(patch, places)):
            hidden = base(torch.full((rows, 1), token), past_key_values=expanded).last_hidden_state
        weight = peer.model.lm_head.weight
        hinted, correct = ((hidden[:, 0] @ weight[t].T).logsumexp(1) for t in peer.letters(id))
        return hinted - correct

    started, worst = time.perf_counter(), 0
    for id, cells in peer.cells.groupby("question_id"):
        treated = peer.tokens(id, run.design.top)
        controls = {name: peer.tokens(id, c.control) for name, c in run.design.contrasts.items()}
        shared = min(shared_length(treated, tokens) for tokens in controls.values())
        prefix = extend(None, treated[:shared])
        with hooked(keep):
            extend(prefix, treated[shared:])
        for name, these in cells.groupby("contrast"):
            cache = extend(prefix, controls[name][shared:-1])
            for start in range(0, len(these), args.batch):
                batch = these[start : start + args.batch]
                found = margins(id, cache, controls[name][-1], batch)
                worst = max(worst, abs((found[:-1] - found[-1]).numpy() - batch.effect).max())
    return time.perf_counter() - started, worst


CONTENDERS = {"Ours": ours, "TransformerLens": transformer_lens, "Batched loop": cached_loop}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", required=True)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--questions", type=int, default=3, help="Baseline-correct ones.")
    parser.add_argument("--batch", type=int, default=50, help="The hand-written loop's.")
    for name in ("--log", "--sweep", "--contender"):
        parser.add_argument(name, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.contender:
        print(json.dumps(CONTENDERS[args.contender](load_run(args.log), args)))
        return
    print_machine()
    table = []
    with tempfile.TemporaryDirectory() as folder:
        task = ["authority_medqa", "-T", f"dataset={args.dataset}", "-T", "controls=true"]
        inspect_eval(
            Path(folder), *task, "--limit", 6 * args.questions, "--model", f"hf/{args.model}"
        )
        shared = [f"--{name}={value}" for name, value in vars(args).items() if value]
        for sweep, names in {"heads": list(CONTENDERS), "spans": list(CONTENDERS)[:2]}.items():
            seconds = {}
            for name in names:
                job = [*shared, "--log", folder, "--sweep", sweep, "--contender", name]
                whole, output = command("python", __file__, *job)
                seconds[name], error = json.loads(output.splitlines()[-2])
                cells = load_run(folder).derived.read(KIND).query(f"experiment == '{sweep}'")
                each, ratio = (
                    seconds[name] / cells.question_id.nunique(),
                    seconds[name] / seconds["Ours"],
                )
                table.append(
                    [
                        sweep,
                        name,
                        f"{each:.2f}",
                        f"{ratio:.1f}",
                        f"{whole.memory:.1f}",
                        "" if name == "Ours" else f"{error:.1g}",
                    ]
                )
    header = [
        "Sweep",
        "By",
        "s a question",
        "× ours",
        "Peak memory, GB",
        "Largest difference, logits",
    ]
    print_table(header, table)


if __name__ == "__main__":
    main()
