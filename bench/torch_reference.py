"""The paper's procedure in PyTorch: flip a bit, generate for a batch of inputs, restore."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from corpora import Record

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

# cled-lab searches greedily unless told otherwise, whatever a checkpoint suggests.
GREEDY = {
    "do_sample": False,
    "num_beams": 1,
    "min_length": 0,
    "no_repeat_ngram_size": 0,
    "length_penalty": 1.0,
    "early_stopping": False,
}


class Reference:
    def __init__(self, name: str, attention: str = "eager") -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.has_encoder = transformers.AutoConfig.from_pretrained(name).is_encoder_decoder
        kind = (
            transformers.AutoModelForSeq2SeqLM
            if self.has_encoder
            else transformers.AutoModelForCausalLM
        )
        self.model = kind.from_pretrained(name, dtype=torch.float32, attn_implementation=attention)

    def encode(self, texts: Sequence[str], max_input: int) -> Any:
        """A padded batch of tensors. A chat is never cut."""
        if self.has_encoder:
            return self.tokenizer(
                list(texts),
                truncation=True,
                max_length=max_input,
                padding=True,
                return_tensors="pt",
            )
        chats = [[{"role": "user", "content": text}] for text in texts]
        return self.tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, return_tensors="pt"
        )

    def generate(self, texts: Sequence[str], max_input: int, search: Record) -> list[list[int]]:
        """The new tokens of each text; in a batch, with padding after them."""
        batch = self.encode(texts, max_input)
        with torch.inference_mode():
            output = self.model.generate(
                input_ids=batch["input_ids"],
                attention_mask=batch["attention_mask"],
                **GREEDY | search,
            )
        start = 1 if self.has_encoder else batch["input_ids"].shape[1]
        return [row[start:].tolist() for row in output]

    def scores_collapse(self, text: str, max_input: int, answer: str) -> bool:
        """Whether the scores along an encoder-decoder's answer are ever all equal, or NaN."""
        labels = self.tokenizer([answer], return_tensors="pt")["input_ids"]
        with torch.inference_mode():
            scores = self.model(**self.encode([text], max_input), labels=labels).logits[0]
        scores = scores.log_softmax(-1)
        return not (scores.amax(-1) > scores.amin(-1)).all()

    def text(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True))

    @contextmanager
    def flipped(self, fault: str | None) -> Iterator[None]:
        """With TENSOR:INDEX:BIT flipped. lm_head.weight spares an embedding that is tied to it."""
        if fault is None:
            yield
            return
        name, index, bit = fault.split(":")
        head = self.model.lm_head.weight
        if name == "lm_head.weight" and head is self.model.get_input_embeddings().weight:
            self.model.lm_head.weight = torch.nn.Parameter(head.detach().clone())
        bits = self.model.state_dict()[name].view(-1).view(torch.int32)
        mask = -(2**31) if bit == "31" else 1 << int(bit)
        bits[int(index)] ^= mask
        try:
            yield
        finally:
            bits[int(index)] ^= mask
            self.model.lm_head.weight = head
