"""Two checks of the studies' data sets: on PyTorch's faults, and by the weights that were hit."""

import random
import re
from pathlib import Path

from build_models import train
from common import judged, percent, print_table, scratch_folder
from corpora import Record
from fault_runs import shared_runs, study_runs

FOLDS = 5
MATCHING = {"t5_summary": "t5_beam", "t5_translation": "t5_de_en"}
# W_V, W_O, W_F2 and W_Fo, which the paper holds responsible for nearly all the damage.
BLAMED = re.compile(r"\.(v|o|wi_1|wo)\.weight")


def trained_and_judged(train_on: list[Record], test: list[Record], work: Path) -> list[Record]:
    train(train_on, work / "trial.cled", work, "--set", "paper")
    return judged(test, work / "trial.cled", "--threshold", 0.5)


def carry_over(name: str, work: Path) -> list[str]:
    ours = study_runs(name)
    theirs = [run for run in shared_runs() if run["source"] == MATCHING[name]]
    inputs = {run["input_id"] for run in theirs}
    apart = [run for run in ours if run["input_id"] not in inputs]
    row = [f"{name} to {MATCHING[name]}"]
    for train_on in (ours, apart):
        runs = trained_and_judged(train_on, theirs, work)
        row.append(percent(run["flagged"] for run in runs if run["harmful"]))
        row.append(percent(run["flagged"] for run in runs if not run["label"]))
    return row


def by_weights(name: str, blamed: bool, work: Path) -> list[str]:
    """The paper's experiment, had only one group of weights been hit. Splits are random, as its."""
    runs = [
        {"text": run["text"], "label": run["label"]}
        for run in study_runs(name)
        if not run["label"] or bool(BLAMED.search(run["fault"]["tensor"])) == blamed
    ]
    random.Random(0).shuffle(runs)
    erroneous = [run for run in runs if run["label"]]
    runs = erroneous + [run for run in runs if not run["label"]][: len(erroneous)]
    pooled: list[Record] = []
    for fold in range(FOLDS):
        rest = [run for index, run in enumerate(runs) if index % FOLDS != fold]
        pooled += trained_and_judged(rest, runs[fold::FOLDS], work)
    return [
        f"{name}, {'W_V, W_O, W_F2, W_Fo' if blamed else 'all other weights'}",
        str(len(erroneous)),
        percent(run["flagged"] == run["label"] for run in pooled),
        percent(not run["flagged"] for run in pooled if run["label"]),
        percent(run["flagged"] for run in pooled if not run["label"]),
    ]


def main() -> None:
    with scratch_folder() as work:
        print_table(
            ["", "Harmful", "False alarms", "Harmful, no input shared", "False alarms"],
            [carry_over(name, work) for name in MATCHING],
        )
        print_table(
            ["Faults in", "Erroneous texts", "Accuracy", "Missed", "False alarms"],
            [by_weights(name, blamed, work) for name in MATCHING for blamed in (True, False)],
        )


if __name__ == "__main__":
    main()
