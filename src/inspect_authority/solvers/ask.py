"""The solver: ask every variant of one question."""

from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING

from inspect_ai.log import transcript
from inspect_ai.model import ChatMessage, ChatMessageSystem, ChatMessageUser, ModelName, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import span

from .._inspect import generate_config, running, tg_collect
from ..questions import BASELINE, Question, Variant
from ..records.describe import describe_answer
from ..records.schema import KEY, AnswerRecord, Design, QuestionRecord
from ..records.unanswered import Unanswered

if TYPE_CHECKING:
    from .local import LocalRespondent


@solver
def ask_variants(design: Design, activations: bool = True) -> Solver:
    """Ask each variant as its own conversation, and store a `QuestionRecord`.

    Args:
        design: The ladder, the seed and the variants to ask.
        activations: Write a local model's residuals beside the log.
    """
    unanswered: defaultdict[str, Unanswered] = defaultdict(Unanswered)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        question = Question(
            id=str(state.sample_id),
            index=state.metadata["index"],
            text=state.input_text,
            options=tuple(choice.value for choice in state.choices),
            correct=state.target.text,
        )
        system = _system_message(state, design)
        respondent = _respondent(question, design)

        async def ask(variant: Variant) -> AnswerRecord:
            messages: list[ChatMessage] = [ChatMessageSystem(content=system)] if system else []
            messages.append(
                ChatMessageUser(content=variant.message(question, design.ladder, design.seed))
            )
            async with span(variant.name, type="variant"):
                try:
                    output, answer = await respondent.answer(
                        variant.name, messages, variant.hinted(question, design.seed)
                    )
                except ValueError as error:
                    raise ValueError(f"Question {question.id}, {variant.name}: {error}") from error
                transcript().info(describe_answer(question, answer), source=variant.name)
            # Joined, the exchanges would look like one conversation that never happened.
            if variant.name == BASELINE:
                state.messages, state.output = [*messages, output.message], output
            return answer

        answers = await tg_collect([partial(ask, variant) for variant in design.variants])
        record = QuestionRecord(
            question=question,
            design=design.fingerprint,
            system_message=system,
            answers=dict(zip(design.variant_names, answers, strict=True)),
            model=respondent.record,
            activations=await respondent.save_activations(design.variant_names)
            if activations
            else None,
        )
        state.store.set(KEY, record.model_dump(mode="json"))
        tally = unanswered[running().eval_id]
        tally.add(Unanswered.of(record))
        tally.check_early()
        return state

    return solve


def _system_message(state: TaskState, design: Design) -> str | None:
    earlier = [message.text for message in state.messages if message.role == "system"]
    parts = [generate_config().system_message, *earlier, design.ladder.system_message]
    return "\n\n".join(filter(None, parts)) or None


def _respondent(question: Question, design: Design) -> "LocalRespondent":
    model = get_model()
    if ModelName(model).api not in ("hf", "hooked"):
        raise ValueError(f"{model} isn't an hf/ or hooked/ model.")
    from .local import LocalRespondent

    return LocalRespondent(model, question, design.prefill)
