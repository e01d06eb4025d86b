"""The model, inputs and search behind each file of fault runs."""

from dataclasses import dataclass, field

from corpora import SHARED, Record, read_records

FLAN = "google/flan-t5-base"
FLAN_SMALL = "google/flan-t5-small"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
T5_SMALL = "google-t5/t5-small"
BART = "facebook/bart-large-cnn"
HIGHLIGHTS = "Write highlights for this article:\n\n"
SAMPLING = {"temperature": 0.7, "top_p": 0.9}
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


@dataclass(frozen=True)
class Campaign:
    case: Case
    inputs: int
    onset: int = 0


def from_english(model: str, language: str, search: Record) -> Case:
    prefix = f"translate English to {language}: "
    return Case(model, "translation/wmt_zh_en", prefix, 64, 64, search, "reference")


def from_german(model: str) -> Case:
    prefix = "translate German to English: "
    return Case(model, "translation/wmt_en_de", prefix, 64, 48, {}, "reference")


def chat(data: str, max_new: int, search: Record) -> Case:
    return Case(SMOL, f"chat/{data}", "", 96, max_new, search, "prompt")


# The shared faults, which PyTorch made.
SHARED_CASES = {
    "t5small_summary": Case(T5_SMALL, "news/cnndm_validation", "summarize: ", 320, 72),
    "t5_de_en": from_german(FLAN),
    "smollm2_chat": chat("alpaca_eval", 80, {}),
    "t5_summary": Case(FLAN, "news/cnndm_test", HIGHLIGHTS, 256, 64),
    "t5_beam": Case(FLAN, "news/cnndm_validation", "summarize: ", 256, 64, T5_BEAMS),
}

# Ours. A campaign's seed is its place in this table.
CAMPAIGNS = {
    "t5small_en_de": Campaign(from_english(T5_SMALL, "German", {}), 450),
    "t5small_en_fr": Campaign(from_english(T5_SMALL, "French", {"num_beams": 3}), 300),
    "t5small_en_ro": Campaign(from_english(T5_SMALL, "Romanian", {}), 300, onset=6),
    "t5small_beam": Campaign(
        Case(T5_SMALL, "news/cnndm_test", "summarize: ", 192, 64, T5_BEAMS), 240
    ),
    "flansmall_summary": Campaign(
        Case(FLAN_SMALL, "news/cnndm_validation", HIGHLIGHTS, 192, 64), 360
    ),
    "flansmall_de_en": Campaign(from_german(FLAN_SMALL), 360),
    "smollm2_greedy": Campaign(chat("alpaca_eval", 80, {}), 420),
    "smollm2_sampled": Campaign(chat("alpaca_eval", 80, SAMPLING), 240),
    "smollm2_late": Campaign(chat("ifeval", 112, SAMPLING), 150, onset=48),
    "t5_en_de": Campaign(from_english(FLAN, "German", {}), 300),
    "t5_beam_more": Campaign(Case(FLAN, "news/cnndm_test", "summarize: ", 160, 56, T5_BEAMS), 180),
    "t5_summary_more": Campaign(Case(FLAN, "news/cnndm_validation", HIGHLIGHTS, 160, 56), 240),
    "bart_summary": Campaign(Case(BART, "news/cnndm_test", "", 128, 48), 150),
}
