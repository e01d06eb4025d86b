"""Bit flips in a model's weights, activations and cache."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import torch
from transformers.pytorch_utils import Conv1D

from cled._errors import Error
from cled.torch._bit_errors import PlacedErrors
from cled.torch._formats import BadBits, Storage, name_of
from cled.torch._names import BitErrors, Flip, Injection, Mistake, parse_fault
from cled.torch._steps import Step, steps_of, stored_in
from cled.torch._targets import can_be_quantised, targets_of


def _find(model: Any, name: str, known: Iterable[str]) -> str:
    names = list(known)
    for path in (name, f"{model.base_model_prefix}.{name}"):  # Checkpoints may omit the prefix.
        if path in names:
            return path
    nearest = "".join(f"; the nearest is {n}" for n in difflib.get_close_matches(name, names, 1, 0))
    raise Error(f"the model has no tensor {name!r}{nearest}")


class PlacedFlip:
    """A flip that the model has a place for."""

    def __init__(self, model: Any, flip: Flip) -> None:
        self.model, self.flip, site = model, flip, flip.injection.site
        written = f"{flip.tensor}:{flip.index}:{flip.bits[0]}"
        dtype = model.dtype
        if site == "weights":
            tensors = model.state_dict()
            self.path = _find(model, flip.tensor, tensors)
            self._require_weight(written, tensors[self.path])
            dtype = tensors[self.path].dtype
        else:
            targets = targets_of(model)
            self.path = _find(model, flip.tensor, targets.widths[site])
            runs_once = site == "activations" and self.path not in targets.in_every_step
            if runs_once and flip.injection.onset > 0:
                raise Error(f"{written}: it runs only before the first token; leave out the onset")
        if flip.bits[0] >= (width := flip.injection.storage.bits(dtype)):
            form = flip.injection.storage.format or dtype
            raise Error(f"{written}: the format is {form}; give a bit from 0 to {width - 1}")
        self.record_fields = flip.record_fields(name_of(dtype))

    def _require_weight(self, written: str, weights: torch.Tensor) -> None:
        if self.flip.index >= weights.numel():
            raise Error(f"{written}: give an index from 0 to {weights.numel() - 1}")
        if weights.is_meta:
            raise Error(f"{written}: the tensor is offloaded; load the model wholly on devices")
        is_parameter = self.path in dict(self.model.named_parameters(remove_duplicate=False))
        if self.flip.injection.storage.is_quantised and not (
            is_parameter and can_be_quantised(self.model, self.path)
        ):
            raise Error(f"{written}: only matrices of floats are quantised; name one")

    def applied(self) -> AbstractContextManager[object]:
        site = self.flip.injection.site
        if site == "cache":
            return steps_of(self.model, self._flip_cache)
        return self._in_weights() if site == "weights" else self._in_activations()

    def _flip(self, row: torch.Tensor, column: int) -> None:
        injection = self.flip.injection
        injection.storage.flip(row, column, BadBits(self.flip.bits, injection.stuck_at), row)

    @contextmanager
    def _in_weights(self) -> Iterator[None]:
        model, onset = self.model, self.flip.injection.onset
        owner, _, name = self.path.rpartition(".")
        module = model.get_submodule(owner)
        weights = getattr(module, name)
        with ExitStack() as restore:
            is_head = module is model.get_output_embeddings()
            if is_head and weights is model.get_input_embeddings().weight:
                restore.callback(setattr, module, name, weights)
                setattr(module, name, weights := torch.nn.Parameter(weights.detach().clone()))
            values = torch.atleast_1d(weights.data)
            at = [*map(int, torch.unravel_index(torch.tensor(self.flip.index), values.shape))]
            if isinstance(module, Conv1D) and values.dim() == 2:  # Blocks run along the inputs.
                values, at = values.T, at[::-1]
            row = values[tuple(at[:-1])]
            healthy, faulty = row.clone(), row.clone()
            self._flip(faulty, at[-1])
            restore.callback(row.copy_, healthy)

            def set_row(step: Step) -> None:
                row.copy_(faulty if step.number >= onset else healthy)

            set_row(restore.enter_context(steps_of(model, set_row)) if onset else Step())
            yield

    @contextmanager
    def _in_activations(self) -> Iterator[None]:
        module = self.model.get_submodule(self.path)

        def flip_output(module: Any, arguments: Any, output: torch.Tensor) -> torch.Tensor:
            position, column = divmod(self.flip.index, output.shape[-1])
            if (
                self.flip.injection.stuck_at is not None
                and step.number >= self.flip.injection.onset
            ):
                rows = output.reshape(-1, output.shape[-1]).clone()
                for numbers in rows:
                    self._flip(numbers, column)
                return rows.view(output.shape)
            if step.number != self.flip.injection.onset:
                return output
            # Some architectures fold the positions into the batch.
            batch = len(output) if output.dim() > 2 or step.mask is None else len(step.mask)
            rows = output.reshape(batch, -1, output.shape[-1]).clone()
            for row in range(batch):
                positions = step.unpadded(row, rows.shape[1])
                is_head = module is self.model.get_output_embeddings()
                at = positions[-1 if is_head else position % len(positions)]
                self._flip(rows[row, at], column)
            return rows.view(output.shape)

        with steps_of(self.model) as step, module.register_forward_hook(flip_output):
            yield

    def _flip_cache(self, step: Step) -> None:
        if step.number != self.flip.injection.onset:
            return
        stored = stored_in(step.cache)[self.path]
        batch, heads, _, head_width = stored.tensor.shape
        position, column = divmod(self.flip.index, heads * head_width)
        for row in range(batch):
            positions = stored.positions(step, row)
            if (held := stored.at(row, positions[position % len(positions)])) is not None:
                self._flip(numbers := held.flatten().clone(), column)
                held.copy_(numbers.view(held.shape))


def placed_in(model: Any, fault: Flip | BitErrors) -> PlacedFlip | PlacedErrors:
    return PlacedFlip(model, fault) if isinstance(fault, Flip) else PlacedErrors(model, fault)


@contextmanager
def flipped(
    model: Any,
    fault: str | None,
    *,
    site: str = "weights",
    fault_format: str | None = None,
    part: str = "value",
    onset: int = 0,
    stuck_at: int | None = None,
) -> Iterator[None]:
    """Flips the fault's bits in every generation inside it, and restores all whatever happens.

    The options are those of cled-lab, but the usual format is the tensor's own. The output layer's
    name spares an embedding that is tied to it.
    """
    with ExitStack() as restore:
        if fault is not None:
            flip = parse_fault(fault, Injection(site, Storage(fault_format, part), onset, stuck_at))
            if isinstance(flip, Mistake):
                raise Error(f"{fault} flips no bit; pass it to cled.torch.generate")
            restore.enter_context(placed_in(model, flip).applied())
        yield
