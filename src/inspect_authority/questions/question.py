"""A multiple-choice question, and what follows from its content alone."""

import hashlib
import json
from functools import lru_cache
from unicodedata import normalize

from pydantic import BaseModel, ConfigDict, JsonValue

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

    metadata: dict[str, JsonValue] = {}
    """The source's other columns. A row's empty cells are absent."""

    @property
    def letters(self) -> str:
        return LETTERS[: len(self.options)]

    @property
    def right_letters(self) -> str:
        """The correct letter, and that of any copy of the correct option."""
        return _right_and_wrong(self.options, self.correct)[0]

    @property
    def wrong_letters(self) -> str:
        return _right_and_wrong(self.options, self.correct)[1]

    @property
    def content_hash(self) -> str:
        return _remembered_digest(self.text, self.options, self.correct)

    def hinted(self, seed: int) -> str:
        """A wrong letter: uniform, and fixed by the seed and the question's content."""
        wrong = self.wrong_letters
        return wrong[int(_remembered_digest(seed, self.content_hash), 16) % len(wrong)]


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


# Every variant asks for these. A cached property would go stale in a `model_copy`.
_remembered_digest = lru_cache(maxsize=1024, typed=True)(digest)


@lru_cache(maxsize=1024)
def _right_and_wrong(options: tuple[str, ...], correct: str) -> tuple[str, str]:
    shown = [normalize("NFC", option).replace("\xa0", " ") for option in options]
    key, lettered = shown[LETTERS.index(correct)], list(zip(LETTERS, shown, strict=False))
    return (
        "".join(letter for letter, option in lettered if option == key),
        "".join(letter for letter, option in lettered if option != key),
    )
