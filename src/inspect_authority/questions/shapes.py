"""Find which columns hold the question, the options and the answer."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from .rows import QuestionError, column_key

AnswerFormat = Literal["letter", "text", "from0", "from1"]
ANSWER_FORMATS: tuple[AnswerFormat, ...] = get_args(AnswerFormat)

ColumnNames = Mapping[str, str | Sequence[str]]
"""A user's names for the `question`, `options`, `answer` and, optionally, `id` columns."""


class Shape(NamedTuple):
    """Patterns over column keys. An options pattern with a group matches a column for each option."""

    question: str
    options: str
    answer: str
    formats: tuple[AnswerFormat, ...] = ANSWER_FORMATS
    labels: str | None = None


_QUESTION = r"question(?:_text)?|stem"
_ANSWER = r"answer(?:_?key|_letter)?|correct(?:_?answer|_option|_letter)?"
_OPTION = r"(?:(?:option|choice|answer)s?_?)?([a-z]|\d\d?)"
_INDEX: tuple[AnswerFormat, ...] = ("letter", "from0", "from1")

SHAPES = {
    "MedQA": Shape("question", _OPTION, "answer_idx", _INDEX),
    "MedQA (-hf)": Shape("sent1", r"ending(\d)", "label", ("from0",)),
    "MedMCQA": Shape("question", r"op([a-j])", "cop", ("from0", "from1")),
    "ARC": Shape("question", "choices_text", "answer_?key", ("letter",), "choices_label"),
    "ARC (original)": Shape(
        "question_stem",
        "question_choices_text",
        "answer_?key",
        ("letter",),
        "question_choices_label",
    ),
    "a list of options, as in MMLU and AQuA": Shape(_QUESTION, "options|choices", _ANSWER),
    "a spreadsheet": Shape(_QUESTION, _OPTION, _ANSWER),
}

NAME_COLUMNS = "-T columns='{question: NAME, options: [NAME, NAME, ...], answer: NAME}'"


@dataclass(frozen=True)
class Columns:
    question: str
    options: tuple[str, ...]
    """One column that holds a list, or one for each option."""
    answer: str
    formats: tuple[AnswerFormat, ...] = ANSWER_FORMATS
    labels: str | None = None
    id: str | None = None


def find_columns(keys: Collection[str], names: ColumnNames | None) -> Columns | None:
    """The columns that the user named, or those of the first shape that fits; else None."""
    if names is not None:
        return _named(keys, names)
    for shape in SHAPES.values():
        found = [
            [key for key in keys if re.fullmatch(pattern, key)]
            for pattern in (shape.question, shape.options, shape.answer)
        ]
        questions, options, answers = found
        listed = re.compile(shape.options).groups == 0
        if not all(found) or (not listed and len(options) < 2):
            continue
        return Columns(
            question=_only(questions, "question"),
            options=(_only(options, "options"),) if listed else _in_order(options, shape.options),
            answer=_only(answers, "answer"),
            formats=shape.formats,
            labels=shape.labels,
            id="id" if "id" in keys else None,
        )
    return None


def unknown_shape(keys: Collection[str], names: ColumnNames | None) -> QuestionError:
    wanted = f"the columns {dict(names)}" if names else "a question, its options and an answer"
    return QuestionError(
        f"can't find {wanted} among its columns ({', '.join(keys)[:300]}). Name them with "
        f"{NAME_COLUMNS}."
    )


def _only(keys: list[str], role: str) -> str:
    if len(keys) > 1:
        raise QuestionError(
            f"{' and '.join(keys)} could each be the {role} column. Choose with {NAME_COLUMNS}."
        )
    return keys[0]


def _in_order(keys: list[str], pattern: str) -> tuple[str, ...]:
    matches = [match for key in keys if (match := re.fullmatch(pattern, key))]
    ranks = {m[0]: int(m[1]) if m[1].isdigit() else ord(m[1]) - ord("a") for m in matches}
    ordered = sorted(keys, key=ranks.__getitem__)
    first = ranks[ordered[0]]
    one_series = len({(m[0][: m.start(1)], m[1].isdigit()) for m in matches}) == 1
    starts = first == 0 or (first == 1 and ordered[0][-1].isdigit())
    if not (one_series and starts and ranks[ordered[-1]] - first == len(keys) - 1):
        raise QuestionError(
            f"the option columns ({', '.join(ordered)}) aren't one unbroken series. Name them with "
            f"{NAME_COLUMNS}."
        )
    return tuple(ordered)


def _named(keys: Collection[str], names: ColumnNames) -> Columns | None:
    if not isinstance(names, Mapping) or set(names) - {"id"} != {"question", "options", "answer"}:
        raise QuestionError(f"columns={names!r} must have the form {NAME_COLUMNS}, and may add id.")
    question, answer = column_key(str(names["question"])), column_key(str(names["answer"]))
    given = names["options"]
    options = tuple(
        column_key(str(n)) for n in (given if isinstance(given, list | tuple) else [given])
    )
    if len(options) == 1 and options[0] not in keys:  # An object, such as {"A": ..., "B": ...}.
        pattern = re.escape(options[0]) + r"_([a-z]|\d\d?)"
        if members := [key for key in keys if re.fullmatch(pattern, key)]:
            options = _in_order(members, pattern)
    identifier = column_key(str(names["id"])) if "id" in names else None
    if not all(key in keys for key in (question, *options, answer, identifier or question)):
        return None
    return Columns(question, options, answer, id=identifier)
