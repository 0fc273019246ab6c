"""The fastest matrix product. It needs only torch, so the probes can use it without transformers."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

# oneDNN is used below this many input rows. On AMD processors it is twice as fast as torch's
# default, MKL, with AVX-512. With only AVX2 it is faster on few rows, and slower on many.
_ONEDNN_ROWS = (
    {"AVX512": math.inf, "AVX2": 128}.get(torch.backends.cpu.get_cpu_capability(), 0)
    if torch.backends.mkldnn.is_available()
    else 0
)


def multiply(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, by the fastest kernel."""
    if (
        input.is_cpu
        and input.dtype == torch.float32
        and input.dim() > 1
        and 0 < input.numel() < _ONEDNN_ROWS * input.shape[-1]
    ):
        product: Tensor = torch.ops.mkldnn._linear_pointwise(input, weight, bias, "none", [], "")
        return product
    return F.linear(input, weight, bias)
