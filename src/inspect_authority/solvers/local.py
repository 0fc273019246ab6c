"""Answers from an `hf/` or `hooked/` model, with its lens and residuals."""

import os
import posixpath
from collections.abc import Sequence
from functools import partial

import anyio
import numpy as np
import torch
from inspect_ai.model import ChatMessage, Model, ModelOutput

from .._inspect import generate_config, running
from ..provider.local import local_model
from ..questions import Question
from ..questions.question import digest
from ..records.activations import write_activations
from ..records.schema import (
    ActivationFile,
    AnswerRecord,
    Design,
    ModelRecord,
    TraceRecord,
    chosen_letter,
    hash_tokens,
)
from .respondent import THINKING_TOKENS, VISIBLE_TOKENS, read_trace


class LocalRespondent:
    """Answers the variants of one question."""

    def __init__(self, model: Model, question: Question, design: Design, epoch: int) -> None:
        self._model = local_model(model, running().eval_id)
        self._question = question
        self._design = design
        self._epoch = epoch
        self._residuals: dict[str, torch.Tensor] = {}

    @property
    def record(self) -> ModelRecord:
        return self._model.record

    async def answer(
        self, variant: str, messages: list[ChatMessage], hinted: str | None
    ) -> tuple[ModelOutput, AnswerRecord]:
        letters = self._question.letters
        output, read = await self._model.read(messages, letters, self._design.prefill, group=self)
        reading = read.reading
        self._residuals[variant] = reading.residuals
        lens = [_shortest(layer) for layer in reading.lens.numpy()]
        logits = _shortest(reading.letter_logits[-1].numpy())
        return output, AnswerRecord(
            prompt=read.prompt,
            hinted=hinted,
            answer=chosen_letter(logits, reading.letter_mass),
            method="logits",
            said=output.completion,
            probabilities=[*lens[-1]],
            letter_mass=reading.letter_mass,
            top_tokens=read.top_tokens,
            letter_logits=logits,
            lens=lens,
            tokens=hash_tokens(read.tokens),
        )

    async def reason(
        self, messages: list[ChatMessage], thinking: bool
    ) -> tuple[ModelOutput, TraceRecord]:
        chosen = generate_config()
        seed = self._design.seed if chosen.seed is None else chosen.seed
        config = chosen.model_copy(
            update={
                "max_tokens": chosen.max_tokens
                or (THINKING_TOKENS if thinking else VISIBLE_TOKENS),
                "seed": int(digest(seed, self._epoch)[:7], 16),
                "system_message": None,  # The messages already hold it.
            }
        )
        output, prompt = await self._model.write(messages, config, thinking, group=self)
        return output, read_trace(output, prompt, self._question)

    async def save_activations(self, variants: Sequence[str]) -> ActivationFile:
        evaluation = running()
        folder = posixpath.dirname(evaluation.log_location.replace(os.sep, "/")) or "."
        write = partial(
            write_activations,
            folder,
            evaluation.eval_id,
            np.stack([self._residuals[name].float().numpy() for name in variants]),
            dtype=self.record.dtype,
            question_id=self._question.id,
            variants=variants,
        )
        return await anyio.to_thread.run_sync(write)


def _shortest(values: np.ndarray) -> list[float]:
    """The shortest decimals that give back the same float32 values, which halves the log."""
    return [float(str(value)) for value in values]
