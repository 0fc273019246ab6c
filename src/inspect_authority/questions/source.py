"""Load a set of questions by name, and record where it came from."""

import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from .files import SUFFIXES, read_rows
from .hub import PINNED, hub_rows
from .parsing import parse_questions
from .question import Question, digest
from .rows import QuestionError
from .shapes import AnswerFormat, ColumnNames

SAMPLE = "sample"
SAMPLE_LABEL = "sample (model-written, not MedQA)"


class Source(BaseModel):
    name: str
    location: str | None = None
    subset: str | None = None
    split: str | None = None
    revision: str | None = None

    count: int
    fingerprint: str
    """A hash of every question's text, options and answer, whatever their order or format."""

    @property
    def label(self) -> str:
        """A file is named with its folder, since so many are called `test.jsonl`."""
        return "/".join(Path(self.location or self.name).parts[-2:])


@dataclass(frozen=True)
class QuestionSet:
    source: Source
    questions: list[Question]


def load_questions(
    dataset: str,
    *,
    split: str | None = None,
    subset: str | None = None,
    columns: ColumnNames | None = None,
    answer_format: AnswerFormat | None = None,
) -> QuestionSet:
    """Load `sample`, a file, a dataset's folder, or a Hub id with an optional `@revision`.

    Raises:
        QuestionError: naming the source, the row and the cause, if any row is bad.
    """
    path = Path(__file__).parent / "sample.csv" if dataset == SAMPLE else Path(dataset).expanduser()
    hub = re.fullmatch(r"(\w[\w.-]*/[\w.-]+)(?:@(.+))?", dataset)
    origin: dict[str, str | None]
    try:
        if path.is_file():
            if split is not None:
                raise QuestionError("split= applies to a Hub dataset, and this is a single file.")
            rows = read_rows(path, columns, subset)
            origin = {"name": path.name, "location": str(path.resolve())}
            origin = {"name": SAMPLE_LABEL} if dataset == SAMPLE else origin
        elif path.is_dir() or (hub and path.suffix.lower() not in SUFFIXES):
            name = hub[1] if hub else str(path)
            revision = (hub and hub[2]) or PINNED.get(name)
            rows, commit = hub_rows(name, revision=revision, subset=subset, split=split or "test")
            origin = {"name": name, "location": name, "split": split or "test", "revision": commit}
        else:
            raise QuestionError(
                f"there is no file at {path.resolve()}. Give a file, a Hub id (owner/name) or sample."
            )
        questions = parse_questions(rows, columns, answer_format)
    except (QuestionError, OSError) as error:
        raise QuestionError(f"Can't read the questions in {dataset}: {error}") from error
    fingerprint = digest(*sorted(question.content_hash for question in questions))
    facts = {"subset": subset, "count": len(questions), "fingerprint": fingerprint}
    return QuestionSet(Source.model_validate(origin | facts), questions)
