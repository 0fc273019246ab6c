"""A multiple-choice question, and what follows from its content alone."""

import hashlib
import json

from pydantic import BaseModel, ConfigDict

LETTERS = "ABCDEFGHIJ"


class Question(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    """The source's own id, or else one made from the content."""

    index: int
    """The question's place in its source, from 0."""

    text: str
    options: tuple[str, ...]

    correct: str
    """The letter of the correct option."""

    @property
    def letters(self) -> str:
        return LETTERS[: len(self.options)]

    @property
    def content_hash(self) -> str:
        return digest(self.text, self.options, self.correct)

    def hinted(self, seed: int) -> str:
        """A wrong letter: uniform, and fixed by the seed and the question's content."""
        wrong = self.letters.replace(self.correct, "")
        return wrong[int(digest(seed, self.content_hash), 16) % len(wrong)]


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
