"""A progress bar for long work."""

import sys
from typing import Any

from tqdm import tqdm


def progress(description: str, total: int | None, unit: str) -> Any:
    """It appears after two seconds. In a file, where every update stays, it updates less often."""
    interval = 0.2 if sys.stderr.isatty() else 10
    return tqdm(desc=description, total=total, unit=unit, delay=2, mininterval=interval)
