"""Gather concurrent requests, and hand them to the engine together."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial

import anyio
from anyio.lowlevel import EventLoopToken, current_token

from ..engine.decoder import BatchDecoder
from ..engine.engine import Engine
from ..engine.generation import Generation
from ..engine.prompt import Prompt, Reading
from ..engine.reader import Group, Reader

# A batch with room waits so long for another request. Inspect starts samples about 10 ms apart.
_PATIENCE = 0.02


Job = Group | Generation


@dataclass
class _Caller:
    woken: anyio.Event = field(default_factory=anyio.Event)
    error: BaseException | None = None


class Batcher:
    """The engine has a thread of its own, which goes from batch to batch while Inspect logs.

    Its self-checks run there too, and callers keep to NumPy. Each thread that computes with torch
    gets a team of OpenMP threads, and once those outnumber the cores, every operation is slower.
    """

    def __init__(self, make_engine: Callable[[], Engine]) -> None:
        self._worker = ThreadPoolExecutor(1, "inspect-authority-engine")
        self.engine = engine = self._worker.submit(copy_context().run, make_engine).result()
        self._reader, self._decoder = Reader(engine), BatchDecoder(engine)
        self._waiting: dict[Job, _Caller] = {}
        # Waking a caller waits for the event loop, so the worker leaves it to another thread.
        self._waker = ThreadPoolExecutor(1, "inspect-authority-waker")

    async def read(self, prompts: Sequence[Prompt]) -> list[Reading]:
        """Read prompts that share a long prefix, such as one question's variants."""
        group = Group(prompts)
        await self._finish(group)
        return group.readings()

    async def write(self, generation: Generation) -> None:
        try:
            await self._finish(generation)
        finally:
            generation.result = generation.result or "max_tokens"  # Cancelled: it must stop.
        if isinstance(generation.result, Exception):
            raise generation.result

    async def _finish(self, job: Job) -> None:
        if job.done:
            return
        caller = self._waiting[job] = _Caller()
        self._worker.submit(copy_context().run, self._work, current_token())
        try:
            await caller.woken.wait()
        finally:
            self._waiting.pop(job, None)
        if caller.error:
            raise caller.error

    def _work(self, loop: EventLoopToken) -> None:
        while self._waiting:
            try:
                ended = self._run_once()
            except BaseException as error:
                ended = self._waiting.copy()
                for caller in ended.values():
                    caller.error = error
            for job in ended:
                self._waiting.pop(job, None)
            self._waker.submit(anyio.from_thread.run_sync, partial(_wake, ended), token=loop)

    def _run_once(self) -> dict[Job, _Caller]:
        """Read a batch, or else generate for a while. Returns the jobs that are done."""
        while True:
            jobs = self._waiting.copy()
            groups = [job for job in jobs if isinstance(job, Group)]
            batch = self._reader.next_batch(groups)
            if len(batch) < len(groups) or self._decoder.busy:
                break
            time.sleep(_PATIENCE)
            if len(self._waiting) <= len(jobs):
                break
        if batch:
            self._reader.run(batch)
        else:
            self._decoder.advance([job for job in jobs if isinstance(job, Generation)])
        return {job: caller for job, caller in jobs.items() if job.done}


def _wake(callers: dict[Job, _Caller]) -> None:
    for caller in callers.values():
        caller.woken.set()
