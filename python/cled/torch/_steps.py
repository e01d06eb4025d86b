"""Following a model through the steps of `generate`, and the caches that pass between them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from torch import Tensor
from transformers import Cache

from cled._errors import Error


@dataclass
class Step:
    number: int = 0  # Of the output token that is being computed.
    cache: Any = None
    mask: Tensor | None = None  # Of the prompts, with 0 for padding.

    def unpadded(self, row: int, positions: int) -> range:
        """Those of so many positions that are no padding, in one row of the batch."""
        if self.mask is None or self.mask.shape[1] < positions:
            return range(positions)
        real = self.mask[row, :positions].nonzero()
        return range(int(real[0]), int(real[-1]) + 1) if len(real) else range(positions)


def cache_among(values: Mapping[str, Any]) -> Any:
    """Its name differs between releases of transformers."""
    return next((value for value in values.values() if isinstance(value, Cache)), None)


@contextmanager
def steps_of(model: Any, on_step: Callable[[Step], None] = lambda step: None) -> Iterator[Step]:
    """Calls `on_step` before each step, and before an encoder. An empty cache marks step 0."""
    step = Step()

    def begin(module: Any, arguments: Any, options: dict[str, Any]) -> None:
        if options.get("use_cache") is False and module is model:
            raise Error("this fault counts steps by the cache; generate with use_cache=True")
        cache, mask = cache_among(options), options.get("attention_mask")
        step.number = step.number + 1 if cache is not None and cache.get_seq_length() > 0 else 0
        step.cache = cache
        step.mask = mask if isinstance(mask, Tensor) and mask.dim() == 2 else None
        on_step(step)

    with ExitStack() as hooks:
        for module in [model, *([model.get_encoder()] if model.config.is_encoder_decoder else [])]:
            hooks.enter_context(module.register_forward_pre_hook(begin, with_kwargs=True))
        yield step


@dataclass(frozen=True)
class Stored:
    """The keys or the values of one layer: batch, heads, positions, width of a head."""

    tensor: Tensor
    length: int  # A sliding window holds only the last of these positions.
    holds_prompt: bool

    def positions(self, step: Step, row: int) -> range:
        return step.unpadded(row, self.length) if self.holds_prompt else range(self.length)

    def at(self, row: int, position: int) -> Tensor | None:
        """A view of all the heads' numbers, unless the window has dropped them."""
        held = position - max(0, self.length - self.tensor.shape[2])
        return self.tensor[row, :, held] if held >= 0 else None


def stored_in(cache: Any) -> dict[str, Stored]:
    """By the names that `cled-lab tensors --site cache` lists."""
    caches = {"": cache}
    if has_encoder := hasattr(cache, "cross_attention_cache"):
        caches = {"": cache.self_attention_cache, "cross_": cache.cross_attention_cache}
    return {
        f"layers.{index}.{prefix}{name}": Stored(
            tensor, int(layer.get_seq_length()), bool(prefix) == has_encoder
        )
        for prefix, one in caches.items()
        for index, layer in enumerate(getattr(one, "layers", []))
        for name in ("keys", "values")
        if (tensor := getattr(layer, name, None)) is not None and tensor.dim() == 4
    }
