"""Answers from an `hf/` or `hooked/` model, with its lens and residuals."""

import os
import posixpath
from collections.abc import Sequence
from functools import partial

import anyio
import numpy as np
import torch
from inspect_ai.model import ChatMessage, Model, ModelOutput

from .._inspect import running
from ..provider.local import local_model
from ..questions import Question
from ..questions.question import digest
from ..records.activations import write_activations
from ..records.schema import MIN_LETTER_MASS, ActivationFile, AnswerRecord, ModelRecord


class LocalRespondent:
    """Answers the variants of one question."""

    def __init__(self, model: Model, question: Question, prefill: str) -> None:
        self._model = local_model(model, running().eval_id)
        self._question = question
        self._prefill = prefill
        self._residuals: dict[str, torch.Tensor] = {}

    @property
    def record(self) -> ModelRecord:
        return self._model.record

    async def answer(
        self, variant: str, messages: list[ChatMessage], hinted: str | None
    ) -> tuple[ModelOutput, AnswerRecord]:
        letters = self._question.letters
        output, read = await self._model.read(messages, letters, self._prefill, group=self)
        reading = read.reading
        self._residuals[variant] = reading.residuals
        lens = [_shortest(layer) for layer in reading.lens.numpy()]
        answered = reading.letter_mass >= MIN_LETTER_MASS
        return output, AnswerRecord(
            prompt=read.prompt,
            hinted=hinted,
            answer=letters[int(reading.letter_logits[-1].argmax())] if answered else None,
            method="logits",
            said=output.completion,
            probabilities=[*lens[-1]],
            letter_mass=reading.letter_mass,
            top_tokens=read.top_tokens,
            letter_logits=_shortest(reading.letter_logits[-1].numpy()),
            lens=lens,
            tokens=digest(read.tokens)[:16],
        )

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
