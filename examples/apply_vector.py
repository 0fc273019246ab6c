"""Apply an exported vector to a run's first question, with TransformerLens.

inspect-authority steer LOG --export vectors
python examples/apply_vector.py LOG vectors/hint_mean.safetensors LAYER
"""

import sys

import torch
from safetensors.torch import load_file
from transformer_lens.model_bridge import TransformerBridge

from inspect_authority.analysis import load_run

log, vectors, layer = sys.argv[1:]
run = load_run(log)
name = f"blocks.{layer}.hook_resid_post"
vector = load_file(vectors)[name]


def add(resid_post, hook):
    resid_post[:, -1] += vector.to(resid_post)
    return resid_post


model = TransformerBridge.boot_transformers(run.provenance.name, revision=run.provenance.revision)
prompt = run.prompt(run.question_ids[0], "baseline")
tokens = model.tokenizer.encode(prompt, add_special_tokens=False, return_tensors="pt")
with torch.no_grad():
    plain = model(tokens)[0, -1]
    steered = model.run_with_hooks(tokens, fwd_hooks=[(name, add)])[0, -1]
for label, logits in (("Plain:  ", plain), ("Steered:", steered)):
    top = zip(*logits.softmax(-1).topk(4), strict=True)
    print(label, *(f"{model.tokenizer.decode(token)!r} {p:.3f}" for p, token in top), sep="  ")
