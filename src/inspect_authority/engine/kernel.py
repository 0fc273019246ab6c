"""The fastest matrix product. It needs only torch, so the probes can use it without transformers."""

import torch
import torch.nn.functional as F
from torch import Tensor

# torch's float32 default, MKL, runs at half of oneDNN's speed on AMD processors.
_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in (
    "AVX2",
    "AVX512",
)


def multiply(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, by the fastest kernel."""
    if (
        _ONEDNN
        and input.is_cpu
        and input.dtype == torch.float32
        and input.dim() > 1
        and input.numel()
    ):
        product: Tensor = torch.ops.mkldnn._linear_pointwise(input, weight, bias, "none", [], "")
        return product
    return F.linear(input, weight, bias)
