"""A vLLM worker extension that damages the model while it serves. Arguments come as text."""

import torch


class Damage:
    def _change(self, tensor):
        """Gives the tensor, and remembers it for repair()."""
        self.__dict__.setdefault("_saved", []).append((tensor, tensor.clone()))
        return tensor

    def scale_norm(self, name, factor, start="0", end="576"):
        weight = self.model_runner.model.get_parameter(f"model.{name}.weight").data
        self._change(weight)[int(start) : int(end)] *= float(factor)

    def scale_rope(self, position, factor):
        """Answers go wrong from this position on."""
        table = self.model_runner.model.model.layers[0].self_attn.rotary_emb.cos_sin_cache
        self._change(table)[int(position) :] *= float(factor)

    def widen_products(self):
        """No damage. bfloat16 hardware sums a product in float32 and rounds it. This does the same,
        and is three times as fast as vLLM's own way on a CPU that has no such instructions."""
        for layer in self.model_runner.model.modules():
            if hasattr(layer, "cpu_linear"):
                size = getattr(layer, "input_size", None) or layer.embedding_dim
                matrix = layer.cpu_linear(torch.eye(size, dtype=torch.bfloat16), None, None).float()
                layer.cpu_linear = lambda x, *_, matrix=matrix: (x.float() @ matrix).bfloat16()

    def repair(self):
        for tensor, healthy in reversed(self.__dict__.pop("_saved", [])):
            tensor.copy_(healthy)
        # A NaN in a freed block of the cache would poison the next request that is given it.
        for cache in self.model_runner.kv_caches:
            cache.zero_()
