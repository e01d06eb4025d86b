"""What the generators of failures share."""

from collections.abc import Callable
from functools import cache
from typing import Any

from corpora import Record
from material import Material


@cache
def tokenizer_of(model: str) -> Any:
    from transformers import AutoTokenizer  # It is slow to import, and few scripts need it.

    return AutoTokenizer.from_pretrained(model)


def context_of(base: Record) -> Record:
    return {key: base[key] for key in ("prompt", "lang", "channel") if key in base}


def to_length(m: Material, make: Callable[[], str], least: int, most: int) -> str:
    text, size = "", m.size(least, most)
    while len(text) < size:
        text += make()
    return text


def any_token(m: Material, language: str) -> str:
    if language == "code":
        return m.pick("", "", " ") + m.choice(m.code_tokens)
    word = m.word(language)
    if language in ("zh", "ja"):
        return word
    if m.chance(0.6):
        return " " + word[: m.randint(3, 12)]
    return word[-m.randint(2, 6) :]
