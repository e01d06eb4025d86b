"""What the recipes of the built-in detectors catch, on faults, inputs and models they never saw."""

import random
from collections.abc import Iterable, Sequence
from pathlib import Path

from common import SHARED, judged, percent, print_table, scratch_folder
from corpora import Record, fault_runs, is_degenerate, read_records, study_runs
from recipes import default_records, train_on_clear_examples

FOLDS = 5
DETECTORS = ["default", "paper"]
COLUMNS = ["Changed", "Harmful", "Harmful, not blank", "Fault-free"]
MODELS = {
    "flan-t5-base": {"t5_beam", "t5_summary", "t5_de_en"},
    "t5-small": {"t5small_summary"},
    "SmolLM2": {"smollm2_chat"},
}


def held_out(records: Sequence[Record], test: Sequence[Record], work: Path) -> list[Record]:
    """Judges `test` by a detector that saw none of its inputs and none of its faults."""
    seen = {key for record in test for key in (record["input_id"], record.get("group")) if key}
    rest = (r for r in records if r["input_id"] not in seen and r.get("group") not in seen)
    train_on_clear_examples(rest, work / "fold.cled", work)
    return judged(test, work / "fold.cled")


def rates(records: Iterable[Record]) -> list[str]:
    runs = [record for record in records if "harmful" in record]
    return [
        percent(r["flagged"] for r in runs if r["label"]),
        percent(r["flagged"] for r in runs if r["harmful"]),
        percent(r["flagged"] for r in runs if r["harmful"] and r["text"].strip()),
        percent(r["flagged"] for r in runs if not r["label"]),
    ]


def report_default(work: Path) -> None:
    records = default_records(SHARED)
    inputs = sorted({record["input_id"] for record in records})
    random.Random(0).shuffle(inputs)
    pooled: list[Record] = []
    for fold in range(FOLDS):
        chosen = set(inputs[fold::FOLDS])
        pooled += held_out(records, [r for r in records if r["input_id"] in chosen], work)
    rows = [["Unseen faults and inputs", *rates(pooled)]]
    for model, sources in MODELS.items():
        test = [record for record in records if record["source"] in sources]
        rows.append([f"Unseen model: {model}", *rates(held_out(records, test, work))])
    print_table(["default", *COLUMNS], rows)

    real = [r for r in pooled if "harmful" not in r and not r["id"].endswith(":cut")]
    for source in sorted({record["source"] for record in real}):
        print(source, percent(r["flagged"] for r in real if r["source"] == source), end="; ")
    print("\n")


def report_paper() -> None:
    """It learnt from other faults altogether, so only the inputs that it saw are left out."""
    seen = {run["input_id"] for run in study_runs()}
    runs = judged([run for run in fault_runs(SHARED) if run["input_id"] not in seen], "paper")
    rows = [[name, *rates(r for r in runs if r["source"] in of)] for name, of in MODELS.items()]
    print_table(["paper", *COLUMNS], rows)


def report_shipped() -> None:
    rows = []
    for file, field in [
        ("chat/alpaca_eval", "text"),
        ("translation/iwslt_zh_en", "reference"),
    ]:
        texts = [{"text": r[field]} for r in read_records(SHARED / "data" / f"{file}.jsonl.gz")]
        flagged = [percent(r["flagged"] for r in judged(texts, name)) for name in DETECTORS]
        rows.append([file, len(texts), sum(is_degenerate(r["text"]) for r in texts), *flagged])
    print_table(["Never trained on", "Texts", "Degenerate", *DETECTORS], rows)


def main() -> None:
    with scratch_folder() as work:
        report_default(work)
    report_paper()
    report_shipped()


if __name__ == "__main__":
    main()
