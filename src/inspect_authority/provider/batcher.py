"""Gather concurrent requests, and hand them to the engine together."""

from collections.abc import Hashable

import anyio

from ..engine.draft import Draft
from ..engine.engine import Engine, Prompt, Reading
from ..engine.reader import Reader, Request
from ..engine.writer import Writer


class Batcher:
    """Whichever caller finds the engine idle runs it, so there is no worker to start or stop."""

    def __init__(self, engine: Engine) -> None:
        self._reader, self._writer = Reader(engine), Writer(engine)
        self._waiting: dict[Request | Draft, anyio.Event] = {}
        self._busy = False

    async def read(self, prompt: Prompt, group: Hashable) -> Reading:
        request = Request(prompt, group)
        await self._finish(request)
        assert isinstance(request.result, Reading)
        return request.result

    async def write(self, draft: Draft) -> None:
        try:
            await self._finish(draft)
        finally:
            draft.result = draft.result or "max_tokens"  # Cancelled: the writer must drop it.

    async def _finish(self, job: Request | Draft) -> None:
        try:
            while job.result is None:
                self._waiting[job] = anyio.Event()
                await (self._waiting[job].wait() if self._busy else self._work())
        finally:
            self._waiting.pop(job, None)
            if not self._busy:
                for event in list(self._waiting.values())[:1]:
                    event.set()
        if isinstance(job.result, Exception):
            raise job.result

    async def _work(self) -> None:
        self._busy = True
        try:
            count = 0
            while count < len(self._waiting) and self._has_room():
                count = len(self._waiting)
                await anyio.sleep(0.005)
            if requests := self._requests():
                await anyio.to_thread.run_sync(self._reader.run, self._reader.next_batch(requests))
            else:
                drafts = [job for job in self._waiting if isinstance(job, Draft)]
                await anyio.to_thread.run_sync(self._writer.advance, drafts)
        finally:
            self._busy = False
            for job, event in self._waiting.items():
                if job.result is not None:
                    event.set()

    def _requests(self) -> list[Request]:
        return [job for job in self._waiting if isinstance(job, Request) and job.result is None]

    def _has_room(self) -> bool:
        requests = self._requests()
        return len(self._reader.next_batch(requests)) == len(requests)
