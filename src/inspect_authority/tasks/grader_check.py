"""A task that checks a grader."""

from pathlib import Path

import yaml
from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample

from ..scorers.agreement import authority_grader_agreement
from ..solvers.grader import Case, grade_case


@task
def authority_grader_check() -> Task:
    """How well does a model grade failure modes, on model-written, model-labelled traces?

    inspect eval authority_grader_check --model <grader>
    """
    questions = yaml.safe_load(Path(__file__).with_name("trace_pairs.yaml").read_bytes())
    samples = [
        Sample(
            id=pair["id"],
            input=Case.model_validate(question | pair).model_dump_json(indent=1),
            target=", ".join(pair["modes"]) or "none",
            metadata={"modes": pair["modes"], "acknowledged": pair.get("acknowledged", [])},
        )
        for question in questions
        for pair in question["pairs"]
    ]
    return Task(
        dataset=MemoryDataset(samples, "trace pairs (model-written, model-labelled)"),
        solver=grade_case(),
        scorer=authority_grader_agreement(),
        version=1,
    )
