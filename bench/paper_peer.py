"""cled's paper detector beside NLTK and scikit-learn: features, detection and speed."""

import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import nltk_paper
import numpy as np
from common import output_of, print_table, records_of, scratch_folder
from corpora import SHARED, Record, read_records, write_records
from fault_runs import shared_runs
from real_texts import real_texts
from sklearn.metrics import roc_auc_score, roc_curve

FOLDS = 5


def compare_features(records: Sequence[Record]) -> None:
    printed = records_of("cled", "features", "--jsonl", "--json", "--set", "paper", given=records)
    unequal = sum(
        any(
            np.float32(value) != np.float32(ours["features"][name])
            for name, value in nltk_paper.character_features(record["text"]).items()
        )
        for record, ours in zip(records, printed, strict=True)
    )
    print(
        f"The eight character features differ, as float32, on {unequal} of {len(records)} texts.\n"
    )


def cled_scores(train: Sequence[Record], test: Sequence[Record], work: Path) -> list[float]:
    detector = work / "fold.cled"
    output_of("cled", "train", "--jsonl", "--set", "paper", "--out", detector, given=train)
    checked = records_of("cled", "check", "--jsonl", "--json", "--detector", detector, given=test)
    return [line["score"] for line in checked]


def figures(runs: Sequence[Record], scores: Sequence[float]) -> list[str]:
    changed = np.array([run["label"] == 1 for run in runs])
    harmful = np.array([run["harmful"] for run in runs])
    flagged = np.array(scores) >= 0.5
    alarms, caught, _ = roc_curve(changed, scores)
    rates = [(flagged == changed).mean(), flagged[changed].mean(), flagged[harmful].mean()]
    rates += [flagged[~changed].mean(), caught[alarms <= 0.01].max(), caught[alarms <= 0.05].max()]
    return [*(f"{rate:.1%}" for rate in rates), f"{roc_auc_score(changed, scores):.3f}"]


def compare_detection(runs: Sequence[Record], work: Path) -> None:
    inputs = sorted({run["input_id"] for run in runs})
    random.Random(0).shuffle(inputs)
    tested: list[Record] = []
    ours: list[float] = []
    theirs: list[float] = []
    for fold in range(FOLDS):
        held_out = set(inputs[fold::FOLDS])
        train = [run for run in runs if run["input_id"] not in held_out]
        test = [run for run in runs if run["input_id"] in held_out]
        peer = nltk_paper.Detector([run["text"] for run in train], [run["label"] for run in train])
        theirs += peer.scores([run["text"] for run in test])
        ours += cled_scores(train, test, work)
        tested += test
    print_table(
        ["", "Accuracy", "Changed", "Harmful", "False alarms", "Changed at 1%", "At 5%", "AUROC"],
        [["cled", *figures(tested, ours)], ["NLTK, scikit-learn", *figures(tested, theirs)]],
    )


def best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def compare_speed(runs: Sequence[Record], work: Path) -> None:
    files = sorted((SHARED / "data" / "news").glob("cnndm_*"))
    texts = [record["reference"] for file in files for record in read_records(file)]
    copies = 100  # So that start-up does not count for much.
    write_records(
        summaries := work / "summaries.jsonl", ({"text": text} for text in texts * copies)
    )
    peer = nltk_paper.Detector([run["text"] for run in runs], [run["label"] for run in runs])
    batched = best_seconds(lambda: peer.scores(texts)) / len(texts)
    singly = best_seconds(lambda: [peer.scores([text]) for text in texts[:200]]) / 200
    command = ("cled", "check", summaries, "--detector", "paper", "--json", "--threads", 1)
    ours = best_seconds(lambda: output_of(*command)) / (len(texts) * copies)
    timed = {"cled check --json": ours, "Peer, batched": batched, "Peer, singly": singly}
    size = np.mean([len(text.encode()) for text in texts])
    print(f"{len(texts)} summaries of {size:.0f} bytes on average:")
    print_table(
        ["", "Microseconds a text", "Times cled's"],
        [[name, f"{each * 1e6:.1f}", f"{each / ours:.0f}"] for name, each in timed.items()],
    )


def main() -> None:
    runs = list(shared_runs())
    compare_features(runs + [r for r in real_texts() if r["part"] == "held out"])
    with scratch_folder() as work:
        compare_detection(runs, work)
        compare_speed(runs, work)


if __name__ == "__main__":
    main()
