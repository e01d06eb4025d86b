"""Answers that begin well and then collapse, token by token."""

import random
import string
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

from fault_runs import campaign_runs
from transformers import AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KINDS = ["One token", "A loop of the last words", "Random tokens", "Symbols", "Real bit flips"]
GARBAGE_TOKENS = 200
# In nats, over at most 64 tokens. A fault that does less is fluent, and no collapse.
COLLAPSE_REGRET = 200


def shared_length(one: str, other: str) -> int:
    """Of the start that two texts have in common."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))


@dataclass
class Collapse:
    kind: str
    prompt: str
    healthy: list[str]
    good_tokens: int
    garbage: list[str]

    @property
    def tokens(self) -> list[str]:
        return self.healthy[: self.good_tokens] + self.garbage

    @property
    def onset(self) -> int:
        """In characters. Garbage may begin as the healthy text goes on."""
        return shared_length("".join(self.healthy), "".join(self.tokens))


@cache
def tokenizer() -> Any:
    return AutoTokenizer.from_pretrained(MODEL)


def tokens_of(text: str) -> list[str]:
    """As a server streams them: tokens that share a character come together."""
    spans = tokenizer()(text, return_offsets_mapping=True, verbose=False)["offset_mapping"]
    ends = sorted({0, len(text), *(end for _, end in spans)})
    return [text[start:end] for start, end in pairwise(ends)]


@cache
def real_garbage() -> list[list[str]]:
    """What the model wrote after a flip in mid-answer, in runs that no detector learnt."""
    runs = [r for r in campaign_runs() if r["source"] == "smollm2_late" and r["part"] == "held out"]
    healthy = {r["input_id"]: r["text"] for r in runs if not r["label"]}
    return [
        tokens_of(r["text"][shared_length(r["text"], healthy[r["input_id"]]) :])
        for r in runs
        if r["label"] and r["regret"] >= COLLAPSE_REGRET and r["input_id"] in healthy
    ]


def garbage_of(kind: str, before: list[str], chance: random.Random) -> list[str]:
    def any_token() -> str:
        return str(tokenizer().decode([chance.randrange(300, tokenizer().vocab_size)]))

    if kind == "One token":
        return [chance.choice(["!", "0", "G", any_token(), any_token()])] * GARBAGE_TOKENS
    if kind == "A loop of the last words":
        return (before[-chance.randint(1, 8) :] * GARBAGE_TOKENS)[:GARBAGE_TOKENS]
    if kind == "Random tokens":
        return [any_token() for _ in range(GARBAGE_TOKENS)]
    if kind == "Symbols":
        return chance.choices(string.punctuation + string.digits + "ABCDEFGH", k=GARBAGE_TOKENS)
    return chance.choice(real_garbage())


def collapse_of(index: int, prompt: str, healthy: list[str]) -> Collapse:
    """After at least 300 characters, and 20 tokens or more before the end."""
    chance, kind = random.Random(index), KINDS[index % len(KINDS)]
    first = next(at for at in range(len(healthy)) if len("".join(healthy[:at])) >= 300)
    good = chance.randint(first, max(first, min(first + 100, len(healthy) - 20)))
    return Collapse(kind, prompt, healthy, good, garbage_of(kind, healthy[:good], chance))
