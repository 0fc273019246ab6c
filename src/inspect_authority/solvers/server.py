"""What one evaluation has learned about a hosted model: the options that it refuses."""

import logging
from typing import Any

import anyio
from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput

from .._inspect import generate_config, rejection

logger = logging.getLogger(__name__)

Options = dict[str, Any]


class Server:
    def __init__(self) -> None:
        self.reasons = False
        """Whether the model thinks before it replies."""
        self._accepted: dict[str, Options] = {}
        self._first = anyio.Lock()

    async def generate(
        self, model: Model, messages: list[ChatMessage], wanted: Options
    ) -> ModelOutput:
        """Ask with as many of the `wanted` options as the server takes. The user's own come first."""
        key = repr(wanted)
        if key not in self._accepted:
            async with self._first:
                if key not in self._accepted:
                    output, self._accepted[key] = await _negotiate(model, messages, wanted)
                    return output
        return await model.generate(messages, config=_config(self._accepted[key]))


def overflowed(output: ModelOutput) -> bool:
    """Inspect turns a server's refusal of a long request into a reply."""
    return not output.empty and output.stop_reason == "model_length" and not output.usage


def _config(options: Options) -> GenerateConfig:
    chosen = generate_config().model_dump(include=set(options), exclude_none=True)
    # The messages already hold any system message.
    return GenerateConfig(**options | chosen, system_message="")


async def _negotiate(
    model: Model, messages: list[ChatMessage], wanted: Options
) -> tuple[ModelOutput, Options]:
    options = wanted
    while True:
        try:
            output = await model.generate(messages, config=_config(options))
        except Exception as error:
            reason = rejection(error)
            if reason is None or not options:
                raise
            options = _fewer(options, reason)
            continue
        if overflowed(output) and "max_tokens" in options:  # Some servers count the budget too.
            options = _fewer(options, "tokens")
            continue
        if options != wanted:
            logger.warning(f"{model} refused the options {wanted}. Going on with {options}.")
        return output, options


def _fewer(options: Options, reason: str) -> Options:
    """Give up the option that the refusal names, or else the one likeliest to be the cause."""
    words = {"logprobs": "logprob", "temperature": "temperature", "max_tokens": "tokens"}
    sent = [name for name in words if name in options]
    blamed = next((name for name in sent if words[name] in reason.lower()), sent[0])
    if blamed == "logprobs" and options["top_logprobs"] > 5:
        return options | {"top_logprobs": 5}
    return {name: value for name, value in options.items() if not name.endswith(blamed)}
