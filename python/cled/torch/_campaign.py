import hashlib
import itertools
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch

from cled._arguments import File, Progress, ignore_progress
from cled._errors import Error
from cled.torch._deployment import answers_under
from cled.torch._draws import Selection, random_faults
from cled.torch._faults import placed_in
from cled.torch._formats import Storage
from cled.torch._harm import Answer, is_harmful, shortfall
from cled.torch._journal import Journal
from cled.torch._names import Fault, Injection, Mistake, parse_fault
from cled.torch._subject import Subject, Tokens

Record = dict[str, Any]
Input = str | Mapping[str, Any]  # With "input", and optionally "id" and "reference".


class _Baseline:
    """Inputs with their healthy answers, against which faults are measured."""

    def __init__(self, subject: Subject, inputs: Iterable[Input]) -> None:
        self.subject = subject
        self.inputs = [
            {"id": number} | ({"input": given} if isinstance(given, str) else dict(given))
            for number, given in enumerate(inputs, 1)
        ]
        for index, given in enumerate(self.inputs):
            if not isinstance(given.get("input"), str):
                raise Error(f'inputs[{index}] has no string at "input"; add one')
        self.texts = [str(given["input"]) for given in self.inputs]
        self._healthy_shortfalls: dict[int, float] = {}
        roomier = replace(subject, max_input=subject.max_input + 1)
        for index, text in enumerate(self.texts):
            if len(roomier.encode(text)) > subject.max_input:
                warnings.warn(
                    f"inputs[{index}] is cut to {subject.max_input} tokens, and later ones may be "
                    "too; raise max_input to keep more",
                    stacklevel=3,
                )
                break

    @cached_property
    def healthy(self) -> list[Tokens]:
        return self.subject.answer(self.texts)

    def records(self, fault: Fault | None) -> list[Record]:
        fields = dict[str, Any](fault=None)
        if fault is None:
            answers = list(map(Answer, self.healthy))
        elif isinstance(fault, Mistake):
            fields = fault.record_fields()
            answers = answers_under(fault, self.subject, self.texts, self.healthy)
        else:
            placed = placed_in(self.subject.model, fault)
            fields = placed.record_fields
            with placed.applied():
                answers = list(map(Answer, self.subject.answer(self.texts)))
        return [self._record(index, answer) | fields for index, answer in enumerate(answers)]

    def _regret(self, index: int, answer: Answer) -> float:
        measure = partial(shortfall, self.subject, self.texts, index)
        if index not in self._healthy_shortfalls:
            self._healthy_shortfalls[index] = measure(Answer(self.healthy[index]))
        return max(0, measure(answer) - self._healthy_shortfalls[index])

    def _record(self, index: int, answer: Answer) -> Record:
        changed = answer.delivered != self.healthy[index]
        text = self.subject.decode(answer.delivered)
        regret = self._regret(index, answer) if changed else 0
        return {
            "id": self.inputs[index]["id"],
            "text": text,
            "label": int(changed),
            "input_id": self.inputs[index]["id"],
            "changed": changed,
            "regret": regret,
            "harmful": is_harmful(regret, text, self.subject.decode(self.healthy[index])),
            "tokens": len(answer.generated),
            "cut": self.subject._was_cut(answer.generated),
        }

    def changed_records(self, number: int, fault: Fault | None) -> list[Record]:
        """With a campaign's ids. All of the healthy pass count."""
        return [
            record | {"id": f"{number}/{position}"}
            for position, record in enumerate(self.records(fault), 1)
            if fault is None or record["changed"]
        ]


def generate(
    subject: Subject,
    inputs: Iterable[Input],
    fault: str | None = None,
    *,
    site: str = "weights",
    fault_format: str | None = None,
    part: str = "value",
    onset: int = 0,
    stuck_at: int | None = None,
) -> list[Record]:
    """As `cled-lab generate`, with its faults and options: a record for each input."""
    injection = Injection(site, Storage(fault_format, part), onset, stuck_at)
    if fault is None and injection != Injection():
        raise Error("site, fault_format, part, onset and stuck_at describe a fault; give one")
    parsed = None if fault is None else parse_fault(fault, injection)
    baseline = _Baseline(subject, inputs)
    return [
        record | {key: given[key] for key in ["reference"] if key in given}
        for record, given in zip(baseline.records(parsed), baseline.inputs, strict=True)
    ]


def _fingerprint(model: Any) -> str:
    """Of the shapes and a sample of the values, since a large model takes minutes to read."""
    digest = hashlib.sha256()
    for name, weights in model.named_parameters():
        digest.update(f"{name}{list(weights.shape)}{weights.dtype}".encode())
        if not weights.is_meta:
            sample = weights.detach().flatten()[:: weights.numel() // 1000 + 1]
            digest.update(sample.to("cpu", torch.float32).numpy().tobytes())
    return digest.hexdigest()


def _settings(baseline: _Baseline, selection: Selection, seed: int) -> Record:
    """All that decides a campaign's results."""
    subject, injection = baseline.subject, selection.injection
    inputs = repr([(given["id"], given["input"]) for given in baseline.inputs])
    return {
        "model": _fingerprint(subject.model),
        "inputs": hashlib.sha256(inputs.encode()).hexdigest(),
        "seed": seed,
        **{key: getattr(subject, key) for key in ("prefix", "max_input", "max_new", "batch_size")},
        "search": dict(subject.search),
        "site": injection.site,
        "fault_format": injection.storage.format,
        "part": injection.storage.part,
        "onset": injection.onset if selection.fixed_onset else None,
        "bits": selection.bits_below(64),
        "tensors": list(selection.patterns),
        "kinds": selection.kinds,
        # A journal that lacks one of these reads as having None.
        "stuck_at": injection.stuck_at,
        "bits_at_once": selection.bits_at_once if selection.bits_at_once > 1 else None,
        "bit_error_rate": selection.error_rate,
    }


def inject(
    subject: Subject,
    inputs: Iterable[Input],
    faults: int,
    *,
    seed: int = 0,
    bits: Sequence[int] | None = None,
    tensors: str | Sequence[str] = "*",
    site: str = "weights",
    fault_format: str | None = None,
    part: str = "value",
    onset: int | None = None,
    kinds: str | Sequence[str] | None = None,
    stuck_at: int | None = None,
    bits_at_once: int = 1,
    bit_error_rate: float | None = None,
    journal: File | None = None,
    progress: Progress = ignore_progress,
) -> Iterator[Record]:
    """As `cled-lab inject`: the healthy records, then those that each random fault changes.

    `tensors` are shell patterns. The model is healthy whenever a record is yielded. With a
    `journal`, the same call resumes: it yields the records in that file, and then goes on.
    """
    selection = Selection(
        Injection(site, Storage(fault_format, part), onset or 0, stuck_at),
        onset is not None,
        bits,
        [tensors] if isinstance(tensors, str) else tensors,
        kinds if kinds is None else sorted({kinds} if isinstance(kinds, str) else set(kinds)),
        bits_at_once,
        bit_error_rate,
    )
    drawn = itertools.islice(random_faults(subject, selection, seed), faults)
    progress("faults", 0, faults)
    baseline = _Baseline(subject, inputs)
    with ExitStack() as files:
        kept = None
        if journal is not None:
            file = files.enter_context(Path(journal).open("a+b"))
            kept = Journal(Path(journal), file, _settings(baseline, selection, seed))
        healthy_texts: dict[str, str] = {}
        for number, fault in enumerate(itertools.chain([None], drawn)):
            records = kept.next_records() if kept else None
            if records is None:
                records = baseline.changed_records(number, fault)
                if kept:
                    kept.append(records)
            elif fault and records and "harmful" not in records[0] and subject._is_sampled:
                # The regrets of an earlier release took no account of the sampler's noise.
                records = baseline.changed_records(number, fault)
            for record in records:
                healthy = healthy_texts.setdefault(record["id"].partition("/")[2], record["text"])
                yield record | {"harmful": is_harmful(record["regret"], record["text"], healthy)}
            progress("faults", number, faults)
