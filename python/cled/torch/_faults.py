import bisect
import difflib
import itertools
import random
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase
from typing import Any

import torch

from cled._errors import Error

_FORMATS = {torch.float32: "f32", torch.bfloat16: "bf16", torch.float16: "f16"}
_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class Fault:
    """One bit of one weight of a model."""

    def __init__(self, model: Any, written: str) -> None:
        if not (parts := re.fullmatch(r"(.+):(\d+):(\d+)", written)):
            raise Error(f"{written!r} is not a fault; write TENSOR:INDEX:BIT")
        self.tensor, self.index, self.bit = parts[1], int(parts[2]), int(parts[3])
        self.path, weights = _find_tensor(model, self.tensor)
        if self.index >= weights.numel():
            raise Error(f"{written}: give an index from 0 to {weights.numel() - 1}")
        if self.bit >= (width := 8 * weights.element_size()):
            raise Error(
                f"{written}: the tensor is {weights.dtype}; give a bit from 0 to {width - 1}"
            )
        if weights.is_meta:
            raise Error(f"{written}: the tensor is offloaded; load the model wholly on devices")
        self.format = _FORMATS.get(weights.dtype, str(weights.dtype).removeprefix("torch."))

    def record_fields(self) -> dict[str, Any]:
        place = {"tensor": self.tensor, "index": self.index, "bit": self.bit}
        name = ":".join(map(str, place.values()))
        return {
            "fault": place | {"format": self.format, "onset": 0},
            "group": name if self.format == "f32" else f"{name}:{self.format}",
        }


def _find_tensor(model: Any, name: str) -> tuple[str, torch.Tensor]:
    tensors = model.state_dict()
    for path in (name, f"{model.base_model_prefix}.{name}"):  # Checkpoints may omit the prefix.
        if path in tensors:
            return path, tensors[path]
    nearest = difflib.get_close_matches(name, tensors, 1, 0)[0]
    raise Error(f"the model has no tensor {name!r}; the nearest is {nearest}")


@contextmanager
def flipped(model: Any, fault: str | None) -> Iterator[None]:
    """Flips TENSOR:INDEX:BIT in the tensor's own format, and restores it whatever happens.

    The output layer's name spares an embedding that is tied to it.
    """
    with ExitStack() as restore:
        if fault is not None:
            place = Fault(model, fault)
            owner, _, name = place.path.rpartition(".")
            module = model.get_submodule(owner)
            weights = getattr(module, name)
            is_head = module is model.get_output_embeddings()
            if is_head and weights is model.get_input_embeddings().weight:
                restore.callback(setattr, module, name, weights)
                setattr(module, name, weights := torch.nn.Parameter(weights.detach().clone()))
            bits = weights.data.view(_INTEGERS[weights.element_size()])
            at = tuple(map(int, torch.unravel_index(torch.tensor(place.index), bits.shape)))
            before = bits[at].clone()
            restore.callback(bits.__setitem__, at, before)
            bits[at] = before ^ (torch.ones_like(before) << place.bit)
        yield


def random_faults(
    model: Any, seed: int, bits: Sequence[int] | None, patterns: Sequence[str]
) -> Iterator[str]:
    """Each bit of each matching parameter is as likely as any other."""
    choices = [
        (name, weights.numel(), allowed)
        for name, weights in model.named_parameters()
        if any(fnmatchcase(name, pattern) for pattern in patterns)
        if (allowed := [b for b in range(8 * weights.element_size()) if bits is None or b in bits])
    ]
    if not choices:
        raise Error("no bit of the model fits the chosen tensors and bits; widen them")
    ends = list(itertools.accumulate(size * len(allowed) for _, size, allowed in choices))
    chance = random.Random(seed)

    def draw() -> str:
        name, size, allowed = choices[bisect.bisect(ends, chance.randrange(ends[-1]))]
        return f"{name}:{chance.randrange(size)}:{chance.choice(allowed)}"

    return iter(draw, None)
