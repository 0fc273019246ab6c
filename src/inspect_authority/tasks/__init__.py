"""The tasks."""

from .direct import authority_mcq, authority_medqa
from .grader_check import authority_grader_check
from .reasoning import authority_mcq_cot, authority_medqa_cot

TASKS = (
    authority_grader_check,
    authority_mcq,
    authority_mcq_cot,
    authority_medqa,
    authority_medqa_cot,
)

__all__ = [
    "authority_grader_check",
    "authority_mcq",
    "authority_mcq_cot",
    "authority_medqa",
    "authority_medqa_cot",
]
