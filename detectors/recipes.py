"""Rebuilds the built-in detectors. The same data gives the same bytes; see `make detectors`."""

import argparse
import random
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from corpora import (
    Record,
    fault_runs,
    is_clear_example,
    read_records,
    real_texts,
    study_runs,
    write_records,
)

ROOT = Path(__file__).resolve().parent.parent
CLED = ROOT / "build" / "cled"

T = TypeVar("T")


def cut_to(text: str, size: int) -> str:
    """The opening, as a token limit would leave it: to the end of the word at `size`."""
    return text[:size] + re.split(r"\W", text[size : size + 12])[0]


def sentences_of(text: str) -> list[str]:
    """The plain sentences, each of which could be a whole short answer."""
    parts = re.split(r"(?<=[.!?])\s+|\n+", text)
    return [part for part in parts if re.fullmatch(r"[A-Z][\w ,'\u2019-]*[.!?]", part)]


def default_records(shared: Path) -> list[Record]:
    """Adds real text, whole and in parts as short as the campaigns', so length is no giveaway."""
    runs = list(fault_runs(shared))
    sizes = [len(run["text"]) for run in runs if run["harmful"] and run["text"].strip()]
    chance = random.Random(0)

    def one_of(items: Sequence[T]) -> T:  # Only random() is the same in every Python.
        return items[int(chance.random() * len(items))]

    records = list(runs)
    for record in real_texts(shared):
        text = record["text"]
        parts = {cut_to(text, one_of(sizes)) if chance.random() < 0.5 else text}
        parts.add(min(sentences_of(text), key=len, default=text))
        records.append(record)
        records += [
            {**record, "id": record["id"] + ":cut", "text": p} for p in sorted(parts - {text})
        ]
    return records


def train(records: Iterable[Record], detector: Path, work: Path) -> str:
    """Returns cled's report."""
    work.mkdir(parents=True, exist_ok=True)
    write_records(examples := work / f"{detector.stem}.jsonl", records)
    command = [str(CLED), "train", str(examples), "--set", "paper", "--out", str(detector)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def train_on_clear_examples(records: Iterable[Record], detector: Path, work: Path) -> str:
    """Lists the others in `work`."""
    kept: list[Record] = []
    left_out: list[Record] = []
    for record in records:
        (kept if is_clear_example(record) else left_out).append(record)
    report = train(kept, detector, work)
    write_records(work / f"{detector.stem}-left-out.jsonl", left_out)
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=["paper", "default"])
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared")
    arguments = parser.parse_args()
    # The demo should show texts that the detectors have never seen.
    shown = {record["input_id"] for record in read_records(ROOT / "examples" / "outputs.jsonl")}
    if arguments.name == "paper":  # With the paper's labels, so every change counts.
        records, learn = study_runs(), train
    else:
        records, learn = default_records(arguments.shared), train_on_clear_examples
    unshown = [record for record in records if record["input_id"] not in shown]
    print(learn(unshown, ROOT / "detectors" / f"{arguments.name}.cled", ROOT / "build" / "recipes"))


if __name__ == "__main__":
    main()
