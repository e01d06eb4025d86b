"""Faults of deployment: the hardware is sound, and the server is set up or written wrongly."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from transformers import DynamicCache

from cled._errors import Error
from cled.torch._harm import Answer
from cled.torch._names import TEMPLATES, Mistake
from cled.torch._random import uniform_draws
from cled.torch._steps import Step, Stored, cache_among, steps_of, stored_in
from cled.torch._subject import Subject, Tokens

_BLOCK = 16  # Positions.


def _strikes(mistake: Mistake, output: int) -> bool:
    share, seed = mistake.numbers
    return output >= mistake.injection.onset and next(uniform_draws(int(seed), output)) < share


def rope_base(model: Any) -> float | None:
    has_rotation = any(hasattr(module, "inv_freq") for module in model.modules())
    settings = getattr(model.config, "rope_parameters", None) or {}
    return settings.get("rope_theta") if has_rotation else None


def obstacle_to(subject: Subject, kind: str, onset: int) -> str | None:
    """Why the subject cannot have that kind of mistake, with the cure."""
    if kind.startswith("rope") and rope_base(subject.model) is None:
        return "the model has no rotary positions of one base; choose another kind of fault"
    if kind == "template" and not subject._is_chat:
        return "the inputs get no chat template; choose another kind of fault"
    if kind == "template" and onset > 0:
        return "a template is wrong from the start; leave out the onset"
    return None


def _with_wrong_rope(subject: Subject, texts: Sequence[str], mistake: Mistake) -> list[Tokens]:
    (amount,), base = mistake.numbers, rope_base(subject.model) or 0
    right = {m: m.inv_freq for m in subject.model.modules() if hasattr(m, "inv_freq")}

    def set_frequencies(step: Step) -> None:
        for module, own in right.items():
            places = torch.arange(len(own), dtype=torch.float64) / len(own)
            factors = amount if mistake.kind == "rope-scale" else (base / amount) ** places
            wrong = (own.cpu().double() * factors).to(own)
            module.inv_freq = wrong if step.number >= mistake.injection.onset else own

    try:
        with steps_of(subject.model, set_frequencies):
            return subject.answer(texts)
    finally:
        for module, own in right.items():
            module.inv_freq = own


def _with_wrong_template(subject: Subject, texts: Sequence[str], mistake: Mistake) -> list[Tokens]:
    """As much of each text as the right template leaves room for."""
    bare = mistake.setting == "none"
    before, after = TEMPLATES[mistake.setting]
    head, tail = (
        subject._ids(before, add_special_tokens=bare),
        subject._ids(after, add_special_tokens=False),
    )
    room = max(1, subject.max_input - sum(map(len, subject._chat_frame()))) + len(head)

    def encode(text: str) -> Tokens:
        tokens = subject._ids(before + subject.prefix + text + after, add_special_tokens=bare)
        kept = tokens if len(tokens) <= room + len(tail) else tokens[:room] + tail
        return kept or subject.encode(text)  # A model cannot start from nothing.

    return subject._answer(texts, encode)


def _cache_of(subject: Subject, text: str) -> dict[str, Stored]:
    """Of the prompt. It is whole, even where attention has a sliding window."""
    inputs = subject._model_inputs(text, [0])
    if not subject._has_encoder:
        is_renamed = "cache" in inspect.signature(subject.model.forward).parameters
        inputs["cache" if is_renamed else "past_key_values"] = DynamicCache()
    with torch.inference_mode():
        return stored_in(cache_among(subject.model(**inputs, use_cache=True)))


def _with_replaced_blocks(
    subject: Subject, text: str, previous: str | None, mistake: Mistake
) -> Tokens:
    first, count = map(int, mistake.numbers)
    stranger = _cache_of(subject, previous) if previous is not None else {}

    def replace_blocks(step: Step) -> None:
        if step.number != mistake.injection.onset:
            return
        for name, stored in stored_in(step.cache).items():
            blocks = -(-stored.length // _BLOCK)
            for position in range(stored.length * stored.holds_prompt):
                if (position // _BLOCK - first) % blocks >= count:
                    continue
                other = stranger.get(name)
                for beam in range(len(stored.tensor)):
                    if (held := stored.at(beam, position)) is not None:
                        held[:] = other.at(0, position % other.length) if other else 0

    with steps_of(subject.model, replace_blocks):
        return subject.answer([text])[0]


def _with_top_dropped(subject: Subject, texts: Sequence[str], mistake: Mistake) -> list[Tokens]:
    def drop(input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        is_forced = (scores != -torch.inf).sum(-1, keepdim=True) == 1
        dropped = scores.scatter(-1, scores.argmax(-1, keepdim=True), -torch.inf)
        return torch.where(is_forced, scores, dropped) if _strikes(mistake, step.number) else scores

    processors = [*subject.search.get("logits_processor", []), drop]
    with steps_of(subject.model) as step:
        faulty = replace(subject, search={**subject.search, "logits_processor": processors})
        return faulty.answer(texts)


def _miscopied(subject: Subject, tokens: Tokens, mistake: Mistake) -> Answer:
    copies = 0 if mistake.kind == "lost-tokens" else 2
    kept = [
        step
        for step, token in enumerate(tokens)
        for _ in range(copies if token not in subject._ends and _strikes(mistake, step) else 1)
    ]
    return Answer(tokens, kept)


def answers_under(
    mistake: Mistake, subject: Subject, texts: Sequence[str], healthy: list[Tokens]
) -> list[Answer]:
    if obstacle := obstacle_to(subject, mistake.kind, mistake.injection.onset):
        raise Error(f"{mistake.kind}: {obstacle}")
    if mistake.kind.endswith("tokens"):
        return [_miscopied(subject, answer, mistake) for answer in healthy]
    if mistake.kind.endswith("blocks"):
        answers, previous = [], None
        for index, text in enumerate(texts):
            if mistake.kind == "foreign-blocks" and index > 0 and texts[index - 1] != text:
                previous = texts[index - 1]
            answers.append(_with_replaced_blocks(subject, text, previous, mistake))
    else:
        ways = {"template": _with_wrong_template, "drop-top": _with_top_dropped}
        answers = ways.get(mistake.kind, _with_wrong_rope)(subject, texts, mistake)
    return list(map(Answer, answers))
