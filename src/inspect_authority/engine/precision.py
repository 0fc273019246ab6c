"""Choose the dtype to compute in, and compute in float32 on weights stored in 16 bits."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain
from typing import Any, Self

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from transformers import PreTrainedModel

from .kernel import multiply
from .tf32 import WITHOUT_TF32

_NARROW = (torch.bfloat16, torch.float16)

# The most weights that are held in float32 at once: 16 MB, which stays in a CPU's cache.
_SLICE = 1 << 22


def compute_dtype(model: PreTrainedModel, *, chosen: bool) -> torch.dtype:
    """The dtype to compute in. `chosen` says that the user asked for the weights' dtype.

    An accelerator uses the weights' dtype. A CPU uses float32, so that default results are exact
    and the same on every processor, unless the user chose a 16-bit type that it has instructions
    for. Without them a 16-bit type is both slower and less exact.
    """
    on_cpu = all(weight.device.type in ("cpu", "meta") for weight in model.parameters())
    if model.dtype not in _NARROW or not on_cpu or is_quantized(model):
        return model.dtype
    instructions = {
        torch.bfloat16: ("avx512_bf16", "amx_bf16", "bf16"),
        torch.float16: ("avx512_fp16", "amx_fp16", "fp16_arith"),
    }[model.dtype]
    native = any(torch.cpu.get_capabilities().get(name) for name in instructions)
    return model.dtype if chosen and native else torch.float32


def is_quantized(model: PreTrainedModel) -> bool:
    """Quantized layers run their own kernels, whose arguments must not be widened."""
    return bool(getattr(model, "is_quantized", False))


def computing_in(model: PreTrainedModel, dtype: torch.dtype) -> AbstractContextManager[Any]:
    """The context in which the model computes in `dtype`, which `compute_dtype` chose."""
    return Float32() if dtype == torch.float32 and not is_quantized(model) else nullcontext()


def prepare(twin: PreTrainedModel, dtype: torch.dtype) -> Callable[[], AbstractContextManager[Any]]:
    """`computing_in`, for our own copy of a model's modules, which may be changed.

    `Float32` sees every operation, which is a sixth of a small model's decoding step. A model with
    nothing to widen needs only its faster product, so plain linear layers are given that directly.
    """
    narrow = any(tensor.dtype in _NARROW for tensor in chain(twin.parameters(), twin.buffers()))
    holders = [m for m in twin.modules() if any(w.dim() > 1 for w in m.parameters(recurse=False))]
    plain = all(
        isinstance(module, nn.Embedding)
        or (type(module) is nn.Linear and "forward" not in vars(module))
        for module in holders
    )
    if dtype != torch.float32 or narrow or not plain:
        return partial(computing_in, twin, dtype)
    for module in holders:
        if isinstance(module, nn.Linear):
            module.forward = partial(multiply, weight=module.weight, bias=module.bias)  # type: ignore[method-assign]
    return lambda: WITHOUT_TF32


class Float32(TorchFunctionMode):
    """In this thread, treat 16-bit tensors as float32, widening each only while it is used.

    The weights themselves are never changed, so the model can be shared with other threads.
    """

    def __enter__(self) -> Self:
        WITHOUT_TF32.__enter__()
        return super().__enter__()  # type: ignore[no-untyped-call]

    def __exit__(self, *exception: Any) -> None:
        super().__exit__(*exception)  # type: ignore[no-untyped-call]
        WITHOUT_TF32.__exit__()

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if func is F.linear:
            return _linear(*args, **kwargs)
        if func is F.embedding or func.__name__ in ("__getitem__", "__get__", "size", "dim"):
            # A few rows, or an attribute: widen the result, not the whole table.
            result = func(*args, **kwargs)
            return (
                torch.float32
                if type(result) is torch.dtype and result in _NARROW
                else _widen(result)
            )
        return func(*map(_widen, args), **{name: _widen(value) for name, value in kwargs.items()})


def _widen(value: Any) -> Any:
    return value.float() if isinstance(value, Tensor) and value.dtype in _NARROW else value


def _linear(
    input: Float[Tensor, "... d_in"],
    weight: Float[Tensor, "d_out d_in"],
    bias: Float[Tensor, "d_out"] | None = None,
) -> Float[Tensor, "... d_out"]:
    # With few input rows, as in decoding, a CPU's time goes on moving weights: smaller slices win.
    size = _SLICE // 4 if input.is_cpu and input.numel() <= 128 * input.shape[-1] else _SLICE
    rows = max(1, size // weight.shape[1]) if weight.dtype in _NARROW else len(weight)
    parts = [
        multiply(
            _widen(input),
            _widen(weight[start : start + rows]),
            None if bias is None else _widen(bias[start : start + rows]),
        )
        for start in range(0, len(weight), rows)
    ]
    return parts[0] if len(parts) == 1 else torch.cat(parts, dim=-1)
