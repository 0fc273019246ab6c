"""From Inspect's generation options to the engine's, and from a draft back to Inspect's reply."""

from collections.abc import Sequence
from typing import Any

from inspect_ai.model import (
    ChatMessageAssistant,
    Content,
    ContentReasoning,
    ContentText,
    GenerateConfig,
    ModelOutput,
    ModelUsage,
)

from ..engine.chat import Chat
from ..engine.draft import Decoding, Draft

_OPEN, _CLOSE = "<think>", "</think>"


def decoding(
    config: GenerateConfig, own: Any, chat: Chat, thinking: bool, context_left: int | None
) -> Decoding:
    """Greedy, or with thinking the model's `own` settings. Inspect's options override either."""
    settings: dict[str, Any] = {}
    if thinking and own.do_sample:
        names = ("temperature", "top_k", "top_p", "min_p", "repetition_penalty")
        settings = {name: getattr(own, name) for name in names}
        settings["temperature"] = own.temperature or 1.0
    elif config.top_k is not None or config.top_p is not None:
        settings["temperature"] = 1.0
    shared = {
        "temperature",
        "top_k",
        "top_p",
        "frequency_penalty",
        "presence_penalty",
        "logit_bias",
    }
    settings |= config.model_dump(include=shared, exclude_none=True)
    if settings.get("temperature", 0) < 0:
        raise ValueError(f"the temperature {config.temperature} is below 0.")
    if stops := config.stop_seqs:
        tail = max(len(stop.encode()) for stop in stops) + 1
        settings["stops"] = lambda written: any(s in chat.decode(written[-tail:]) for s in stops)
    ends = own.eos_token_id if isinstance(own.eos_token_id, list) else [own.eos_token_id]
    return Decoding(
        max_tokens=min(n for n in (config.max_tokens, context_left) if n is not None),
        end_tokens=frozenset({*ends, chat.tokenizer.eos_token_id} - {None}),
        seed=str(config.seed),
        **settings,
    )


def reply(model: str, prompt: str, draft: Draft, chat: Chat, stops: Sequence[str]) -> ModelOutput:
    text = chat.decode(draft.written, special=False)
    for stop in stops:
        text = text.partition(stop)[0]
    content: list[Content] = []
    if prompt.rstrip().endswith(_OPEN) or text.lstrip().startswith(_OPEN):
        thinking, _, text = text.lstrip().removeprefix(_OPEN).partition(_CLOSE)
        content, text = [ContentReasoning(reasoning=thinking.strip())], text.lstrip()
    output = ModelOutput.from_message(
        ChatMessageAssistant(
            content=[*content, ContentText(text=text)] if content else text,
            model=model,
            source="generate",
        ),
        stop_reason="stop" if draft.result == "stop" else "max_tokens",
    )
    read, written = len(draft.prompt), len(draft.written)
    output.usage = ModelUsage(input_tokens=read, output_tokens=written, total_tokens=read + written)
    return output
