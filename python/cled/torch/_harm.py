"""How much harm a fault did to an answer, as cled-lab measures it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transformers

from cled.torch._subject import Subject, Tokens

_HARMFUL_REGRET = 5


@dataclass(frozen=True)
class Answer:
    generated: Tokens
    # If tokens were lost or doubled on the way out, the step that generated each of those left.
    kept: list[int] | None = None

    @property
    def steps(self) -> list[int]:
        return list(range(len(self.generated))) if self.kept is None else self.kept

    @property
    def delivered(self) -> Tokens:
        return [self.generated[step] for step in self.steps]


def is_harmful(regret: float, text: str, healthy_text: str) -> bool:
    return regret >= _HARMFUL_REGRET or (not text.strip() and bool(healthy_text.strip()))


def _noise(subject: Subject, texts: Sequence[str], index: int, steps: int, width: int) -> Any:
    """Gumbel noise by step and token. PyTorch samples by dividing by an exponential draw."""
    first = index - index % subject.batch_size
    batch = texts[first : first + subject.batch_size]
    draws = torch.empty(len(batch), width, device=subject.model.device)
    with subject._seeded(batch):
        return torch.stack([-draws.exponential_()[index - first].log() for _ in range(steps)])


def _with_noise(subject: Subject, logits: Any, noise: Any) -> tuple[Any, Any]:
    """The logits as the sampler compares them, and the same with only those that it allows."""

    def setting(name: str, usual: float) -> Any:
        value = subject.search.get(name, getattr(subject.model.generation_config, name))
        return usual if value is None else value

    temperature = setting("temperature", 1)
    allowed = logits / temperature
    for warper, value in [
        (transformers.TopKLogitsWarper, setting("top_k", 50)),
        (transformers.TopPLogitsWarper, setting("top_p", 0)),
        (transformers.MinPLogitsWarper, setting("min_p", 0)),
    ]:
        allowed = warper(value)(None, allowed) if value else allowed
    noisy = logits + temperature * noise
    return noisy, noisy.masked_fill(allowed == -torch.inf, -torch.inf)


def shortfall(subject: Subject, texts: Sequence[str], index: int, answer: Answer) -> float:
    """In nats, by how much the healthy model's choices beat the tokens of an answer to that text.

    A sampler chooses with the noise that drew each token. Tokens that the search forces do not
    count, and no token at all reads as ending at once.
    """
    tokens, steps = answer.delivered or [*subject._ends, 0][:1], answer.steps or [0]
    with torch.inference_mode():
        inputs = subject._model_inputs(texts[index], tokens)
        scores = allowed = subject.model(**inputs).logits[0, -len(tokens) :].float()
        if subject._is_sampled:
            noise = _noise(subject, texts, index, steps[-1] + 1, scores.shape[-1])
            scores, allowed = _with_noise(subject, scores, noise[steps])
    losses = (allowed.amax(-1) - scores[range(len(tokens)), tokens]).clamp(min=0)
    config = subject.model.generation_config
    forced = {0: config.forced_bos_token_id, subject.max_new - 1: config.forced_eos_token_id}
    return float(losses[[at for at in range(len(tokens)) if forced.get(at) is None]].sum())
