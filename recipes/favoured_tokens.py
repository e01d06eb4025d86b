"""Damage in a model's own tokens, done to its own healthy outputs.

A flipped weight often favours one token, which then takes the place of others or slips in between.
"""

from collections.abc import Iterator, Sequence

from corpora import Record
from material import Material
from pieces import tokenizer_of

EXAMPLES = 5000
LEAST_TOKENS = 10


def with_favoured_tokens(healthy: Sequence[Record], m: Material) -> Iterator[Record]:
    for run in m.choices(healthy, k=EXAMPLES):
        tokenizer = tokenizer_of(run["model"])
        tokens = tokenizer.encode(run["text"], add_special_tokens=False)
        favoured = m.randrange(1000, tokenizer.vocab_size - 200)
        if len(tokens) < LEAST_TOKENS or len(tokenizer.decode([favoured]).strip()) < 3:
            continue
        # Twice may be the topic's own word.
        count = m.randint(3, max(3, len(tokens) // 12))
        for at in sorted(m.sample(range(len(tokens)), count), reverse=True):
            tokens[at : at + m.pick(0, 1, 1, 2)] = [favoured] * m.pick(1, 1, 1, 1, 2)
        text = tokenizer.decode(tokens, skip_special_tokens=True)
        yield run | {"text": text, "label": 1, "kind": "favoured_token", "regret": None}
