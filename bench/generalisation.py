"""Trains the default detector again without one part of its data, and tests on what it lost.

It takes about twenty minutes.
"""

from collections.abc import Callable
from pathlib import Path

from build_models import train
from common import print_table, scratch_folder
from corpora import Record, write_records
from measures import RATES, field_cases, flagged, grouped, held_out_runs, rates, with_context
from real_texts import real_texts

from examples import held_out_examples, training_examples, usable

# A small and a large model of one family fail alike, so each family goes as a whole.
FAMILIES = {"flan-t5": "flan-t5", "t5-small": "google-t5/", "SmolLM2": "SmolLM2", "BART": "bart"}
# The lexicon has counted no text in these.
LANGUAGES = ["hi", "is", "uk"]


def main(work: Path) -> None:
    real, runs = real_texts(), held_out_runs()
    examples, held_out = training_examples(real), held_out_examples(real)

    def without(drop: Callable[[Record], bool], *options: object) -> Path:
        write_records(work / "held-out.jsonl", (r for r in held_out if r["label"] or not drop(r)))
        kept = (record for record in examples if not drop(record))
        train(kept, work / "trial.cled", work, "--held-out", work / "held-out.jsonl", *options)
        return work / "trial.cled"

    def row(name: str, detector: object, of: list[Record]) -> list[str]:
        return [name, *(f"{rate:.1%}" for rate in rates(with_context(of, detector)))]

    rows = []
    for name, mark in FAMILIES.items():
        own = [run for run in runs if mark in run["model"]]
        unseen = without(lambda record, mark=mark: mark in record.get("model", ""))  # type: ignore[misc]
        rows += [row(f"{name}, seen", "default", own), row(f"{name}, unseen", unseen, own)]
    print_table(["Model", *RATES], rows)

    unseen = without(lambda record: record.get("lang") in LANGUAGES)
    texts = grouped(usable(real, "held out"), lambda record: record["lang"])
    print_table(
        ["Language left out", "Flagged"],
        ([name, f"{flagged(with_context(texts[name], unseen)):.2%}"] for name in LANGUAGES),
    )

    halves = set(sorted({run["id"] for run in examples if "model" in run})[::2])
    trials: dict[str, tuple[Callable[[Record], bool], list[str]]] = {
        "Half the fault runs": (lambda record: record.get("id") in halves, []),
        "No fault runs": (lambda record: "model" in record, []),
        "No generated texts": (lambda record: record["source"] == "generated", []),
        "The paper's features and forest": (lambda _: False, ["--set", "paper"]),
    }
    rows = []
    for name, (drop, options) in trials.items():
        detector = without(drop, *options)
        field = with_context([r for of in field_cases().values() for r in of], detector)
        counts = [str(sum(r["flagged"] for r in field if r["label"] == label)) for label in (1, 0)]
        rows.append([*row(name, detector, runs), *counts])
    print_table(["Ablation", *RATES, "Field failures caught", "Field healthy flagged"], rows)


if __name__ == "__main__":
    with scratch_folder() as folder:
        main(folder)
