"""Ask a local model through the engine, with each request logged as a normal model event."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, proxy

from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    Logprob,
    Logprobs,
    Model,
    ModelOutput,
    ModelUsage,
    TopLogprob,
    get_model,
)

from ..engine.chat import Messages
from ..engine.engine import Engine, Prompt, Reading
from ..engine.generation import Generation
from ..engine.tree import Tokens
from .batcher import Batcher
from .decoding import decoding, reply
from .hooked import Responder, local_api, responder
from .messages import chat_messages
from .weights import borrow

# The batcher bounds the work, so Inspect's limit on connections must not hold requests back.
# A cached reply would have no residuals, and might come from other weights.
_UNLIMITED = GenerateConfig(max_connections=100_000, cache=False)
_ONE_TOKEN = _UNLIMITED.merge(GenerateConfig(max_tokens=1))


class PromptTooLong(ValueError):
    """The model's context can't hold a prompt."""


@dataclass(frozen=True)
class NextToken:
    """What the model is about to say after one conversation."""

    prompt: str
    tokens: Tokens
    reading: Reading
    likeliest: list[tuple[str, float]]


class LocalModel:
    """A model whose weights are here, for the length of one evaluation."""

    def __init__(self, model: Model) -> None:
        weights = borrow(model)
        self.record = weights.record
        self._chat = weights.chat
        self._own_settings = weights.model.generation_config
        self._batcher = Batcher(partial(Engine, weights.model, weights.dtype))
        self._engine = self._batcher.engine
        self._logged = get_model(f"hooked/{model.name}", memoize=False, hf_model=proxy(model))
        self._token_texts: dict[int, str] = {}

    async def read(
        self, conversations: Sequence[Messages], letters: str, prefills: Sequence[str]
    ) -> list[NextToken]:
        """Each conversation after each prefill in turn, as one tree. Nothing is logged."""
        encoded = [each for prefill in prefills for each in self._encode(conversations, prefill)]
        spellings = self._chat.spellings(letters)
        readings = await self._batcher.read([Prompt(tokens, spellings) for _, tokens in encoded])
        if not all(reading.finite for reading in readings):
            raise self._not_finite()
        return [
            NextToken(*prompt, reading, [(self._text(t), p) for t, p in reading.top_tokens.items()])
            for prompt, reading in zip(encoded, readings, strict=True)
        ]

    async def request(
        self, conversations: Sequence[Messages], letters: str, prefill: str, shown: int
    ) -> tuple[ModelOutput, list[NextToken]]:
        """`read`, logged as one model event, since Inspect spends more on an event than a GPU does
        on a question. The event holds conversation `shown`, and counts the tokens of all.
        """
        found: list[NextToken] = []

        async def respond(_input: list[ChatMessage], _config: GenerateConfig) -> ModelOutput:
            found[:] = await self.read(conversations, letters, [prefill])
            likeliest = found[shown].likeliest
            top = [TopLogprob(token=text, logprob=math.log(p)) for text, p in likeliest if p > 0]
            output = ModelOutput.from_content(self._logged.name, prefill + top[0].token)
            output.choices[0].logprobs = Logprobs(
                content=[Logprob(token=top[0].token, logprob=top[0].logprob, top_logprobs=top)]
            )
            read = sum(len(each.tokens) for each in found)
            output.usage = ModelUsage(
                input_tokens=read, output_tokens=len(found), total_tokens=read + len(found)
            )
            return output

        return await self._call(respond, conversations[shown], _ONE_TOKEN), found

    async def write(
        self, messages: Messages, config: GenerateConfig, thinking: bool, group: Hashable
    ) -> tuple[ModelOutput, str]:
        """A whole reply, and the prompt that it follows."""
        [(prompt, tokens)] = self._encode([messages], "", thinking)

        async def respond(_input: list[ChatMessage], _config: GenerateConfig) -> ModelOutput:
            context = self._engine.context_length
            left = None if context is None else context - len(tokens) + 1
            settings = decoding(config, self._own_settings, self._chat, thinking, left)
            generation = Generation(tokens, settings, group)
            try:
                await self._batcher.write(generation)
            except FloatingPointError:
                raise self._not_finite() from None
            return reply(self._logged.name, prompt, generation, self._chat, config.stop_seqs or [])

        return await self._call(respond, messages, config.merge(_UNLIMITED)), prompt

    async def _call(
        self, respond: Responder, messages: Messages, config: GenerateConfig
    ) -> ModelOutput:
        token = responder.set(respond)
        try:
            return await self._logged.generate(chat_messages(messages), config=config)
        finally:
            responder.reset(token)

    def _encode(
        self, conversations: Sequence[Messages], prefill: str, thinking: bool = False
    ) -> list[tuple[str, Tokens]]:
        encoded = self._chat.encode_all(conversations, prefill, thinking=thinking)
        longest, limit = max(len(tokens) for _, tokens in encoded), self._engine.context_length
        if limit is not None and longest > limit:
            raise PromptTooLong(
                f"a prompt has {longest:,} tokens, and the context of {self.record.name} holds "
                f"{limit:,}. Prompts are never cut. Shorten the question, or go on without it "
                "using --no-fail-on-error."
            )
        return encoded

    def _text(self, token: int) -> str:
        if token not in self._token_texts:
            self._token_texts[token] = self._chat.decode([token])
        return self._token_texts[token]

    def _not_finite(self) -> ValueError:
        return ValueError(
            f"{self.record.name} gave NaN or infinite logits in {self.record.dtype}. Check its "
            "weights. If float16 overflowed, use -M dtype=bfloat16 or -M dtype=float32."
        )


# By the torch model and not by name, which two sets of weights can share. An entry goes when its
# model does, so that it keeps no weights alive.
_in_use: WeakKeyDictionary[Any, dict[str, LocalModel]] = WeakKeyDictionary()


def local_model(model: Model, eval_id: str) -> LocalModel:
    """Each evaluation borrows afresh, so it sees the model as it is when the evaluation starts."""
    api: Any = local_api(model)
    evaluations = _in_use.setdefault(api.model, {})
    if eval_id not in evaluations:
        evaluations[eval_id] = LocalModel(model)
    return evaluations[eval_id]
