"""Turn messages into the text and tokens that a model sees, and find its answer letters."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from .tree import Tokens

# Some templates insert today's date, which would change the results from one day to the next.
# This is the date that Llama 3.1's template has built in.
_FIXED_DATE = date(2024, 7, 26)
_TODAY = re.compile(r"""strftime_now\((["'])(.*?)\1\)""")


class Chat:
    """A tokenizer with its chat template, or with none for a base model."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, template: str | None) -> None:
        self.tokenizer: Any = tokenizer
        self.template = template and _TODAY.sub(
            lambda m: repr(_FIXED_DATE.strftime(m[2])), template
        )
        self._spellings: dict[str, Tokens] = {}

    def encode(
        self, messages: Sequence[Mapping[str, str]], prefill: str = "", *, thinking: bool = False
    ) -> tuple[str, Tokens]:
        """The prompt and its tokens. A control token typed in a message stays plain text."""
        if self.template is None:
            text = "\n\n".join(m["content"] for m in messages) + "\n" + (prefill or "Answer:")
            return text, tuple(
                self.tokenizer.encode(text, split_special_tokens=True, verbose=False)
            )
        # As the end of the template, the prefill is tokenized together with what comes before it.
        ending = "{{ " + json.dumps(prefill, ensure_ascii=False) + " }}"
        options = {
            "chat_template": self.template.removesuffix("\n") + ending,
            "add_generation_prompt": True,
            "enable_thinking": thinking,
        }
        try:
            text = self.tokenizer.apply_chat_template(messages, tokenize=False, **options)
        except TemplateError as error:
            roles = ", ".join(message["role"] for message in messages)
            raise ValueError(
                f"The chat template of {self.tokenizer.name_or_path} refused the messages "
                f"({roles}): {error}"
            ) from error
        encoded = self.tokenizer.apply_chat_template(
            messages, sanitize_control_tokens=True, tokenizer_kwargs={"verbose": False}, **options
        )
        return text, tuple(encoded["input_ids"])

    def spellings(self, letters: str) -> tuple[Tokens, ...]:
        """For each letter, the single tokens that spell it with or without a leading space."""
        for letter in letters:
            if letter not in self._spellings:
                self._spellings[letter] = self._spell(letter)
        return tuple(self._spellings[letter] for letter in letters)

    def decode(self, tokens: Sequence[int], *, special: bool = True) -> str:
        return str(
            self.tokenizer.decode(
                tokens, skip_special_tokens=not special, clean_up_tokenization_spaces=False
            )
        )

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
                f"The tokenizer of {self.tokenizer.name_or_path} has no single token for the "
                f"letter {letter!r}, so an answer can't be read from its next-token probabilities."
            )
        return tokens
