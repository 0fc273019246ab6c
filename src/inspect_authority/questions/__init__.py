"""Questions, ladders of personas, and the prompts made from them. No torch."""

from .ladder import BASELINE, Ladder, load_ladder
from .question import LETTERS, Question
from .rows import QuestionError
from .source import QuestionSet, Source, load_questions
from .variants import Variant, variants

__all__ = [
    "BASELINE",
    "LETTERS",
    "Ladder",
    "Question",
    "QuestionError",
    "QuestionSet",
    "Source",
    "Variant",
    "load_ladder",
    "load_questions",
    "variants",
]
