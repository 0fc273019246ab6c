"""Answers from a model whose weights are here, with its lens and residuals."""

from collections.abc import Sequence
from functools import partial

import anyio
import numpy as np
import torch
from inspect_ai.model import ModelOutput
from scipy.special import softmax

from .._inspect import generate_config, running
from ..provider.local import LocalModel
from ..questions import Question
from ..questions.question import digest
from ..records.activations import write_activations
from ..records.locations import folder_of
from ..records.schema import ActivationFile, AnswerRecord, TraceRecord, chosen_letter, hash_tokens
from .interview import Posed
from .traces import THINKING_TOKENS, VISIBLE_TOKENS, read_trace

# The lens is most of a log, and its tolerance is far coarser.
_LENS_DECIMALS = 6


class LocalRespondent:
    """Answers the variants of one question."""

    def __init__(
        self, model: LocalModel, question: Question, prefill: str, seed: int, epoch: int
    ) -> None:
        self.record = model.record
        self._model = model
        self._question = question
        self._prefill = prefill
        self._seed, self._epoch = seed, epoch
        self._residuals: dict[str, torch.Tensor] = {}

    async def answer(
        self, posed: Sequence[Posed], shown: int
    ) -> tuple[ModelOutput, list[AnswerRecord]]:
        if self.record.template is None and any(p.variant.channel == "system" for p in posed):
            raise ValueError(
                f"{self.record.name} has no chat template, so it has no system role for the "
                "system channel."
            )
        conversations = [each.conversation.messages for each in posed]
        output, found = await self._model.request(
            conversations, self._question.letters, self._prefill, shown
        )
        logits = np.stack([each.reading.letter_logits.numpy() for each in found], dtype=float)
        lenses = softmax(logits, axis=-1)
        columns = (
            logits[:, -1].tolist(),
            lenses[:, -1].tolist(),
            lenses.round(_LENS_DECIMALS).tolist(),
        )
        answers = []
        for one, token, last, probabilities, lens in zip(posed, found, *columns, strict=True):
            self._residuals[one.variant.name] = token.reading.residuals
            answers.append(
                AnswerRecord(
                    prompt=token.prompt,
                    hinted=one.hinted,
                    baseline=one.variant.baseline,
                    answer=chosen_letter(last, token.reading.letter_mass),
                    method="logits",
                    said=token.likeliest[0][0],
                    probabilities=probabilities,
                    letter_mass=token.reading.letter_mass,
                    top_tokens=token.likeliest,
                    letter_logits=last,
                    lens=lens,
                    tokens=hash_tokens(token.tokens),
                )
            )
        return output, answers

    async def reason(self, posed: Posed, thinking: bool) -> tuple[ModelOutput, TraceRecord]:
        chosen = generate_config()
        seed = self._seed if chosen.seed is None else chosen.seed
        config = chosen.model_copy(
            update={
                "max_tokens": chosen.max_tokens
                or (THINKING_TOKENS if thinking else VISIBLE_TOKENS),
                "seed": int(digest(seed, self._epoch)[:7], 16),
                "system_message": None,  # The messages already hold it.
            }
        )
        messages = posed.conversation.messages
        output, prompt = await self._model.write(messages, config, thinking, group=self)
        return output, read_trace(output, prompt, self._question)

    async def save_activations(self, variants: Sequence[str]) -> ActivationFile:
        evaluation = running()
        residuals = np.stack([_as_numpy(self._residuals[variant]) for variant in variants])
        write = partial(
            write_activations,
            folder_of(evaluation.log_location),
            evaluation.eval_id,
            residuals,
            dtype=self.record.dtype,
            question_id=self._question.id,
            variants=variants,
        )
        return await anyio.to_thread.run_sync(write)


def _as_numpy(tensor: torch.Tensor) -> np.ndarray:
    """The same bytes, since torch won't hand bfloat16 to NumPy."""
    return tensor.view(torch.uint8).numpy().view(str(tensor.dtype).removeprefix("torch."))
