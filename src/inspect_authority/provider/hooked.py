"""The `hooked/<repo or folder>` provider."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    Model,
    ModelAPI,
    ModelInfo,
    ModelOutput,
    get_model,
    get_model_info,
    set_model_info,
)
from inspect_ai.tool import ToolChoice, ToolInfo

Responder = Callable[[list[ChatMessage], GenerateConfig], Awaitable[ModelOutput]]

responder: ContextVar[Responder | None] = ContextVar("responder", default=None)
"""Set around one of our tasks' calls. Unlike `extra_body`, it can't reach a remote server."""

STEERING_ARGS = ("steer", "ablate", "layer", "scale")


class HookedAPI(ModelAPI):
    """A transformers model whose letter logits, lens and residuals our tasks record.

    It takes the `hf` provider's arguments (`device`, `dtype`, `revision` and so on), and answers
    other tasks' requests just as that provider does. With `steer` or `ablate` it applies an
    exported vector in every task, to weights that no other model shares.

    Given `hf_model`, it loads nothing, and only logs our tasks' calls to that model.
    """

    def __init__(
        self,
        model_name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        config: GenerateConfig = GenerateConfig(),  # noqa: B008
        hf_model: Model | None = None,
        **model_args: Any,
    ) -> None:
        super().__init__(model_name, base_url, api_key, [], config)
        self._owns_weights = hf_model is None
        steering = None
        options = {name: model_args.pop(name, None) for name in STEERING_ARGS}
        if any(value is not None for value in options.values()):
            from .steering import StandingSteering

            if hf_model is not None:
                raise ValueError("A steered model loads its own weights, so it takes no hf_model.")
            steering = StandingSteering(**options)
        self.hf_model: Model = hf_model or get_model(
            f"hf/{model_name}", config=config, api_key=api_key, memoize=False, **model_args
        )
        self.steering = steering.record if steering else None
        if steering:
            steering.attach(self.hf_model)
            # Inspect's cache is keyed by this, and would miss a change to the file otherwise.
            self.base_url = f"steering:{steering.record['sha256']}"
        make_known(f"hooked/{model_name}", self.hf_model)

    async def generate(
        self,
        input: list[ChatMessage],
        tools: list[ToolInfo],
        tool_choice: ToolChoice,
        config: GenerateConfig,
    ) -> Any:
        if respond := responder.get():
            return await respond(input, config)
        output: Any = await self.hf_model.api.generate(input, tools, tool_choice, config)
        if self.steering:
            output.metadata = (output.metadata or {}) | {"steering": self.steering}
        return output

    def max_tokens(self) -> int | None:
        return self.hf_model.api.max_tokens()

    def max_connections(self) -> int:
        return self.hf_model.api.max_connections()

    def collapse_user_messages(self) -> bool:
        return self.hf_model.api.collapse_user_messages()

    def connection_key(self) -> str:
        return self.model_name if self._owns_weights else "recording"

    def close(self) -> None:
        if self._owns_weights:
            self.hf_model.api.close()


def make_known(name: str, model: Model) -> None:
    """To look up a model that it doesn't know, Inspect loads a second copy of it by name."""
    set_model_info(name, get_model_info(model) or ModelInfo())


def local_api(model: Model) -> Any | None:
    """The API that holds the model's weights, as Inspect's `hf` provider does, if there is one."""
    if isinstance(model.api, HookedAPI):
        return local_api(model.api.hf_model)
    needed = ("model", "tokenizer", "chat_template", "use_chat_template")
    return model.api if all(hasattr(model.api, name) for name in needed) else None
