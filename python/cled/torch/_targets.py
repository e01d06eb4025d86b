"""What a bit flip can address in a model, found by watching it write two tokens."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import torch
from transformers.pytorch_utils import Conv1D

from cled.torch._steps import Step, steps_of, stored_in


@dataclass
class Targets:
    # By site and name, how many numbers there are for each position.
    widths: dict[str, dict[str, int]] = field(
        default_factory=lambda: {"activations": {}, "cache": {}}
    )
    in_every_step: set[str] = field(default_factory=set)  # Modules.


_found: WeakKeyDictionary[Any, Targets] = WeakKeyDictionary()


def is_linear(module: Any) -> bool:
    return isinstance(module, torch.nn.Linear | Conv1D)


def can_be_quantised(model: Any, path: str) -> bool:
    """Servers quantise matrices, and keep norms, biases and positions as floats."""
    module = model.get_submodule(path.rpartition(".")[0])
    weights = model.get_parameter(path)
    is_matrix = is_linear(module) or weights is model.get_input_embeddings().weight
    return bool(is_matrix and weights.dim() == 2 and weights.is_floating_point())


def targets_of(model: Any) -> Targets:
    if model in _found:
        return _found[model]
    targets = Targets()
    names = {module: name for name, module in model.named_modules()}

    def note_cache(step: Step) -> None:
        if step.number > 0:
            for name, stored in stored_in(step.cache).items():
                targets.widths["cache"][name] = stored.tensor.shape[1] * stored.tensor.shape[3]

    def note_module(module: Any, arguments: Any, output: Any) -> None:
        if is_linear(module):
            targets.widths["activations"][names[module]] = output.shape[-1]
        if step.number > 0:
            targets.in_every_step.add(names[module])

    with ExitStack() as hooks, torch.inference_mode():
        step = hooks.enter_context(steps_of(model, note_cache))
        for module in names:
            hooks.enter_context(module.register_forward_hook(note_module))
        ids = torch.ones((1, 2), dtype=torch.long, device=model.device)
        search = {"min_new_tokens": 2, "max_new_tokens": 2, "do_sample": False, "num_beams": 1}
        model.generate(input_ids=ids, attention_mask=ids, **search)
    return _found.setdefault(model, targets)
