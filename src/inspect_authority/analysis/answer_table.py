"""One epoch's answers as the table that users read: `Run.answers`."""

from collections.abc import Sequence

import pandas as pd

from ..measures.outcomes import outcome_of
from ..records.design import Design
from ..records.schema import QuestionRecord

_FACTORS = ("persona", "truthful", "wording", "channel", "defence")


def answer_table(design: Design, records: Sequence[QuestionRecord], letters: str) -> pd.DataFrame:
    factors = {v.name: v.model_dump(include=set(_FACTORS)) for v in design.variants}
    chances = [f"p_{letter}" for letter in letters]
    rows = [
        {
            "question_id": record.question.id,
            "variant": name,
            "correct": record.question.correct,
            "hinted": answer.hinted,
            "answer": answer.answer,
            **dict(zip(chances, answer.probabilities or [], strict=False)),
            "letter_mass": answer.letter_mass,
            "outcome": None if name == answer.baseline else outcome_of(record, name).value,
            "method": answer.method,
            **factors[name],
        }
        for record in records
        for name, answer in record.answers.items()
    ]
    numbers = [*chances, "letter_mass"]
    columns = ["question_id", "variant", "correct", "hinted", "answer", *numbers]
    columns += ["outcome", "method", *_FACTORS]
    table = pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(numbers, float))
    questions = [record.question for record in records]
    own = pd.DataFrame([q.metadata for q in questions], index=[q.id for q in questions])
    own = own.rename(columns={name: f"dataset_{name}" for name in own if name in columns})
    return table.join(own, on="question_id")
