"""What the benchmarks share: running the real commands, and printing a table."""

import os
import platform
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import torch
from inspect_ai.log import list_eval_logs, read_eval_log


@dataclass
class Timing:
    work: float
    """Seconds spent on the questions."""

    start_up: float = 0.0
    """Seconds spent on all else: imports, loading, self-checks, closing the log."""

    memory: float = 0.0
    """Peak resident memory, in GB."""


def command(name, *args):
    """Run one of this environment's commands. Returns its time, peak memory and output."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(
            [Path(sys.executable).with_name(name), *map(str, args)], stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        output.seek(0)
        text = output.read()
    if status:
        raise SystemExit(f"{name} {' '.join(map(str, args))} failed:\n{text}")
    return Timing(time.perf_counter() - started, memory=usage.ru_maxrss / 1e6), text


def inspect_eval(folder, *args):
    """Time `inspect eval`. Its work runs from the first model call to the last finished sample."""
    whole, _ = command("inspect", "eval", *args, "--log-dir", folder, "--display", "none")
    log = read_eval_log(list_eval_logs(str(folder))[0])
    if log.status != "success":
        raise SystemExit(log.error.message)
    first = min(e.timestamp for s in log.samples for e in s.events if e.event == "model")
    last = max(e.timestamp for s in log.samples for e in s.events)
    work = (last - first).total_seconds()
    return Timing(work, whole.work - work, whole.memory), log


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def print_machine():
    name = torch.cpu.get_capabilities().get("cpu_name", platform.machine())
    capability = torch.backends.cpu.get_cpu_capability()
    print(f"{name}, {capability}, {torch.get_num_threads()} threads, torch {torch.__version__}\n")
