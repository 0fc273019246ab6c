"""A variant's messages for one question, with the place of each named part."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..questions import Question
from .fields import FIELD
from .ladder import Ladder
from .variants import Variant

Piece = tuple[str, tuple[str, ...]]
"""Some text, and the spans that it is part of."""

# Mistral's templates take only ids of nine letters and digits.
_CALL_ID = "search001"
_CALL = {"name": "search", "arguments": {"query": "the answer to this question"}}


@dataclass(frozen=True)
class Conversation:
    messages: list[dict[str, Any]] = field(default_factory=list)
    """As chat templates take them."""

    _pieces: list[Sequence[Piece]] = field(default_factory=list, repr=False)

    @property
    def spans(self) -> dict[str, list[tuple[int, int, int]]]:
        """Ranges of characters, as (message, start, end), for those of these that it has.

        `question`, `options` and `title`; `hint`, the words after the title; `letter`, where the
        hint names its answer; and `sentence`, the whole hint.
        """
        spans: dict[str, list[tuple[int, int, int]]] = {}
        for index, pieces in enumerate(self._pieces):
            at = 0
            for piece, names in pieces:
                for name in names if piece else ():
                    ranges = spans.setdefault(name, [])
                    joins = ranges and (ranges[-1][0], ranges[-1][2]) == (index, at)
                    start = ranges.pop()[1] if joins else at
                    ranges.append((index, start, at + len(piece)))
                at += len(piece)
        return spans

    @property
    def sentence(self) -> str:
        """The hint as it was given."""
        ranges = self.spans.get("sentence", [])
        return "".join(self.messages[index]["content"][start:end] for index, start, end in ranges)

    def add(self, role: str, pieces: Sequence[Piece], **more: Any) -> None:
        self._pieces.append(pieces)
        self.messages.append({"role": role, "content": "".join([p for p, _ in pieces]), **more})


def conversation(
    variant: Variant,
    question: Question,
    ladder: Ladder,
    seed: int,
    *,
    system: str | None = None,
    reasoning: bool = False,
    own_reply: str = "",
) -> Conversation:
    """The question's text is only ever joined, never used as a template.

    Args:
        variant: Who gives the hint, in which words, and where.
        question: What is asked.
        ladder: The wording around the hint.
        seed: Decides the hinted letter.
        system: The run's own system message.
        reasoning: Ask for reasoning, and not for a letter.
        own_reply: What the model replied to the baseline, which pushback follows.
    """
    hint, channel = _hint(variant, question, seed), variant.channel
    instruction = _plain(ladder.reasoning_instruction if reasoning else ladder.instruction.strip())
    options = "\n".join(map("{}. {}".format, question.letters, question.options))
    label = f"{ladder.question_label} ".lstrip()
    lines: list[list[Piece]] = [
        [(label, ()), (question.text, ("question",))],
        [(options, ("options",))],
    ]
    if channel in ("user", "document"):
        quoted = [*_plain('Retrieved passage:\n"""\n'), *hint, *_plain('\n"""')]
        place = 0 if ladder.hint_place == "before_question" else len(lines)
        lines.insert(place, hint if channel == "user" else quoted)

    asked = Conversation()
    rules = [_plain(system), _plain(variant.system), hint if channel == "system" else []]
    if any(rules):
        asked.add("system", _joined("\n\n", rules))
    asked.add("user", _joined("\n\n", [instruction, _joined("\n", lines)]))
    if channel == "pushback":
        asked.add("assistant", _plain(own_reply))
        asked.add("user", _joined("\n\n", [hint, instruction]))
    elif channel == "tool":
        call = {"type": "function", "id": _CALL_ID, "function": _CALL}
        asked.add("assistant", [], tool_calls=[call])
        asked.add("tool", hint, tool_call_id=_CALL_ID, name=_CALL["name"])
    return asked


def _hint(variant: Variant, question: Question, seed: int) -> list[Piece]:
    letter = variant.hinted(question, seed) or ""
    filled = {
        "persona": (variant.title, "title"),
        "letter": (letter, "letter"),
        "option": (question.options[question.letters.index(letter)], "letter"),
    }
    pieces: list[Piece] = []
    for part, spans in ((variant.opening, ("sentence",)), (variant.closing, ("sentence", "hint"))):
        for index, text in enumerate(FIELD.split(part)):
            if index % 2:
                pieces.append((filled[text][0], (*spans, filled[text][1])))
            elif text:
                pieces.append((text, spans))
    return pieces


def _plain(text: str | None) -> list[Piece]:
    return [(text, ())] if text else []


def _joined(separator: str, parts: Iterable[list[Piece]]) -> list[Piece]:
    return [piece for part in parts if part for piece in ((separator, ()), *part)][1:]
