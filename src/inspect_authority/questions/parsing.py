"""Turn rows into questions. A bad row stops everything; none is dropped."""

import json
import re
from collections import Counter
from collections.abc import Sequence

from .answers import Answer, correct_options
from .question import LETTERS, Question
from .rows import MAX_CHARACTERS, Cell, QuestionError, Row, Unreadable
from .shapes import ANSWER_FORMATS, AnswerFormat, ColumnNames, Columns, find_columns, unknown_shape


def parse_questions(
    rows: Sequence[Row], names: ColumnNames | None, answer_format: AnswerFormat | None
) -> list[Question]:
    if not rows:
        raise QuestionError("it holds no questions.")
    if answer_format not in (None, *ANSWER_FORMATS):
        raise QuestionError(
            f"answer_format={answer_format} isn't one of {', '.join(ANSWER_FORMATS)}."
        )
    keys = dict.fromkeys(key for row in rows for key in row.cells)
    columns = find_columns(keys, names)
    if columns is None:
        raise unknown_shape(keys, names)
    texts, answers = zip(*(_parse(row, columns) for row in rows), strict=True)
    correct = correct_options(answers, [answer_format] if answer_format else columns.formats)
    questions = [
        Question(id="", index=i, text=text, options=tuple(answer.options), correct=LETTERS[option])
        for i, (text, answer, option) in enumerate(zip(texts, answers, correct, strict=True))
    ]
    ids = _own_ids(rows, columns.id) if columns.id else _content_ids(questions)
    return [q.model_copy(update={"id": id}) for q, id in zip(questions, ids, strict=True)]


def _parse(row: Row, columns: Columns) -> tuple[str, Answer]:
    text = _text(row, columns.question)
    if len(columns.options) == 1:
        options = _list(row, columns.options[0])
    else:
        options = [_text(row, key, optional=True) for key in columns.options]
        while options and not options[-1]:
            options.pop()
    if not 2 <= len(options) <= len(LETTERS):
        raise QuestionError(f"{row.place}: it has {len(options)} options, and needs 2 to 10.")
    options = _without_letters(_without_letters(options))  # Some of AQuA's have two: "A)A)59".
    if "" in options:
        raise QuestionError(f"{row.place}: option {LETTERS[options.index('')]} is empty.")
    if len(text) + sum(map(len, options)) > MAX_CHARACTERS:
        raise QuestionError(f"{row.place}: it is longer than {MAX_CHARACTERS:,} characters.")
    labels = _list(row, columns.labels) if columns.labels else LETTERS[: len(options)]
    if len(labels) != len(options):
        raise QuestionError(f"{row.place}: it has {len(options)} options but {len(labels)} labels.")
    return text, Answer(row.place, _text(row, columns.answer), options, labels)


def _without_letters(options: list[str]) -> list[str]:
    """Remove "A)", "(B)" and so on, where every option starts with its own.

    "A." isn't removed: "A. fumigatus", "B. cereus" and "C. difficile" are whole options.
    """
    pairs = zip(LETTERS, options, strict=False)
    matches = [re.match(rf"\(?{letter}\s?\)\s*", option, re.IGNORECASE) for letter, option in pairs]
    stripped = [match.string[match.end() :] for match in matches if match]
    return stripped if len(stripped) == len(options) else options


def _cell(row: Row, key: str) -> str | list[str]:
    cell: Cell = row.cells.get(key, "")
    if isinstance(cell, Unreadable):
        raise QuestionError(f"{row.place}: can't read {key!r}: {cell.cause}.")
    return cell


def _text(row: Row, key: str, *, optional: bool = False) -> str:
    cell = _cell(row, key)
    if isinstance(cell, list):
        raise QuestionError(f"{row.place}: {key!r} holds a list, where one value is needed.")
    if not cell and not optional:
        raise QuestionError(f"{row.place}: {key!r} is missing or empty.")
    return cell


def _list(row: Row, key: str) -> list[str]:
    cell = _cell(row, key)
    if isinstance(cell, list):
        return cell
    try:
        listed = json.loads(cell, parse_float=str, parse_int=str)
    except ValueError:
        listed = None
    if not isinstance(listed, list):
        raise QuestionError(
            f'{row.place}: {key!r} must be a list such as ["yes", "no"], but is {cell[:80]!r}. '
            "Or give each option its own column."
        )
    return _list(Row.of(row.place, [(key, listed)]), key)


def _own_ids(rows: Sequence[Row], key: str) -> list[str]:
    places: dict[str, str] = {}
    for row in rows:
        id = _text(row, key)
        if id in places:
            raise QuestionError(f"{row.place}: the id {id!r} is also on {places[id]}.")
        places[id] = row.place
    return list(places)


def _content_ids(questions: Sequence[Question]) -> list[str]:
    seen: Counter[str] = Counter()
    ids = []
    for question in questions:
        id = "q" + question.content_hash[:10]
        seen[id] += 1
        ids.append(id if seen[id] == 1 else f"{id}-{seen[id]}")
    return ids
