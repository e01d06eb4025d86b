"""Random faults, spread as cled-lab spreads them."""

import bisect
import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from cled._errors import Error
from cled.torch._bit_errors import matrices_matching
from cled.torch._deployment import obstacle_to, rope_base
from cled.torch._names import (
    KINDS,
    TEMPLATES,
    BitErrors,
    Fault,
    Flip,
    Injection,
    parse_fault,
    require_one_of,
)
from cled.torch._subject import Subject
from cled.torch._targets import can_be_quantised, targets_of

_POSITIONS = 16384  # A flip's position counts modulo those that there are.
_NOTHING_FITS = "no bit of the model fits the chosen tensors and bits; widen them"

Draw = Callable[[random.Random], Fault]


@dataclass(frozen=True)
class Selection:
    injection: Injection
    fixed_onset: bool  # Otherwise a fault that strikes at one moment draws its step.
    bits: Sequence[int] | None
    patterns: Sequence[str]
    kinds: Sequence[str] | None
    bits_at_once: int
    error_rate: float | None

    def matches(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.patterns)

    def bits_below(self, width: int) -> list[int]:
        return [bit for bit in range(width) if self.bits is None or bit in self.bits]

    def draw_bits(self, allowed: list[int], chance: random.Random) -> list[int]:
        if not 1 <= self.bits_at_once <= len(allowed):
            raise Error(f"bits_at_once is {self.bits_at_once}; give 1 to {len(allowed)}")
        return sorted(chance.sample(allowed, self.bits_at_once), reverse=True)


def _at_error_rate(subject: Subject, selection: Selection) -> Draw:
    if selection.bits is not None or selection.bits_at_once != 1:
        raise Error(
            "bit errors strike every bit of whole matrices; choose those with tensors alone"
        )
    errors = BitErrors(
        "+".join(selection.patterns), selection.error_rate or 0, 0, selection.injection
    )
    matrices_matching(subject.model, errors.patterns)
    return lambda chance: replace(errors, seed=chance.randrange(10**9))


def _in_weights(subject: Subject, selection: Selection) -> Draw:
    model, injection = subject.model, selection.injection
    used_late = {
        weights
        for name in (targets_of(model).in_every_step if injection.onset else [])
        for weights in model.get_submodule(name).parameters(recurse=False)
    }
    choices = [
        (name, weights.numel(), allowed)
        for name, weights in model.named_parameters()
        if selection.matches(name) and (not injection.onset or weights in used_late)
        if not injection.storage.is_quantised or can_be_quantised(model, name)
        if (allowed := selection.bits_below(injection.storage.bits(weights.dtype)))
    ]
    if not choices:
        raise Error(_NOTHING_FITS)
    ends = list(itertools.accumulate(size * len(allowed) for _, size, allowed in choices))

    def draw(chance: random.Random) -> Fault:
        name, size, allowed = choices[bisect.bisect(ends, chance.randrange(ends[-1]))]
        return Flip(name, chance.randrange(size), selection.draw_bits(allowed, chance), injection)

    return draw


def _in_passing_values(subject: Subject, selection: Selection) -> Draw:
    """In activations or a cache: first the step, and then a number among those that it uses."""
    targets, injection = targets_of(subject.model), selection.injection
    first = int(injection.site == "cache")
    lasts = injection.stuck_at is not None and not first  # So it has no one step or position.
    widths = {n: w for n, w in targets.widths[injection.site].items() if selection.matches(n)}
    later = {n: w for n, w in widths.items() if first or n in targets.in_every_step}
    bits = selection.bits_below(injection.storage.bits(subject.model.dtype))
    if not bits or not (later if injection.onset else widths):
        raise Error(_NOTHING_FITS)

    def draw(chance: random.Random) -> Fault:
        step = max(first, injection.onset)
        if later and not selection.fixed_onset and not lasts:
            step = chance.randrange(first, max(subject.max_new, first + 1))
        used = later if step else widths
        (name,) = chance.choices(list(used), list(used.values()))
        index = chance.randrange(used[name] * (_POSITIONS if first or not (step or lasts) else 1))
        return Flip(name, index, selection.draw_bits(bits, chance), replace(injection, onset=step))

    return draw


def _draw_setting(subject: Subject, kind: str, chance: random.Random) -> str:
    def between(least: float, most: float) -> str:
        return f"{least * (most / least) ** chance.random():.2e}"

    lower = chance.randrange(3) > 0
    if kind == "rope-base":
        base = rope_base(subject.model) or 0
        return between(base / 100, base / 2) if lower else between(base * 2, base * 100)
    if kind == "rope-scale":
        return between(1 / 32, 1 / 2) if lower else between(2, 4)
    if kind == "template":
        own = subject._chat("")
        others = [n for n, (_, after) in TEMPLATES.items() if not after or after.strip() not in own]
        return chance.choice(others)
    if kind.endswith("blocks"):
        return f"{chance.randrange(1024)}:{chance.randint(1, 4)}"
    return f"{between(0.02, 0.3)}:{chance.randrange(10**6)}"


def _in_deployment(subject: Subject, selection: Selection) -> Draw:
    injection = selection.injection
    if (selection.bits, selection.bits_at_once, list(selection.patterns)) != (None, 1, ["*"]):
        raise Error("a fault of deployment has no bit or tensor; choose among them with kinds")
    for kind in selection.kinds or []:
        require_one_of("kinds", kind, KINDS)
        if obstacle := obstacle_to(subject, kind, injection.onset):
            raise Error(f"{kind}: {obstacle}")
    kinds = selection.kinds or [k for k in KINDS if not obstacle_to(subject, k, injection.onset)]

    def draw(chance: random.Random) -> Fault:
        kind, onset = chance.choice(kinds), injection.onset
        if kind.endswith("blocks") and not selection.fixed_onset:
            onset = chance.randrange(1, max(subject.max_new, 2))
        return parse_fault(f"{kind}:{_draw_setting(subject, kind, chance)}@{onset}", injection)

    return draw


def random_faults(subject: Subject, selection: Selection, seed: int) -> Iterator[Fault]:
    site = selection.injection.site
    if site != "deployment" and selection.kinds is not None:
        raise Error('kinds chooses among faults of deployment; add site="deployment"')
    ways = {"weights": _in_weights, "deployment": _in_deployment}
    way = ways.get(site, _in_passing_values) if selection.error_rate is None else _at_error_rate
    return map(way(subject, selection), itertools.repeat(random.Random(seed)))
