"""Checks the paper's accuracy with its authors' own protocol, on data in their layout.

FOLDER holds NAME_output_predict_fault_free.txt, with one text a line, and
NAME_output_predict_single_fi_bit_100times.txt, with every input under each fault in turn. The
authors' are on Zenodo (record 10647624), and `cled-lab dataset --paper-layout` writes such files.

Each fault gives the next run of inputs, and every such line counts as an error, changed or not. The
paper's forest learns from those and the healthy lines, and is tested on every fifth.
"""

import argparse
import json
import math
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from corpora import BUILD, Record, write_records

HEALTHY = "_output_predict_fault_free.txt"
FAULTY = "_output_predict_single_fi_bit_100times.txt"
REPORTED = {"cnn": "93.43%", "iwslt2017": "94.85%"}


def lines_of(file: Path) -> Iterator[str]:
    """A blank line is a blank output."""
    if not file.exists():
        raise SystemExit(f"{file} is missing; put it beside the healthy outputs")
    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        yield from (line.removesuffix("\n") for line in lines)


def erroneous_lines(file: Path, inputs: int) -> list[str]:
    total = sum(1 for _ in lines_of(file))
    if not inputs or not total or total % inputs:
        raise SystemExit(
            f"{file}: its {total} lines are no multiple of the {inputs} healthy ones; give one "
            "line for each input under each fault"
        )
    run = math.ceil(inputs / (total // inputs))
    return [line for at, line in enumerate(lines_of(file)) if at % inputs // run == at // inputs]


def scores_of(train: list[Record], test: list[Record], program: Path) -> list[float]:
    def cled(*arguments: object) -> str:
        done = subprocess.run([program, *map(str, arguments)], stdout=subprocess.PIPE, text=True)
        if done.returncode not in (0, 1):  # 1 is a verdict.
            raise SystemExit(done.returncode)
        return done.stdout

    with TemporaryDirectory() as work:
        write_records(learnt := Path(work, "train.jsonl"), train)
        write_records(tested := Path(work, "test.jsonl"), test)
        forest = Path(work, "forest.cled")
        cled("train", learnt, "--held-out", tested, "--set", "paper", "--out", forest)
        verdicts = cled("check", tested, "--detector", forest, "--json")
    return [json.loads(line)["score"] for line in verdicts.split("\n") if line]


def figures(folder: Path, name: str, program: Path) -> list[str]:
    healthy = list(lines_of(folder / (name + HEALTHY)))
    erroneous = erroneous_lines(folder / (name + FAULTY), len(healthy))
    rows = [{"text": text, "label": 0} for text in healthy]
    rows += [{"text": text, "label": 1} for text in erroneous]
    train, test = [row for at, row in enumerate(rows) if at % 5], rows[::5]
    wrong: dict[object, list[bool]] = {0: [], 1: []}
    for row, score in zip(test, scores_of(train, test, program), strict=True):
        wrong[row["label"]].append((score >= 0.5) != row["label"])
    shares = [
        1 - sum(wrong[0] + wrong[1]) / len(test),
        sum(wrong[1]) / len(wrong[1]),
        sum(wrong[0]) / len(wrong[0]),
        sum(map(str.__eq__, healthy, erroneous)) / len(erroneous),
    ]
    return [name, str(len(test)), *(f"{share:.2%}" for share in shares), REPORTED.get(name, "")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--program", type=Path, default=BUILD / "cled", help="The cled to run")
    arguments = parser.parse_args()
    names = sorted(file.name.removesuffix(HEALTHY) for file in arguments.folder.glob("*" + HEALTHY))
    if not names:
        raise SystemExit(f"{arguments.folder}: it has no file NAME{HEALTHY}; name another folder")
    print("data\ttested\taccuracy\tmissed\tfalse alarms\tunchanged errors\tthe authors' accuracy")
    for name in names:
        print(*figures(arguments.folder, name, arguments.program), sep="\t", flush=True)


if __name__ == "__main__":
    main()
