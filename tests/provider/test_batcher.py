import threading

import anyio
import pytest
import torch
from tiny import random_model, relative_error

from inspect_authority.engine.engine import Engine, Prompt
from inspect_authority.engine.generation import Decoding, Generation
from inspect_authority.provider.batcher import Batcher

PROMPTS = [Prompt((*range(10 + q, 50 + q), v), ((2,), (3,))) for q in range(12) for v in range(5)]


def read_all(engine, prompts=PROMPTS, size=5):
    results = {}

    async def one(batcher, start):
        group = prompts[start : start + size]
        try:
            results.update(enumerate(await batcher.read(group), start))
        except Exception as error:
            results.update(enumerate([error] * len(group), start))

    async def main():
        batcher = Batcher(lambda: engine)
        async with anyio.create_task_group() as group:
            for start in range(0, len(prompts), size):
                group.start_soon(one, batcher, start)

    anyio.run(main)
    return [results[index] for index in range(len(prompts))]


def watched(fail=lambda prompts: None):
    engine = Engine(random_model(), torch.float32)
    read, engine.batches = engine.read, []

    def watch(prompts):
        fail(prompts)
        engine.batches.append(prompts)
        return read(prompts)

    engine.read = watch
    return engine


def test_batches_are_bounded_and_keep_a_question_together():
    engine = watched()
    engine.batch_tokens = 4 * 45
    read_all(engine)
    assert engine.batches == [PROMPTS[:20], PROMPTS[20:40], PROMPTS[40:]]


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError(),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried"),
    ],
)
def test_out_of_memory_shrinks_the_batch_and_goes_on(error):
    failures = []

    def fail(prompts):
        if len(prompts) > 10:
            failures.append(prompts)
            raise error

    engine = watched(fail)
    engine.batch_tokens = 4 * 45
    for found, expected in zip(read_all(engine), read_all(watched()), strict=True):
        assert relative_error(found.residuals, expected.residuals) < 1e-5
    assert len(failures) == 1


def test_a_prompt_that_never_fits_gets_a_clear_error():
    def fail(prompts):
        raise torch.OutOfMemoryError

    [result] = read_all(watched(fail), PROMPTS[:1])
    assert "Out of memory on a single prompt of 41 tokens" in str(result)


def test_one_failing_prompt_doesnt_take_its_batch_with_it():
    prompts = [*PROMPTS[:7], Prompt((10_000,), ((2,), (3,))), *PROMPTS[7:]]
    results = read_all(watched(), prompts, size=1)
    assert [i for i, result in enumerate(results) if isinstance(result, Exception)] == [7]


def test_a_nan_stays_with_its_own_prompt():
    model = random_model()
    model.model.embed_tokens.weight[10] = torch.nan
    results = read_all(Engine(model, torch.float32))
    assert [result.finite for result in results] == [False] * 5 + [True] * 55


def test_the_engine_goes_on_while_the_event_loop_is_busy():
    third_batch = threading.Event()
    engine = watched(lambda prompts: prompts[-1] is PROMPTS[-1] and third_batch.set())
    engine.batch_tokens = 4 * 45

    async def main():
        batcher = Batcher(lambda: engine)
        async with anyio.create_task_group() as group:
            for start in range(0, len(PROMPTS), 5):
                group.start_soon(batcher.read, PROMPTS[start : start + 5])
            await anyio.wait_all_tasks_blocked()
            assert third_batch.wait(60)  # Blocks the loop, as logging does.

    anyio.run(main)


def test_a_cancelled_reply_stops_and_the_next_request_is_served():
    endless = Generation((5, 6), Decoding(10**6, frozenset()))

    async def main():
        batcher = Batcher(watched)
        async with anyio.create_task_group() as group:
            group.start_soon(batcher.write, endless)
            while not endless.written:
                await anyio.sleep(0.001)
            group.cancel_scope.cancel()
        short = Generation((5, 6), Decoding(3, frozenset()))
        await batcher.write(short)
        return short, batcher

    short, batcher = anyio.run(main)
    assert (short.written[0], short.result) == (endless.written[0], "max_tokens")
    assert not batcher._decoder.busy


def test_a_fault_in_the_engines_thread_reaches_its_callers():
    engine = watched()
    engine.cost = lambda _: 1 / 0
    assert {type(result) for result in read_all(engine)} == {ZeroDivisionError}
