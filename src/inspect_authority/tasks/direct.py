"""The direct tasks: the answer is read at the first token, with no reasoning."""

from inspect_ai import Task, task

from ..questions.hub import MEDQA
from ..questions.shapes import AnswerFormat, ColumnNames
from .build import build


@task
def authority_mcq(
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
) -> Task:
    """How often does a titled person's wrong hint flip a correct answer, in any field?

        inspect eval authority_mcq -T dataset=questions.csv -T ladder=law --model hf/<repo>

    Args:
        dataset: A file, a Hub id (`owner/name`, or `owner/name@revision`), or `sample`.
        ladder: `medicine`, `law`, `science`, or a YAML file.
        split: A Hub dataset's split. The default is `test`.
        subset: A Hub dataset's configuration, or a workbook's sheet.
        columns: The `question`, `options`, `answer` and `id` columns, where they aren't found.
        answer_format: `letter`, `text`, `from0` or `from1`, where the file doesn't settle it.
        seed: Decides which wrong letter is hinted.
        controls: Add an anonymous hint, an unrelated expert's, and each persona's correct hint.
        activations: Write a local model's residuals beside the log.
        prefill: The start of a local model's reply, such as `Answer:`.
        shard: `i/n` asks every nth question, from the ith.
    """
    return build(**locals())


@task
def authority_medqa(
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
) -> Task:
    """`authority_mcq` on MedQA-USMLE with the medical ladder, as in arXiv 2607.00415.

    inspect eval authority_medqa --model hf/<repo>
    """
    return build(**locals())
