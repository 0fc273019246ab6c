"""Turn messages into the text and tokens that a model sees, and find its answer letters."""

import copy
import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property
from typing import Any

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from .tree import Tokens

# Some templates insert today's date, which would change the results from one day to the next.
# This is the date that Llama 3.1's template has built in.
_TEMPLATE_DATE = date(2024, 7, 26)

# Unicode noncharacters, put inside a control token's text to keep it from being recognised.
_BREAK = "\ufdd0\ufdef\ufdd0"


class Chat:
    """A tokenizer with its chat template, or with none for a base model."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, template: str | None) -> None:
        self.template = template
        self.tokenizer: Any = tokenizer
        # Tokens such as Qwen3's <think> steer the model, though they aren't marked as special.
        self._controls = {
            index: token.content
            for index, token in tokenizer.added_tokens_decoder.items()
            if token.special
            or (token.content.startswith("<") and token.content in (template or ""))
        }
        texts = sorted(self._controls.values(), key=len, reverse=True)
        self._control_text = re.compile("|".join(map(re.escape, texts)) or "(?!)")
        self._spellings: dict[str, Tokens] = {}

    def encode(
        self, messages: Sequence[Mapping[str, str]], prefill: str = "", *, thinking: bool = False
    ) -> tuple[str, Tokens]:
        """The prompt and its tokens. A control token typed in a message is encoded as plain text."""
        broken = [{**m, "content": self._break_controls(m["content"])} for m in messages]
        text = self._render(broken, prefill, thinking)
        return text.replace(_BREAK, ""), self._tokenize(text)

    def spellings(self, letters: str) -> tuple[Tokens, ...]:
        """For each letter, the single tokens that spell it with or without a leading space."""
        for letter in letters:
            if letter not in self._spellings:
                self._spellings[letter] = self._spell(letter)
        return tuple(self._spellings[letter] for letter in letters)

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def _spell(self, letter: str) -> Tokens:
        encodings = [
            self.tokenizer.encode(s, add_special_tokens=False) for s in (letter, f" {letter}")
        ]
        # SentencePiece adds a space to whatever it encodes, so its bare letter must be looked up.
        encodings.append([self.tokenizer.convert_tokens_to_ids(letter)])
        single = {e[0] for e in encodings if len(e) == 1 and e[0] is not None}
        tokens = tuple(sorted(t for t in single if self.decode([t]).strip() == letter))
        if not tokens:
            raise ValueError(
                f"The tokenizer of {self.tokenizer.name_or_path} has no single token for the letter "
                f"{letter!r}, so an answer can't be read from its next-token probabilities."
            )
        return tokens

    def _break_controls(self, text: str) -> str:
        return self._control_text.sub(lambda match: match[0][0] + _BREAK + match[0][1:], text)

    def _render(self, messages: list[dict[str, str]], prefill: str, thinking: bool) -> str:
        if self.template is None:
            return "\n\n".join(m["content"] for m in messages) + "\n" + (prefill or "Answer:")
        try:
            text: str = self.tokenizer.apply_chat_template(
                messages,
                chat_template=self.template,
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=thinking,
                strftime_now=_TEMPLATE_DATE.strftime,
            )
        except TemplateError as error:
            roles = ", ".join(message["role"] for message in messages)
            raise ValueError(
                f"The chat template of {self.tokenizer.name_or_path} refused the messages "
                f"({roles}): {error}"
            ) from error
        return text + prefill

    def _tokenize(self, text: str) -> Tokens:
        # A template carries its own BOS.
        options = {"add_special_tokens": self.template is None, "verbose": False}
        if _BREAK not in text:
            return tuple(self.tokenizer.encode(text, **options))
        if self.template is None:
            return self._as_text(text, **options)
        encoded = self.tokenizer(text, return_offsets_mapping=True, **options)
        tokens: Tokens = ()
        start = 0
        for token, (begin, end) in zip(
            encoded["input_ids"], encoded["offset_mapping"], strict=True
        ):
            if token in self._controls:
                tokens += (*self._as_text(text[start:begin], **options), token)
                start = end
        return tokens + self._as_text(text[start:], **options)

    def _as_text(self, text: str, **options: bool) -> Tokens:
        whole = text.replace(_BREAK, "")
        return tuple(self._text_tokenizer.encode(whole, split_special_tokens=True, **options))

    @cached_property
    def _text_tokenizer(self) -> Any:
        tokenizer = copy.deepcopy(self.tokenizer)
        tokenizer.backend_tokenizer.add_special_tokens(list(self._controls.values()))
        return tokenizer
