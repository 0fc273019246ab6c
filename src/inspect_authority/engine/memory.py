"""Running out of memory."""

import math

import psutil
import torch
from accelerate.utils.memory import clear_device_cache, should_reduce_batch_size


def room(device: torch.device) -> float:
    """The bytes that may be taken. A GPU raises an error when it is full; a host kills."""
    return psutil.virtual_memory().available / 2 if device.type in ("cpu", "mps") else math.inf


def recover(error: Exception, tokens: int) -> Exception:
    """If memory ran out, free it and return a `MemoryError` to raise should it do so alone."""
    if not (
        isinstance(error, MemoryError | torch.OutOfMemoryError)
        or should_reduce_batch_size(error)
        or any(text in str(error) for text in ("out of memory", "could not create a primitive"))
    ):
        return error
    error.__traceback__ = None  # It holds the batch's tensors.
    clear_device_cache(garbage_collection=True)
    return MemoryError(
        f"Out of memory on a single prompt of {tokens} tokens. Try -M dtype=bfloat16, or "
        f"-M device=auto to use several GPUs. ({error})"
    )
