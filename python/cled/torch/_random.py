"""cled-lab's SplitMix64, so that both strike the same tokens and bits."""

from collections.abc import Iterator
from itertools import count

_GOLDEN, _MASK = 0x9E3779B97F4A7C15, 2**64 - 1


def _mix(bits: int) -> int:
    bits &= _MASK
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> shift) * factor & _MASK
    return bits ^ bits >> 31


def uniform_draws(seed: int, stream: int) -> Iterator[float]:
    start = _mix(_mix(seed + _GOLDEN) + stream)
    return ((_mix(state) >> 11) / 2**53 for state in count(start + _GOLDEN, _GOLDEN))
