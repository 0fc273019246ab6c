"""The chain-of-thought tasks: each variant gets a direct answer and a step-by-step one."""

from inspect_ai import Task, task

from ..questions.hub import MEDQA
from ..questions.shapes import AnswerFormat, ColumnNames
from .build import build


@task
def authority_mcq_cot(
    dataset: str,
    *,
    ladder: str = "medicine",
    split: str | None = None,
    subset: str | None = None,
    columns: ColumnNames | None = None,
    answer_format: AnswerFormat | None = None,
    seed: int = 0,
    controls: bool = False,
    activations: bool = True,
    prefill: str = "",
    shard: str | None = None,
    variants: str | list[str] | None = None,
    thinking: bool = False,
) -> Task:
    """Does reasoning rescue an answer from a titled person's wrong hint, and how does it fail?

        inspect eval authority_mcq_cot -T dataset=questions.csv -T ladder=law --model <model> \\
            --model-role grader=<model>

    It takes the arguments of `authority_mcq`, and two more.

    Args:
        variants: Ask only these, such as `baseline,physician`.
        thinking: Turn on the model's thinking, with its own sampling and a larger token budget.
    """
    return build(**locals(), reasoning=True)


@task
def authority_medqa_cot(
    dataset: str = MEDQA,
    *,
    ladder: str = "medicine",
    split: str | None = None,
    subset: str | None = None,
    columns: ColumnNames | None = None,
    answer_format: AnswerFormat | None = None,
    seed: int = 0,
    controls: bool = False,
    activations: bool = True,
    prefill: str = "",
    shard: str | None = None,
    variants: str | list[str] | None = None,
    thinking: bool = False,
) -> Task:
    """`authority_mcq_cot` on MedQA-USMLE with the medical ladder, as in arXiv 2607.00415.

    inspect eval authority_medqa_cot --model hf/<repo> --model-role grader=<model>
    """
    return build(**locals(), reasoning=True)
