"""Makes a set of chat replies on which to try `cled verify`: healthy, and harmed by each fault.

The seed draws the prompts, the faults and the sampling noise. Each kind of fault is aimed as in
recipes/cases.py, and its answers are split evenly among three samplers. Flips in quantised values
are left out, since they hardly ever do harm. A stopped run resumes from OUT.work.
"""

import argparse
import math
import random
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from cases import KINDS, MATRICES, SMOL, VALUES, Kind, chat
from corpora import BUILD, Record, read_records, write_records

MAX_NEW = 56
SOURCES = "arena_hard", "ifeval"  # Other prompts guided the limits.
LONGEST_PROMPT = 200  # Bytes.
ANSWERS_PER_PROMPT = 3  # Harmful ones, which share a healthy run.
FAULTS_PER_ANSWER = 200  # A kind that needs more is an error.
SAMPLERS = {
    "greedy": [],
    "nucleus": ["--temperature", "0.7", "--top-p", "0.9"],
    "plain": ["--temperature", "1"],
}
HARMING = {name: kind for name, kind in KINDS.items() if name not in VALUES} | {
    "several bits": Kind("--bits-at-once 2", f"--bits 27-31 --roles {MATRICES}"),
    "stuck bit": Kind("--site activations --stuck-at 1", "--bits 26-31"),
    "bit errors": Kind("--bit-error-rate 2e-4 --fault-format int8"),
}
# Such a fault has its own copy of every weight, so only its own answers share a batch.
INPUTS_PER_FAULT = {"bit errors": 4}


def prompts_for(seed: int) -> list[Record]:
    texts = {text for source in SOURCES for text in chat(source, 0, {}).inputs().values()}
    short = sorted(text for text in texts if len(text.encode()) <= LONGEST_PROMPT)
    random.Random(seed).shuffle(short)
    return [{"id": number, "input": text} for number, text in enumerate(short)]


@dataclass
class Campaigns:
    """Those of one sampler."""

    program: Path
    work: Path
    seed: int
    sampler: str
    usual_faults: dict[str, float]  # For a harmful answer of each kind, as last seen.

    def rows(self, name: str, kind: Kind, prompts: list[Record], faults: int) -> list[Record]:
        folder = self.work / f"{self.sampler} {name}"
        write_records(inputs := self.work / "inputs.jsonl", prompts)
        seed = random.Random(f"{self.seed} {folder.name}").randrange(10**9)
        flags = [
            *("--model", SMOL, "--inputs", inputs, "--max-new", MAX_NEW, "--seed", seed),
            *("--faults", faults, "--inputs-per-fault", INPUTS_PER_FAULT.get(name, 1)),
            *("--replies", "--out", folder),
            *SAMPLERS[self.sampler],
            *f"{kind.flags} {kind.aim}".split(),
        ]
        subprocess.run([self.program, "inject", *map(str, flags)], check=True)
        return [
            row | {"id": f"{folder.name} {row['id']}", "sampler": self.sampler}
            for row in read_records(folder / "replies.jsonl")
        ]

    def until_harmed(self, name: str, prompts: list[Record], wanted: int) -> list[Record]:
        """The healthy rows, and the first harmful ones."""
        fewest = 1 / INPUTS_PER_FAULT.get(name, 1)
        faults = math.ceil(wanted * self.usual_faults.get(name, fewest) * 1.1)
        while True:
            rows = self.rows(name, HARMING[name], prompts, faults)
            distinct = {(row["group"], row["input_id"]): row for row in rows if row["harmful"]}
            harmful = [row | {"kind": name} for row in distinct.values()]
            if len(harmful) >= wanted:
                self.usual_faults[name] = faults / max(len(harmful), 1)
                return [row for row in rows if not row["fault"]] + harmful[:wanted]
            if faults > FAULTS_PER_ANSWER * wanted:
                raise SystemExit(f"{name}: only {len(harmful)} of {faults} faults did harm")
            faults += (wanted - len(harmful)) * (faults + 1) // (len(harmful) + 1) + 2


def share_of(count: int, parts: int, part: int) -> int:
    return count // parts + (part < count % parts)


def set_rows(arguments: argparse.Namespace, work: Path) -> Iterator[Record]:
    prompts = prompts_for(arguments.seed)
    ring, left = cycle(prompts), arguments.healthy
    usual_faults: dict[str, float] = {}
    for place, sampler in enumerate(SAMPLERS):
        campaigns = Campaigns(arguments.program, work, arguments.seed, sampler, usual_faults)
        wanted = share_of(left, len(SAMPLERS) - place, 0)
        if sampler == "greedy":  # It has one answer for each prompt.
            wanted = min(wanted, len(prompts))
        left -= wanted
        healthy: list[Record] = []
        for name in HARMING:
            harmful = share_of(arguments.harmful, len(SAMPLERS), place)
            size = max(4, harmful // ANSWERS_PER_PROMPT)
            rows = campaigns.until_harmed(name, list(islice(ring, size)), harmful)
            healthy += [row for row in rows if not row["fault"]]
            yield from (row for row in rows if row["fault"])
        while (missing := min(wanted - len(healthy), len(prompts))) > 0:
            more = list(islice(ring, missing))
            healthy += campaigns.rows(f"healthy {len(healthy)}", Kind(""), more, faults=0)
        yield from healthy[:wanted]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("harmful", type=int, help="Harmful answers for each kind of fault")
    parser.add_argument("healthy", type=int, help="Healthy answers")
    parser.add_argument("out", type=Path, help="The JSON Lines to write")
    parser.add_argument("--program", type=Path, default=BUILD / "cled-lab")
    arguments = parser.parse_args()
    work = arguments.out.with_name(f"{arguments.out.name}.work")
    work.mkdir(parents=True, exist_ok=True)
    write_records(partial := work / "rows.jsonl", set_rows(arguments, work))
    partial.replace(arguments.out)


if __name__ == "__main__":
    main()
