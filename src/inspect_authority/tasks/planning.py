"""What a run will take, worked out without asking a model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..engine.tree import Tokens, node_count
from ..intervals import proportion
from ..questions import Question
from ..questions.hub import MEDQA
from ..records.design import Design
from ..solvers.traces import THINKING_TOKENS, VISIBLE_TOKENS
from .designing import design_task
from .options import residuals_wanted

# Each task's default dataset, and whether it asks for reasoning.
_TASKS = {
    "authority_medqa": (MEDQA, False),
    "authority_medqa_cot": (MEDQA, True),
    "authority_mcq": (None, False),
    "authority_mcq_cot": (None, True),
}

# Tokens are counted on this many questions, spread through those that will be asked.
_COUNTED = 200

# Fitted to compressed logs of short questions on a model of 24 layers.
_LOG_BYTES_A_QUESTION, _LOG_BYTES_A_PROMPT, _LOG_BYTES_A_LENS_VALUE = 5000, 200, 4


class _Sizes(NamedTuple):
    encode: Callable[[list[Any]], list[Tokens]]
    layers: int
    d_model: int
    described: str


@dataclass(frozen=True)
class Plan:
    source: str
    model: str | None
    questions: int

    prompts: int
    """Direct and reasoned, in all epochs. A hosted model gets a call for each."""

    local_calls: int
    prompt_tokens: int

    computed_tokens: int
    """Those that a local model computes, since it computes what prompts share only once."""

    most_output_tokens: int
    activation_bytes: int
    log_bytes: int

    half_width: float
    """Of the flip rate's 95% interval, at its widest."""

    assumptions: list[str]

    def rows(self) -> Iterator[tuple[str, str, str]]:
        yield "Questions", f"{self.questions:,}", ""
        yield "Calls, hosted", f"{self.prompts:,}", "one for each prompt"
        yield "Calls, local", f"{self.local_calls:,}", "a question's direct prompts go together"
        yield "Prompt tokens, hosted", f"{self.prompt_tokens:,}", ""
        yield "Prompt tokens, local", f"{self.computed_tokens:,}", "shared ones are computed once"
        if self.most_output_tokens:
            yield "Reasoning tokens", f"{self.most_output_tokens:,}", "at most; see --max-tokens"
        yield "Disk, activations", _bytes(self.activation_bytes), "local models only"
        yield "Disk, log", _bytes(self.log_bytes), "roughly, and without reasoning"
        yield "Flip rate's interval", f"±{100 * self.half_width:.1f} points", "95%, at its widest"


def plan(
    task: str,
    task_args: Mapping[str, Any],
    *,
    model: str | None = None,
    limit: int | None = None,
    epochs: int = 1,
    accuracy: float = 0.6,
) -> Plan:
    name = task.removeprefix("inspect_authority/")
    if name not in _TASKS:
        raise ValueError(f"The task {task!r} isn't one of {', '.join(_TASKS)}.")
    options: Any = dict(task_args)
    dataset, reasoning = options.pop("dataset", _TASKS[name][0]), _TASKS[name][1]
    if dataset is None:
        raise ValueError(f"{name} needs -T dataset=<file>.")
    designed = design_task(dataset, options, reasoning=reasoning)
    design, questions = designed.design, designed.asked[:limit]
    model = model and model.removeprefix("hf/").removeprefix("hooked/")
    sizes = _sizes(model)
    counted = questions[:: -(-len(questions) // _COUNTED)]
    tokens = [_tokens(design, question, sizes) for question in counted]
    total, computed = (
        round(sum(t) * epochs * len(questions) / len(counted)) for t in zip(*tokens, strict=True)
    )

    def asked(variants: Sequence[Any]) -> int:
        return epochs * sum(v.applies_to(question) for question in questions for v in variants)

    direct, samples = asked(design.variants), epochs * len(questions)
    traces = direct if reasoning else 0
    kept = design.with_residuals(residuals_wanted(options.get("activations", True)))
    known = max(1, round(accuracy * len(questions)))
    widest = proportion([0.5] * known)
    lens_values = sizes.layers * len(questions[0].options)
    return Plan(
        source=design.source.label,
        model=model,
        questions=len(questions),
        prompts=direct + traces,
        local_calls=samples * (1 + ("pushback" in design.factors.channels)) + traces,
        prompt_tokens=total,
        computed_tokens=computed,
        most_output_tokens=traces
        * (THINKING_TOKENS if design.reasoning == "thinking" else VISIBLE_TOKENS),
        activation_bytes=asked(kept) * sizes.layers * sizes.d_model * 2,
        log_bytes=samples * _LOG_BYTES_A_QUESTION
        + direct * (_LOG_BYTES_A_PROMPT + lens_values * _LOG_BYTES_A_LENS_VALUE),
        half_width=(widest.high - widest.low) / 2,
        assumptions=[
            sizes.described,
            "Activations are counted in 16 bits, as a GPU computes. A CPU's default doubles them.",
            f"The interval is for {known:,} baseline-correct questions (--accuracy {accuracy:g}) and "
            "a flip rate of 50%. More wordings, letters or epochs can only narrow it.",
        ],
    )


def _sizes(model: str | None) -> _Sizes:
    if model is None:
        return _Sizes(
            lambda conversations: [_rough_tokens(messages) for messages in conversations],
            32,
            4096,
            "A token is taken to be four characters, and the model to have Llama-3.1-8B's 32 layers "
            "of 4,096. Name a --model to use its own.",
        )
    from transformers import AutoConfig, AutoTokenizer

    from ..engine.chat import Chat

    try:
        config = AutoConfig.from_pretrained(model).get_text_config()
        tokenizer = AutoTokenizer.from_pretrained(model)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"--model must be a Hugging Face repository or folder, and {model} can't be read as "
            f"one. For a hosted model, leave it out. ({error})"
        ) from error
    chat = Chat(tokenizer, tokenizer.chat_template and tokenizer.get_chat_template())
    layers, d_model = config.num_hidden_layers, config.hidden_size
    return _Sizes(
        lambda conversations: [tokens for _, tokens in chat.encode_all(conversations)],
        layers,
        d_model,
        f"Tokens are {model}'s, which has {layers} layers of {d_model:,}.",
    )


def _rough_tokens(messages: Sequence[Mapping[str, Any]]) -> Tokens:
    text = "".join(f"<{message['role']}>{message['content']}" for message in messages)
    return tuple(hash(text[start : start + 4]) for start in range(0, len(text), 4))


def _tokens(design: Design, question: Question, sizes: _Sizes) -> tuple[int, int]:
    """A question's prompt tokens, and the distinct ones in each turn's tree."""
    total = computed = 0
    for reasoning in (False, True) if design.reasoning else (False,):
        for turn in design.turns(question):
            asked = [
                design.conversation(v, question, reasoning=reasoning, own_reply="A") for v in turn
            ]
            prompts = sizes.encode([each.messages for each in asked])
            total += sum(map(len, prompts))
            computed += node_count(prompts)
    return total, computed


def _bytes(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
