"""Faults as cled-lab names and records them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from cled._errors import Error
from cled.torch._formats import FLOATS, PARTS, QUANTISED, Storage

SITES = ("weights", "activations", "cache", "deployment")
# What each family puts before and after a user's message.
TEMPLATES = {
    "none": ("", ""),
    "chatml": ("<|im_start|>user\n", "<|im_end|>\n<|im_start|>assistant\n"),
    "llama3": (
        "<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\n",
        "<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
    ),
    "mistral": ("<s>[INST] ", " [/INST]"),
    "gemma": ("<bos><start_of_turn>user\n", "<end_of_turn>\n<start_of_turn>model\n"),
    "alpaca": ("### Instruction:\n", "\n\n### Response:\n"),
}
_NUMBER = r"(\d+\.?\d*|\.\d+)(e[-+]?\d+)?"
_ROPE = (_NUMBER, "NUMBER, from 1e-9 to 1e12")
_BLOCKS = (r"\d+:0*[1-9]\d*", "FIRST:COUNT, with a count above 0")
_TOKENS = (rf"{_NUMBER}(:\d+)?", "SHARE or SHARE:SEED, with a share above 0 and up to 1")
# The pattern of each kind's setting, and the same in words.
KINDS = {
    "rope-base": _ROPE,
    "rope-scale": _ROPE,
    "template": ("|".join(TEMPLATES), f"NAME, with one of {', '.join(TEMPLATES)}"),
    "lost-blocks": _BLOCKS,
    "foreign-blocks": _BLOCKS,
    "drop-top": _TOKENS,
    "lost-tokens": _TOKENS,
    "doubled-tokens": _TOKENS,
}
_FLIP = re.compile(
    r"(?:(?P<site>weights|activations|cache)/)?(?P<tensor>.+):"
    r"(?:(?P<index>\d+):(?P<bits>\d+(?:\+\d+)*)(?:=(?P<stuck_at>[01]))?"
    rf"|ber=(?P<rate>{_NUMBER})(?::(?P<seed>\d+))?)"
    rf"(?::(?P<format>{'|'.join([*FLOATS, *QUANTISED])})(?::(?P<part>value|scale))?)?"
)


def require_one_of(name: str, value: object, allowed: Any) -> None:
    if value not in allowed:
        raise Error(f"{name}: {value!r} is not one of {', '.join(filter(None, allowed))}")


@dataclass(frozen=True)
class Injection:
    """How a fault strikes, wherever it is."""

    site: str = "weights"
    storage: Storage = Storage()  # noqa: RUF009 (It is frozen.)
    onset: int = 0
    stuck_at: int | None = None  # The bits are held at this value, and not flipped.

    def __post_init__(self) -> None:
        require_one_of("site", self.site, SITES)
        require_one_of("fault_format", self.storage.format, [None, *FLOATS, *QUANTISED])
        require_one_of("part", self.storage.part, PARTS)
        if self.storage.part == "scale" and not self.storage.is_quantised:
            raise Error(f"only {', '.join(QUANTISED)} have a scale; give one as fault_format")
        if self.site == "deployment" and (self.storage, self.stuck_at) != (Storage(), None):
            raise Error(
                "a fault of deployment flips no bit; leave out fault_format, part and stuck_at"
            )
        if self.stuck_at not in (None, 0, 1):
            raise Error(f"stuck_at: {self.stuck_at!r} is not 0 or 1")
        if self.onset < 0:
            raise Error(f"onset: {self.onset} is negative; give a number of tokens")


def _fields(name: str, members: dict[str, Any], injection: Injection) -> dict[str, Any]:
    site = {} if injection.site == "weights" else {"site": injection.site}
    return {
        "fault": site | members | {"onset": injection.onset},
        "group": f"{name}@{injection.onset}" if injection.onset else name,
    }


def _stored_fields(
    name: str, members: dict[str, Any], injection: Injection, own_format: str
) -> dict[str, Any]:
    storage = injection.storage
    members["format"] = storage.format or own_format
    if {members["format"], own_format} != {"f32"}:
        name += f":{members['format']}"
    if storage.is_quantised:
        members["part"] = storage.part
        name += f":{storage.part}"
    return _fields(name, members, injection)


@dataclass(frozen=True)
class Flip:
    """Bad bits in one number."""

    tensor: str
    index: int
    bits: Sequence[int]  # From the highest down.
    injection: Injection

    def record_fields(self, own_format: str) -> dict[str, Any]:
        site, stuck_at = self.injection.site, self.injection.stuck_at
        members: dict[str, Any] = {"tensor": self.tensor, "index": self.index, "bit": self.bits[0]}
        name = "" if site == "weights" else f"{site}/"
        name += f"{self.tensor}:{self.index}:{'+'.join(map(str, self.bits))}"
        if len(self.bits) > 1:
            members["bits"] = list(self.bits)
        if stuck_at is not None:
            members["stuck_at"] = int(stuck_at)
            name += f"={stuck_at:d}"
        return _stored_fields(name, members, self.injection, own_format)


@dataclass(frozen=True)
class BitErrors:
    """Each stored bit of some matrices flips with one chance."""

    patterns: str  # With "+" between them.
    rate: float
    seed: int
    injection: Injection

    def __post_init__(self) -> None:
        if not 0 < self.rate <= 0.01:
            raise Error(f"the bit error rate is {self.rate}; give one above 0 and up to 0.01")
        if self.injection != Injection(storage=self.injection.storage):
            raise Error(
                "bit errors flip weights from the start; leave out site, onset and stuck_at"
            )

    def record_fields(self, own_format: str) -> dict[str, Any]:
        members = {"tensor": self.patterns, "rate": self.rate, "seed": self.seed}
        name = f"{self.patterns}:ber={self.rate}:{self.seed}"
        return _stored_fields(name, members, self.injection, own_format)


@dataclass(frozen=True)
class Mistake:
    """A fault of deployment."""

    kind: str
    setting: str
    injection: Injection

    @property
    def numbers(self) -> list[float]:
        return [float(number) for number in self.setting.split(":")]

    def record_fields(self) -> dict[str, Any]:
        members = {"kind": self.kind, "setting": self.setting}
        return _fields(f"{self.kind}:{self.setting}", members, self.injection)


Fault = Flip | BitErrors | Mistake


def _parse_mistake(written: str, injection: Injection) -> Mistake:
    kind, _, setting = written.partition(":")
    require_one_of("the kind of fault", kind, KINDS)
    form = pattern, usage = KINDS[kind]
    refusal = Error(f"{written!r} is not a fault; write {kind}:{usage}")
    if not re.fullmatch(pattern, setting):
        raise refusal
    if kind != "template":
        numbers = Mistake(kind, setting, injection).numbers
        if form == _TOKENS:
            numbers = [*numbers, 0][:2]
        if (form == _ROPE and not 1e-9 <= numbers[0] <= 1e12) or (
            form == _TOKENS and not 0 < numbers[0] <= 1
        ):
            raise refusal
        setting = ":".join(str(number).removesuffix(".0") for number in numbers)
    onset = max(injection.onset, form == _BLOCKS)
    return Mistake(kind, setting, replace(injection, site="deployment", onset=int(onset)))


def parse_fault(written: str, injection: Injection) -> Fault:
    """`injection` gives the parts that the name leaves out."""
    name = written
    if late := re.fullmatch(r"(.*)@(\d+)", written):
        name, injection = late[1], replace(injection, onset=int(late[2]))
    if injection.site == "deployment" or name.partition(":")[0] in KINDS:
        return _parse_mistake(name, injection)
    if not (parts := _FLIP.fullmatch(name)):
        raise Error(f"{written!r} is not a fault; write TENSOR:INDEX:BIT or PATTERN:ber=RATE:SEED")
    storage = injection.storage
    if parts["format"]:
        unnamed_part = storage.part if parts["format"] in QUANTISED else "value"
        storage = Storage(parts["format"], parts["part"] or unnamed_part)
    site = parts["site"] or injection.site
    stuck_at = int(parts["stuck_at"]) if parts["stuck_at"] else injection.stuck_at
    # The first token is computed with the cache that it fills.
    injection = Injection(site, storage, max(injection.onset, int(site == "cache")), stuck_at)
    if parts["rate"]:
        return BitErrors(parts["tensor"], float(parts["rate"]), int(parts["seed"] or 0), injection)
    bits = sorted(set(map(int, parts["bits"].split("+"))), reverse=True)
    return Flip(parts["tensor"], int(parts["index"]), bits, injection)
