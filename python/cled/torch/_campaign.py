import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from cled._arguments import Progress, ignore_progress
from cled._errors import Error
from cled.torch._faults import Fault, flipped, random_faults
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
        self.healthy = subject.answer(self.texts)

    def records(self, fault: str | None) -> list[Record]:
        answers, fields = self.healthy, dict[str, Any](fault=None)
        if fault is not None:
            fields = Fault(self.subject.model, fault).record_fields()
            with flipped(self.subject.model, fault):
                answers = self.subject.answer(self.texts)
        return [self._record(index, answer) | fields for index, answer in enumerate(answers)]

    def _record(self, index: int, answer: Tokens) -> Record:
        subject, text, healthy = self.subject, self.texts[index], self.healthy[index]
        changed = answer != healthy
        regret = subject._regret(text, answer) - subject._regret(text, healthy) if changed else 0
        return {
            "id": self.inputs[index]["id"],
            "text": subject.decode(answer),
            "label": int(changed),
            "input_id": self.inputs[index]["id"],
            "changed": changed,
            "regret": max(0, regret),
            "tokens": len(answer),
            "cut": subject._was_cut(answer),
        }


def generate(subject: Subject, inputs: Iterable[Input], fault: str | None = None) -> list[Record]:
    """As `cled-lab generate`: a record for each input."""
    if fault is not None:
        Fault(subject.model, fault)  # A bad one fails before the long part.
    baseline = _Baseline(subject, inputs)
    return [
        record | {key: given[key] for key in ["reference"] if key in given}
        for record, given in zip(baseline.records(fault), baseline.inputs, strict=True)
    ]


def inject(
    subject: Subject,
    inputs: Iterable[Input],
    faults: int,
    *,
    seed: int = 0,
    bits: Sequence[int] | None = None,
    tensors: str | Sequence[str] = "*",
    progress: Progress = ignore_progress,
) -> Iterator[Record]:
    """As `cled-lab inject`: the healthy records, then those that each random fault changes.

    `tensors` are shell patterns. The model is healthy whenever a record is yielded.
    """
    patterns = [tensors] if isinstance(tensors, str) else tensors
    drawn = itertools.islice(random_faults(subject.model, seed, bits, patterns), faults)
    progress("faults", 0, faults)
    baseline = _Baseline(subject, inputs)
    for number, fault in enumerate(itertools.chain([None], drawn)):
        for position, record in enumerate(baseline.records(fault), 1):
            if fault is None or record["changed"]:
                yield record | {"id": f"{number}/{position}"}
        progress("faults", number, faults)
