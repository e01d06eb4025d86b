"""The forms in which a server may hold a row of numbers, and what one flipped bit does in each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

FLOATS = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
PARTS = ("value", "scale")
_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def _over(values: Tensor, scale: Tensor) -> Tensor:
    return torch.where(scale == 0, 0, values / scale)


def _inverse(scale: Tensor) -> Tensor:
    return _over(torch.ones_like(scale), scale)


def _q8_0(block: Tensor, scale: Tensor) -> Tensor:
    """ggml rounds halves away from zero."""
    exact = (block * _inverse(scale)).double()
    return (exact.sign() * (exact.abs() + 0.5).floor()).to(torch.int8)


@dataclass(frozen=True)
class _Quantiser:
    block: int | None  # None is the whole row.
    scale_type: torch.dtype
    value_bits: int
    scale: Callable[[Tensor], Tensor]  # Of the block's first number of the largest magnitude.
    encode: Callable[[Tensor, Tensor], Tensor]
    zero: int = 0


QUANTISED = {
    "int8": _Quantiser(
        None,
        torch.float32,
        8,
        lambda extreme: extreme.abs() / 127,
        lambda block, scale: _over(block, scale).round().clamp(-127, 127).to(torch.int8),
    ),
    "fp8": _Quantiser(
        None,
        torch.float32,
        8,
        lambda extreme: extreme.abs() / 448,
        lambda block, scale: _over(block, scale).clamp(-448, 448).to(torch.float8_e4m3fn),
    ),
    "q8_0": _Quantiser(32, torch.float16, 8, lambda extreme: extreme.abs() / 127, _q8_0),
    "q4_0": _Quantiser(
        32,
        torch.float16,
        4,
        lambda extreme: extreme / -8,
        lambda block, scale: (block * _inverse(scale) + 8.5).clamp(0, 15).to(torch.int8),
        zero=8,
    ),
}


def name_of(dtype: torch.dtype) -> str:
    names = (name for name, known in FLOATS.items() if known == dtype)
    return next(names, str(dtype).removeprefix("torch."))


@dataclass(frozen=True)
class BadBits:
    """Which bits of a number go wrong, and how."""

    bits: Sequence[int]
    stuck_at: int | None = None  # Otherwise they flip.

    def applied_to(self, numbers: Tensor, index: int) -> Tensor:
        copy = numbers.clone(memory_format=torch.contiguous_format)
        stored = copy.view(_INTEGERS[copy.element_size()])
        for bit in self.bits:
            if int(stored[index] >> bit & 1) != self.stuck_at:
                stored[index] ^= torch.ones_like(stored[index]) << bit
        return copy


@dataclass(frozen=True)
class Storage:
    format: str | None = None  # None is the numbers' own.
    part: str = "value"

    @property
    def is_quantised(self) -> bool:
        return self.format in QUANTISED

    def bits(self, own: torch.dtype) -> int:
        if self.format is None:
            return int(8 * own.itemsize)
        if self.format in FLOATS:
            return int(8 * FLOATS[self.format].itemsize)
        quantiser = QUANTISED[self.format]
        return 8 * quantiser.scale_type.itemsize if self.part == "scale" else quantiser.value_bits

    def sharers(self, width: int) -> int:
        """How many numbers of a row that wide share one value or scale."""
        return QUANTISED[str(self.format)].block or width if self.part == "scale" else 1

    def flip(self, row: Tensor, column: int, bad: BadBits, out: Tensor) -> None:
        """Into `out`, which is the row or a copy with flips in other values or scales.

        A quantised block gains what the flip adds, and no error of quantising.
        """
        if self.format not in QUANTISED:
            number = row[column : column + 1].to(FLOATS[self.format] if self.format else row.dtype)
            out[column : column + 1] = bad.applied_to(number, 0).to(row.dtype)
            return
        quantiser = QUANTISED[self.format]
        size = quantiser.block or len(row)
        place = slice(column - column % size, column - column % size + size)
        block = row[place].float().cpu()
        exact_scale = quantiser.scale(block[block.abs().argmax()].reshape(1))
        values, scale = quantiser.encode(block, exact_scale), exact_scale.to(quantiser.scale_type)
        before = (values.float() - quantiser.zero) * scale.float()
        if self.part == "scale":
            scale = bad.applied_to(scale, 0)
        else:
            values = bad.applied_to(values, column % size)
        after = (values.float() - quantiser.zero) * scale.float()
        changed = (block + (after - before)).to(row)
        if self.part == "scale":
            out[place] = changed
        else:
            out[column] = changed[column % size]
