import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import torch
import transformers

from cled._errors import Error

Tokens = list[int]

# Llama 3's template tells the date, and a campaign must give the same answers on any day.
_FIXED_DATE = "26 Jul 2024"

# As in cled-lab, the search is greedy unless told otherwise, whatever a checkpoint suggests.
_GREEDY = {
    "do_sample": False,
    "num_beams": 1,
    "min_length": 0,
    "no_repeat_ngram_size": 0,
    "repetition_penalty": 1.0,
    "length_penalty": 1.0,
    "early_stopping": False,
}


def load_model(name: str, **options: Any) -> Any:
    has_encoder = transformers.AutoConfig.from_pretrained(name).is_encoder_decoder
    kind = transformers.AutoModelForSeq2SeqLM if has_encoder else transformers.AutoModelForCausalLM
    return kind.from_pretrained(name, **options)


def _samplable(input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
    """PyTorch refuses to sample from NaN or infinity; such a row gives its greedy choice."""
    top = scores.amax(-1, keepdim=True)
    greedy = torch.full_like(scores, -torch.inf).scatter(-1, scores.argmax(-1, keepdim=True), 0)
    return torch.where(top.isfinite(), scores - top, greedy)


@dataclass(frozen=True)
class Subject:
    """A model, and how it is asked. `search` holds arguments of transformers' `generate`.

    Larger batches are faster, but padding can carry a NaN from a fault into an answer.
    """

    model: Any
    tokenizer: Any
    _: KW_ONLY
    prefix: str = ""
    max_input: int = 512
    max_new: int = 128
    search: Mapping[str, Any] = field(default_factory=dict)
    batch_size: int = 1

    @classmethod
    def load(
        cls, name: str, *, device: str = "cpu", dtype: Any = "float32", **settings: Any
    ) -> Self:
        """From a hub name or a folder, with eager attention, which lets overflow travel."""
        model = load_model(name, dtype=dtype, attn_implementation="eager").to(device)
        return cls(model, transformers.AutoTokenizer.from_pretrained(name), **settings)

    def encode(self, text: str) -> Tokens:
        """With the prefix and any chat template. A long text loses its end, and no more."""
        if not self._is_chat:
            return self._ids(self.prefix + text, truncation=True, max_length=self.max_input)
        tokens = self._ids(self._chat(self.prefix + text), add_special_tokens=False)
        if len(tokens) <= self.max_input:
            return tokens
        head, tail = self._chat_frame()
        if len(head + tail) >= self.max_input:
            raise Error(f"the chat template takes {len(head + tail)} tokens; raise max_input")
        return tokens[: self.max_input - len(tail)] + tail

    def decode(self, tokens: Tokens) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True))

    def answer(self, texts: Sequence[str]) -> list[Tokens]:
        """The new tokens for each text, up to and including the one that ends them."""
        return self._answer(texts, self.encode)

    def _answer(self, texts: Sequence[str], encode: Callable[[str], Tokens]) -> list[Tokens]:
        batches = (texts[at : at + self.batch_size] for at in range(0, len(texts), self.batch_size))
        return [tokens for batch in batches for tokens in self._answer_batch(batch, encode)]

    def _answer_batch(self, texts: Sequence[str], encode: Callable[[str], Tokens]) -> list[Tokens]:
        prompts = [torch.tensor(encode(text)) for text in texts]
        side = "right" if self._has_encoder else "left"
        padding = self.tokenizer.pad_token_id or 0
        ids, mask = (
            torch.nn.utils.rnn.pad_sequence(rows, True, value, side).to(self.model.device)
            for rows, value in ((prompts, padding), ([torch.ones_like(p) for p in prompts], 0))
        )
        search: dict[str, Any] = {**_GREEDY, "max_new_tokens": self.max_new, **self.search}
        if search["do_sample"]:
            search["logits_processor"] = [*search.get("logits_processor", []), _samplable]
        with torch.inference_mode(), self._seeded(texts):
            output = self.model.generate(input_ids=ids, attention_mask=mask, **search)
        rows = output[:, 1 if self._has_encoder else ids.shape[1] :].tolist()
        return [row[: self._length(row)] for row in rows]

    @contextmanager
    def _seeded(self, batch: Sequence[str]) -> Iterator[None]:
        """An input gets the same noise with and without a fault."""
        device = self.model.device
        with torch.random.fork_rng(
            [] if device.type == "cpu" else [device], device_type=device.type
        ):
            torch.manual_seed(zlib.crc32(repr(list(batch)).encode()))
            yield

    def _length(self, row: Tokens) -> int:
        ends = self._ends
        return next((at + 1 for at, token in enumerate(row) if token in ends), len(row))

    def _was_cut(self, answer: Tokens) -> bool:
        forced = self.model.generation_config.forced_eos_token_id is not None
        return len(answer) == self.max_new and (forced or answer[-1] not in self._ends)

    def _model_inputs(self, text: str, answer: Tokens) -> dict[str, Any]:
        """For one pass that gives the scores at each token of an answer."""
        config, prompt = self.model.generation_config, self.encode(text)
        inputs = {"input_ids": prompt + answer[:-1]}
        if self._has_encoder:
            written = [config.decoder_start_token_id, *answer[:-1]]
            inputs = {"input_ids": prompt, "decoder_input_ids": written}
        return {key: torch.tensor([ids], device=self.model.device) for key, ids in inputs.items()}

    @property
    def _is_sampled(self) -> bool:
        return bool(self.search.get("do_sample")) and self.search.get("num_beams", 1) == 1

    @property
    def _is_chat(self) -> bool:
        return not self._has_encoder and bool(self.tokenizer.chat_template)

    @property
    def _has_encoder(self) -> bool:
        return bool(self.model.config.is_encoder_decoder)

    @property
    def _ends(self) -> Tokens:
        ends = self.model.generation_config.eos_token_id
        return [ends] if isinstance(ends, int) else list(ends or [])

    def _ids(self, text: str, **options: Any) -> Tokens:
        return list(self.tokenizer(text, **options)["input_ids"])

    def _chat_frame(self) -> list[Tokens]:
        """The template's tokens before a text, and those after it."""
        return [self._ids(part, add_special_tokens=False) for part in self._chat("\0").split("\0")]

    def _chat(self, text: str) -> str:
        turns = [{"role": "user", "content": text}]
        options = {"add_generation_prompt": True, "date_string": _FIXED_DATE}
        return str(self.tokenizer.apply_chat_template(turns, tokenize=False, **options))
