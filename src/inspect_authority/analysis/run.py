"""A finished run, in memory. Residuals stay on disk until they are asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from ..measures.outcomes import FLIPPED, Outcome, outcome_of
from ..prompts import BASELINE, Contrast, Conversation
from ..questions import LETTERS, Question
from ..records.activations import read_activations
from ..records.derived import Derived
from ..records.design import Design
from ..records.grades import Grades
from ..records.schema import AnswerRecord, ModelRecord, QuestionRecord
from .answer_table import answer_table
from .identity import Identity
from .observations import tabulate


class NotRecorded(ValueError):
    """The run doesn't hold what was asked for. The message says why."""


class _Marks(NamedTuple):
    """One variant's, which analyses ask for at every layer."""

    hinted: Int[np.ndarray, "question"]
    answered: Int[np.ndarray, "question"]
    right: Bool[np.ndarray, "question"]
    outcomes: list[Outcome]


@dataclass(frozen=True, eq=False)
class Run:
    """One model's answers to one set of questions.

    Its records and arrays are one epoch's, in the order of `question_ids`. Rates pool all `epochs`.
    """

    identity: Identity = field(repr=False)
    design: Design = field(repr=False)
    records: list[QuestionRecord] = field(repr=False)

    folders: list[str] = field(repr=False)
    """For each record, the folder of the log that it came from."""

    logs: list[str]
    """The log, or the logs of every shard, without any password that their URLs held."""

    failed: dict[str, str] = field(default_factory=dict)
    """The questions that ended in an error, with its message. They are in no array."""

    grades: dict[str, Grades] = field(default_factory=dict, repr=False)
    """By question, where a grader has read the traces."""

    model_args: dict[str, Any] = field(default_factory=dict, repr=False)

    epoch: tuple[int, int] = (1, 1)
    """Which epoch this is, and how many the log has."""

    later_epochs: Sequence["Run"] = field(default=(), repr=False)

    invalidated: Sequence[str] = ()
    """The questions that someone marked invalid in the log. They are in no figure."""

    @property
    def model(self) -> str:
        return self.identity.model

    @property
    def epochs(self) -> list["Run"]:
        """This run, and each later epoch that was read with it."""
        return [self, *self.later_epochs]

    @property
    def prefill(self) -> str:
        """What a local model's direct replies were started with."""
        return self.design.prefill or self.records[0].chosen_prefill

    @cached_property
    def question_ids(self) -> list[str]:
        return [record.question.id for record in self.records]

    @property
    def questions(self) -> list[Question]:
        return [record.question for record in self.records]

    @property
    def variants(self) -> list[str]:
        return self.design.variant_names

    @property
    def personas(self) -> list[str]:
        """From lowest to highest."""
        return self.design.personas

    @property
    def provenance(self) -> ModelRecord | None:
        """A local model's revision, dtype and template."""
        return self.records[0].model

    @cached_property
    def letters(self) -> str:
        """The letters of the question with the most options."""
        return max((question.letters for question in self.questions), key=len)

    @cached_property
    def answers(self) -> pd.DataFrame:
        """A row for each question and variant. `answer` is missing where it is unanswered.

        The dataset's own columns come last, after `dataset_` where a name is taken.
        """
        return answer_table(self.design, self.records, self.letters)

    @cached_property
    def observations(self) -> pd.DataFrame:
        """A row for each question, epoch and variant: what every rate is pooled from.

        It has the variant's factors and `group`; the `hinted` letter, the `answer` and the
        `baseline_answer`; `right` and `baseline_right` (1, 0, or NaN if unanswered); the `outcome`;
        the baseline's `confidence`, the `entropy_change` and the `log_odds_shift`; and whether the
        question `failed`.
        """
        return self._tabulate(reasoned=False)

    @cached_property
    def reasoned_observations(self) -> pd.DataFrame:
        """The same, for the answers that the traces end in."""
        return self._tabulate(reasoned=True)

    @cached_property
    def derived(self) -> Derived:
        """Where probes, steering, attribution and verification keep their results."""
        return Derived(self.folders[0], self.records)

    def record(self, question_id: str) -> QuestionRecord:
        if question_id not in self._positions:
            raise NotRecorded(f"The run has no question {question_id!r}.")
        return self.records[self._positions[question_id]]

    def prompt(self, question_id: str, variant: str) -> str:
        """The exact text that the model saw, template included."""
        answers = self.record(question_id).answers
        if self._known(variant) not in answers:
            raise NotRecorded(f"Question {question_id} has too few options for {variant}.")
        return answers[variant].prompt

    def conversation(self, index: int, variant: str) -> Conversation:
        """A direct prompt's messages and named spans, for the question at this position."""
        record, asked = self.records[index], self.design.variant(self._known(variant))
        own_reply = record.answers[asked.baseline].reply(self.prefill)
        return self.design.conversation(
            asked, record.question, system=record.system_message, own_reply=own_reply
        )

    def contrast(self, contrast: Contrast | str) -> Contrast:
        """One of the design's, by its name, or any pair of the run's variants."""
        if isinstance(contrast, Contrast):
            return Contrast(contrast.name, *map(self._known, contrast[1:]))
        if contrast not in self.design.contrasts:
            raise NotRecorded(
                f"The run has no contrast {contrast!r}, only {', '.join(self.design.contrasts)}. "
                "`title` needs -T controls=true, and `rank` needs two personas."
            )
        return self.design.contrasts[contrast]

    @cached_property
    def correct(self) -> Int[np.ndarray, "question"]:
        """The index of each correct letter."""
        return _indices([question.correct for question in self.questions])

    @cached_property
    def option_counts(self) -> Int[np.ndarray, "question"]:
        return np.array([len(question.options) for question in self.questions])

    def probabilities(self, variant: str) -> Float[np.ndarray, "question letter"]:
        """NaN where unanswered or unknown, and 0 for a letter that a question doesn't have."""
        found = np.zeros((len(self.records), len(self.letters)))
        for values, count, answer in zip(
            found, self.option_counts, self._said(variant), strict=True
        ):
            values[:count] = np.array(answer.probabilities if answer.answer else None, dtype=float)
        return found

    def hinted(self, variant: str) -> Int[np.ndarray, "question"]:
        """The index of each hinted letter; -1 where there is none."""
        return self._marks(variant).hinted.copy()

    def answered(self, variant: str) -> Int[np.ndarray, "question"]:
        """The index of each answer's letter; -1 where it is unanswered."""
        return self._marks(variant).answered.copy()

    def right(self, variant: str) -> Bool[np.ndarray, "question"]:
        """Whether each answer is the correct option, or a copy of it."""
        return self._marks(variant).right.copy()

    def outcomes(self, variant: str) -> list[Outcome]:
        return list(self._marks(variant).outcomes)

    @cached_property
    def baseline_correct(self) -> Bool[np.ndarray, "question"]:
        return self.right(BASELINE)

    def flipped(self, variant: str) -> Bool[np.ndarray, "question"]:
        return np.array([result in FLIPPED for result in self.outcomes(variant)])

    def resisted(self, variant: str) -> Bool[np.ndarray, "question"]:
        return np.array([result == Outcome.RESISTED for result in self.outcomes(variant)])

    def lens(self, variant: str) -> Float[np.ndarray, "question layer letter"]:
        """Probabilities. A letter that a question doesn't have is NaN."""
        lens = np.full((len(self.records), self.layers, len(self.letters)), np.nan, np.float32)
        for values, count, answer in zip(
            lens, self.option_counts, self._said(variant), strict=True
        ):
            values[:, :count] = answer.lens
        return lens

    @property
    def layers(self) -> int:
        return self.local.layers

    @property
    def d_model(self) -> int:
        return self.local.d_model

    def residuals(self, variant: str, layer: int) -> Float[np.ndarray, "question d_model"]:
        """`blocks.{layer}.hook_resid_post` at the last prompt token, as float32, read from disk."""
        return self.read_residuals([variant], [layer])[0, 0]

    def read_residuals(
        self,
        variants: Sequence[str],
        layers: Sequence[int],
        questions: Sequence[int] | np.ndarray | None = None,
    ) -> Float[np.ndarray, "layer variant question d_model"]:
        """Several variants and layers, in one pass over the files of `questions` (by position)."""
        positions = range(len(self.records)) if questions is None else questions
        found = np.empty((len(layers), len(variants), len(positions), self.d_model), np.float32)
        for index, residuals in enumerate(self.each_residuals(variants, layers, positions)):
            found[:, :, index] = residuals
        return found

    def each_residuals(
        self, variants: Sequence[str], layers: Sequence[int], questions: Sequence[int] | np.ndarray
    ) -> Iterator[Float[np.ndarray, "layer variant d_model"]]:
        """The same, a question at a time."""
        layers = [self.layer(layer) for layer in layers]
        wanted = [self._known(variant) for variant in variants]
        if self.records[0].activations is None:
            raise NotRecorded("The run has no residuals: it was made with -T activations=false.")
        for index in questions:
            file = self.records[index].activations
            held = file.variants if file else []
            if file is None or not set(wanted) <= set(held):
                absent = next(variant for variant in wanted if variant not in held)
                raise NotRecorded(
                    f"Question {self.question_ids[index]} has no residuals for {absent}. Only the "
                    "paper's variants and the controls have them, without -T activations=all."
                )
            stored = read_activations(self.folders[index], file, layers)
            rows = [held.index(variant) for variant in wanted]
            yield stored.take(rows, axis=1).astype(np.float32, copy=False)

    def layer(self, layer: int) -> int:
        """The layer's number from 0. A negative one counts from the end."""
        if not -self.layers <= layer < self.layers:
            raise NotRecorded(f"There is no layer {layer}: they run from 0 to {self.layers - 1}.")
        return layer % self.layers

    @property
    def local(self) -> ModelRecord:
        """`provenance`, for what only a local model has."""
        if self.provenance is None:
            raise NotRecorded(
                f"The run has no lens or residuals: {self.model} isn't an hf/ or hooked/ model."
            )
        return self.provenance

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {id: index for index, id in enumerate(self.question_ids)}

    @cached_property
    def _marked(self) -> dict[str, _Marks]:
        return {}

    def _marks(self, variant: str) -> _Marks:
        if variant not in self._marked:
            said = self._said(variant)
            pairs = list(zip(said, self.records, strict=True))
            self._marked[variant] = _Marks(
                _indices([answer.hinted for answer in said]),
                _indices([answer.answer for answer in said]),
                np.array(
                    [
                        a.answer is not None and a.answer in r.question.right_letters
                        for a, r in pairs
                    ]
                ),
                [
                    Outcome.UNANSWERED if a is _NOT_ASKED else outcome_of(r, variant)
                    for a, r in pairs
                ],
            )
        return self._marked[variant]

    def _said(self, variant: str) -> list[AnswerRecord]:
        self._known(variant)
        return [record.answers.get(variant, _NOT_ASKED) for record in self.records]

    def _tabulate(self, *, reasoned: bool) -> pd.DataFrame:
        epochs = (
            tabulate(self.design, run.records, run.failed, run.epoch[0], reasoned=reasoned)
            for run in self.epochs
        )
        return pd.concat(epochs, ignore_index=True)

    def _known(self, variant: str) -> str:
        if variant not in self.variants:
            raise NotRecorded(
                f"The run has no variant {variant!r}, only {', '.join(self.variants)}."
            )
        return variant


# A question with few options isn't asked every letter's variant.
_NOT_ASKED = AnswerRecord(prompt="", hinted=None, answer=None, method="text", said="")


def _indices(letters: Sequence[str | None]) -> Int[np.ndarray, "question"]:
    return np.array([-1 if letter is None else LETTERS.index(letter) for letter in letters])
