"""A campaign in cled-lab beside the paper's procedure in PyTorch: same faults, inputs, threads."""

import argparse
import csv
import os
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import torch
from cases import SHARED_CASES, Case
from common import print_table, scratch_folder
from corpora import BUILD, Record, write_records

from cled.torch import Subject, flipped

THREADS = len(os.sched_getaffinity(0))
SEARCHES = {
    "greedy": replace(SHARED_CASES["t5_summary"], max_input=512),
    "beam": replace(SHARED_CASES["t5_beam"], max_input=512),
}


def timed_lab(work: Path, command: str, case: Case, *arguments: object) -> tuple[float, float]:
    """Seconds, loading included, and peak GiB."""
    timed = ["/usr/bin/time", "--output", work / "time", "--format", "%e %M", BUILD / "cled-lab"]
    whole = map(str, [*timed, command, *case.flags(), "--threads", THREADS, *arguments])
    with (work / "inputs.jsonl").open() as inputs:
        subprocess.run(list(whole), stdin=inputs, stdout=subprocess.DEVNULL, check=True)
    seconds, kibibytes = (work / "time").read_text().split()
    return float(seconds), int(kibibytes) / 2**20


def timed_torch(subject: Subject, texts: list[str], faults: list[str | None]) -> float:
    start = time.perf_counter()
    for fault in faults:
        with flipped(subject.model, fault):
            subject.answer(texts)
    return time.perf_counter() - start


def compare(name: str, inputs: int, faults: int) -> list[list[str]]:
    case = SEARCHES[name]
    sizes: Record = {"max_input": case.max_input, "max_new": case.max_new, "batch_size": inputs}
    subject = Subject.load(case.model, prefix=case.prefix, search=case.search, **sizes)
    subject.model.set_attn_implementation("sdpa")  # PyTorch's faster one.
    articles = (t for t in case.inputs().values() if len(subject.tokenizer.tokenize(t)) >= 512)
    texts = [next(articles) for _ in range(inputs)]
    replace(subject, max_new=4, search={}).answer(texts[:1])  # Warms up.

    def row(what: str, count: int, ours: tuple[float, float], theirs: float) -> list[str]:
        rates = [f"{count / seconds:.2f}" for seconds in (ours[0], theirs)]
        return [f"{name}, {what}", *rates, f"{theirs / ours[0]:.1f}", f"{ours[1]:.2f}"]

    with scratch_folder() as work:
        write_records(work / "inputs.jsonl", ({"input": text} for text in texts))
        healthy = timed_lab(work, "generate", case)
        faulty = timed_lab(work, "inject", case, "--faults", faults, "--out", work / "run")
        drawn = list(csv.DictReader((work / "run" / "faults.csv").read_text().splitlines()))[1:]
    names: list[str | None] = [f"{f['tensor']}:{f['index']}:{f['bit']}" for f in drawn]
    torch_healthy = timed_torch(subject, texts, [None])
    torch_faulty = torch_healthy + timed_torch(subject, texts, names)
    return [
        row("healthy", inputs, healthy, torch_healthy),
        row(f"{faults} faults", inputs * faults, faulty, torch_faulty),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("search", choices=SEARCHES, nargs="?", default="greedy")
    parser.add_argument("--inputs", type=int, default=16, help="PyTorch takes them as one batch")
    parser.add_argument("--faults", type=int, default=24)
    arguments = parser.parse_args()
    torch.set_num_threads(THREADS)
    print_table(
        ["Generations a second", "cled-lab", "PyTorch", "Ratio", "cled-lab's peak GiB"],
        compare(arguments.search, arguments.inputs, arguments.faults),
    )


if __name__ == "__main__":
    main()
