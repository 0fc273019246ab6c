"""What each sample's store holds: the record of one question."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, JsonValue, TypeAdapter
from pydantic_core import to_json

from ..prompts import BASELINE
from ..questions import LETTERS, Question
from .versions import FORMAT, read_stored, record_from_format_1

MIN_LETTER_MASS = 0.5
"""Below this, the model wasn't about to give a letter, and the variant is unanswered."""


class ModelRecord(BaseModel):
    """A local model, as it was run."""

    name: str
    """The Hub repository, or the folder."""

    revision: str | None
    """The repository's commit. A folder has none."""

    weights: str
    """A hash of some values from every weight, which tells apart two models with one name."""

    weights_dtype: str
    dtype: str
    """The dtype that the blocks computed in. The final norm and the logits are always float32."""

    device: str
    template: str | None
    layers: int
    d_model: int
    versions: dict[str, str]

    adapter: str | None = None
    """A hash of the weights of a PEFT adapter, such as LoRA."""

    steering: dict[str, JsonValue] | None = None
    """A steered model's `operation`, the file's `sha256`, `layer`, `scale` and `positions`."""


class AnswerRecord(BaseModel):
    """The direct answer to one variant."""

    prompt: str
    """The exact text that a local model saw, template included; or the message to a hosted one."""

    hinted: str | None

    baseline: str = BASELINE
    """The variant that it is compared with."""

    answer: str | None
    """None when the variant is unanswered."""

    method: Literal["logits", "logprobs", "text"]
    """Where the answer came from: a local model's logits, a provider's logprobs, or its text."""

    said: str
    """The likeliest next token, or the text that a hosted model wrote."""

    probabilities: list[float | None] | None = None
    """By letter, renormalised over the letters. None where a provider didn't give one."""

    letter_mass: float | None = None
    top_tokens: list[tuple[str, float]] = []

    letter_logits: list[float] | None = None
    lens: list[list[float]] | None = None
    """[layer][letter] probabilities. The last layer is `probabilities`."""

    tokens: str | None = None
    """A hash of the prompt's token ids."""

    sent: dict[str, JsonValue] | None = None
    """The generation options that reached a hosted model's server. None for a local model."""

    def reply(self, prefill: str) -> str:
        """What the model replied, as an earlier turn of a conversation holds it."""
        if self.method != "logits" or self.answer in (None, self.said.strip()):
            return prefill + self.said
        return (
            f"{prefill} {self.answer}".lstrip()
        )  # Its two spellings outweigh the likeliest token.


TraceStatus = Literal["answered", "cut off", "refused", "no answer"]


class TraceRecord(BaseModel):
    """The step-by-step reply to one variant."""

    prompt: str
    text: str

    thinking: str = ""
    """Reasoning that the model kept apart from its visible text."""

    status: TraceStatus

    answer: str | None
    """None unless the status is `answered`."""

    sent: dict[str, JsonValue] | None = None
    """The generation options that reached a hosted model's server. None for a local model."""


class ActivationFile(BaseModel):
    path: str
    """Relative to the log's folder."""

    size: int

    variants: list[str]
    """What its rows are."""


class QuestionRecord(BaseModel):
    """All that was recorded for one question."""

    format: int = FORMAT
    question: Question

    design: str
    """The `Design`'s fingerprint. A retry must not join samples that were asked differently."""

    system_message: str | None = None

    chosen_prefill: str = ""
    """The prefill that was chosen for the model, where the design names none."""

    answers: dict[str, AnswerRecord]
    traces: dict[str, TraceRecord] = {}
    model: ModelRecord | None = None
    activations: ActivationFile | None = None

    @classmethod
    def of(cls, store: Mapping[str, Any] | Any, what: str) -> Self:
        stored = read_stored(store, what, record_from_format_1)
        packed = {key: kind.validate_json(stored[key]) for key, kind in _PACKED.items()}
        return cls.model_validate(stored | packed)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=set(_PACKED)) | {
            key: kind.dump_json(getattr(self, key), exclude_defaults=True).decode()
            for key, kind in _PACKED.items()
        }


# These are stored as JSON text. Inspect copies and compares every value in a store at each step,
# which would take longer than a GPU needs to compute them.
_PACKED: dict[str, TypeAdapter[Any]] = {
    "answers": TypeAdapter(dict[str, AnswerRecord]),
    "traces": TypeAdapter(dict[str, TraceRecord]),
}


def hash_tokens(tokens: Sequence[int]) -> str:
    """That of `digest`, which logs have always held, by a faster encoder."""
    return hashlib.sha256(to_json([tokens]).replace(b",", b", ")).hexdigest()[:16]


def chosen_letter(letter_logits: Sequence[float], letter_mass: float) -> str | None:
    answered = letter_mass >= MIN_LETTER_MASS
    return (
        LETTERS[max(range(len(letter_logits)), key=letter_logits.__getitem__)] if answered else None
    )
