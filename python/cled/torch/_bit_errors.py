"""A bit error rate over whole matrices, with the errors that cled-lab draws."""

import math
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase
from itertools import groupby
from typing import Any

from torch import Tensor
from transformers.pytorch_utils import Conv1D

from cled._errors import Error
from cled.torch._formats import BadBits, name_of
from cled.torch._names import BitErrors
from cled.torch._random import uniform_draws
from cled.torch._targets import can_be_quantised


def matrices_matching(model: Any, patterns: str) -> dict[str, Tensor]:
    """With a row for each output. A tied one counts once, under its first name."""
    names = [name for name, _ in model.named_parameters() if can_be_quantised(model, name)]
    matching = {}
    for pattern in patterns.split("+"):
        if not (matched := [name for name in names if fnmatchcase(name, pattern)]):
            raise Error(
                f"no linear layer or embedding has weights of its own that match {pattern!r}"
            )
        for name in matched:
            weights = model.get_parameter(name).data
            if weights.is_meta:
                raise Error(f"{name}: the tensor is offloaded; load the model wholly on devices")
            is_turned = isinstance(model.get_submodule(name.rpartition(".")[0]), Conv1D)
            matching[name] = weights.T if is_turned else weights
    return matching


def _places(errors: BitErrors, name: str, bits: int) -> Iterator[int]:
    """Of the bits that flip, in rising order. The gaps between them are geometric."""
    place = -1
    for draw in uniform_draws(errors.seed, zlib.crc32(name.removeprefix("model.").encode())):
        place += 1 + int(min(bits, math.log1p(-draw) / math.log1p(-errors.rate)))
        if place >= bits:
            return
        yield place


class PlacedErrors:
    """Bit errors that the model has matrices for."""

    def __init__(self, model: Any, errors: BitErrors) -> None:
        self.errors, self.matrices = errors, matrices_matching(model, errors.patterns)
        self.record_fields = errors.record_fields(name_of(model.dtype))

    @contextmanager
    def applied(self) -> Iterator[None]:
        with ExitStack() as restore:
            for name, weights in self.matrices.items():
                self._scatter(name, weights, restore)
            yield

    def _scatter(self, name: str, weights: Tensor, restore: ExitStack) -> None:
        storage = self.errors.injection.storage
        sharers, width = storage.sharers(weights.shape[1]), storage.bits(weights.dtype)
        row_bits = -(-weights.shape[1] // sharers) * width
        places = _places(self.errors, name, len(weights) * row_bits)
        for row, in_row in groupby(places, lambda place: place // row_bits):
            healthy = weights[row].clone()
            restore.callback(weights[row].copy_, healthy)
            for number, in_number in groupby(in_row, lambda place: place % row_bits // width):
                bad = BadBits([place % width for place in in_number])
                storage.flip(healthy, number * sharers, bad, weights[row])
