"""Campaigns in cled-lab beside the paper's procedure in PyTorch: same faults, inputs, threads.

PyTorch generates everything again for each fault, at nearly the same cost, so only the first few
of each campaign are timed there. Run it on a quiet machine: it takes about a quarter of an hour.
"""

import argparse
import csv
import os
import re
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import mean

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
CAMPAIGNS = {
    "weights": [],
    "weights, --exact": ["--exact"],
    "activations": ["--site", "activations"],
    "cache": ["--site", "cache"],
}


def timed_lab(work: Path, command: str, case: Case, *arguments: object) -> tuple[float, float]:
    """Seconds, loading included, and peak GiB."""
    timed = ["/usr/bin/time", "--output", work / "time", "--format", "%e %M", BUILD / "cled-lab"]
    whole = map(str, [*timed, command, *case.flags(), "--threads", THREADS, *arguments])
    with (work / "inputs.jsonl").open() as inputs:
        subprocess.run(list(whole), stdin=inputs, stdout=subprocess.DEVNULL, check=True)
    seconds, kibibytes = (work / "time").read_text().split()
    return float(seconds), int(kibibytes) / 2**20


def timed_torch(subject: Subject, texts: list[str], fault: str | None) -> float:
    with flipped(subject.model, fault):
        start = time.perf_counter()
        subject.answer(texts)
        return time.perf_counter() - start


def faults_in(campaign: Path) -> list[str]:
    drawn = list(csv.DictReader((campaign / "faults.csv").read_text().splitlines()))[1:]
    return [f.get("fault") or f"{f['tensor']}:{f['index']}:{f['bit']}" for f in drawn]


def compare(name: str, inputs: int, faults: int, timed: int, seed: int) -> Iterator[list[str]]:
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

    @cache
    def torch_seconds(fault: str | None) -> float:
        return timed_torch(subject, texts, fault)

    with scratch_folder() as work:
        write_records(work / "inputs.jsonl", ({"input": text} for text in texts))
        yield row("healthy", inputs, timed_lab(work, "generate", case), torch_seconds(None))
        for what, flags in CAMPAIGNS.items():
            goal = ["--faults", faults, "--seed", seed, "--out", work / what]
            ours = timed_lab(work, "inject", case, *goal, *flags)
            each = mean(map(torch_seconds, faults_in(work / what)[:timed]))
            yield row(what, inputs * faults, ours, torch_seconds(None) + faults * each)
        journals = {
            (work / what / "journal").read_bytes() for what in CAMPAIGNS if "weights" in what
        }
        if len(journals) > 1:
            raise SystemExit("--exact changed the results")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("search", choices=SEARCHES, nargs="?", default="greedy")
    parser.add_argument("--inputs", type=int, default=16, help="PyTorch takes them as one batch")
    parser.add_argument("--faults", type=int, default=24)
    parser.add_argument("--timed", type=int, default=2, help="Faults that PyTorch runs, of those")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(THREADS)
    processor = re.search("model name.*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{processor[1] if processor else 'Unknown processor'}, {THREADS} threads\n")
    print_table(
        ["Generations a second", "cled-lab", "PyTorch", "Ratio", "cled-lab's peak GiB"],
        compare(
            arguments.search, arguments.inputs, arguments.faults, arguments.timed, arguments.seed
        ),
    )


if __name__ == "__main__":
    main()
