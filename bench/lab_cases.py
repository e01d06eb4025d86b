"""The settings under which PyTorch made each file of the shared faults, and one more case."""

from dataclasses import dataclass, field

from common import SHARED
from corpora import Record, read_records

FLAN = "google/flan-t5-base"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
T5_SMALL = "google-t5/t5-small"
BART = "facebook/bart-large-cnn"
HIGHLIGHTS = "Write highlights for this article:\n\n"
# In the words of transformers' generate().
T5_BEAMS = {
    "num_beams": 4,
    "min_length": 30,
    "no_repeat_ngram_size": 3,
    "length_penalty": 2.0,
    "early_stopping": True,
}


def search_flags(search: Record) -> list[object]:
    flags: list[object] = []
    for name, value in search.items():
        flag = "--" + name.removeprefix("num_").removesuffix("_tokens").replace("_", "-")
        flags += [flag] if value is True else [flag, value]
    return flags


@dataclass(frozen=True)
class Case:
    model: str
    data: str
    prefix: str
    max_input: int
    max_new: int
    search: Record = field(default_factory=dict)
    input_field: str = "input"

    def inputs(self) -> dict[str, str]:
        records = read_records(SHARED / "data" / f"{self.data}.jsonl.gz")
        return {record["id"]: record[self.input_field] for record in records}

    def flags(self) -> list[object]:
        """For cled-lab, with the inputs on standard input."""
        return [
            *("--model", self.model, "--inputs", "-", "--prefix", self.prefix),
            *("--max-input", self.max_input, "--max-new", self.max_new),
            *search_flags(self.search),
        ]


CASES = {
    "t5small_summary": Case(T5_SMALL, "news/cnndm_validation", "summarize: ", 320, 72),
    "t5_de_en": Case(
        FLAN, "translation/wmt_en_de", "translate German to English: ", 64, 48, {}, "reference"
    ),
    "smollm2_chat": Case(SMOL, "chat/alpaca_eval", "", 96, 80, {}, "prompt"),
    "t5_summary": Case(FLAN, "news/cnndm_test", HIGHLIGHTS, 256, 64),
    "t5_beam": Case(FLAN, "news/cnndm_validation", "summarize: ", 256, 64, T5_BEAMS),
    "bart": Case(BART, "news/cnndm_test", "", 128, 32),
}
