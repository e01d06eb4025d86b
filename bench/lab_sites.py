"""cled-lab's greedy texts beside cled.torch's, for each site and format. Names pick kinds.

Most faults change nothing, which would make agreement easy, so only runs in which either program
changes the text count. Faults run in the order of their draw, until there are 100 such runs.
"""

import csv
import os
import sys
from dataclasses import replace

import torch
from cases import DEPLOYMENT, KINDS, SMOL, T5_SMALL, VALUES, Case, own_sentences
from common import output_of, print_table, scratch_folder
from corpora import Record, read_records

import cled.torch

INPUTS, RUNS, QUIET_FAULTS, MOST_DRAWN = 4, 100, 2, 400
# The inputs are cut to one length, so that PyTorch can take them as a batch without padding.
CASES = [
    replace(own_sentences(T5_SMALL, "German"), max_input=20, max_new=24),
    Case(SMOL, "prompts/chat", "", 40, 20),
]
FLAGS = {
    **{
        name: f"{kind.flags} {kind.aim}"
        for name, kind in KINDS.items()
        if name not in DEPLOYMENT | VALUES
    },
    "activations": "--site activations --bits 23-31",
    "cache": "--site cache --bits 26-31",
    "activations, bf16": "--site activations --fault-format bf16 --bits 11-15",
    "cache, q8_0 scale": "--site cache --fault-format q8_0 --part scale --bits 12-15",
    "deployment": "--site deployment",
    "several bits": "--bits-at-once 2 --bits 27-31",
    "stuck in weights": "--stuck-at 1 --bits 29-30",
    "stuck in activations": "--site activations --stuck-at 1 --bits 26-31",
    "stuck in the cache": "--site cache --stuck-at 1 --bits 30",
    "bit errors": "--bit-error-rate 2e-8",
    "bit errors, int8": "--bit-error-rate 2e-4 --fault-format int8 --tensors *.[0-3].*",
}


def lab_runs(case: Case, given: list[Record], kind: str) -> tuple[list[Record], dict[str, str]]:
    """The faults that change an output, after a few that do not, and the texts by their ids."""
    with scratch_folder() as work:
        for goal in range(RUNS // INPUTS + 5, MOST_DRAWN, 30):
            flags = [*case.flags(), *FLAGS[kind].split(), "--faults", goal, "--out", work]
            output_of("cled-lab", "inject", *flags, given=given)
            texts = {run["id"]: run["text"] for run in read_records(work / "records.jsonl")}
            if sum(text != texts[f"0/{key.split('/')[1]}"] for key, text in texts.items()) >= RUNS:
                break
        drawn = list(csv.DictReader((work / "faults.csv").read_text().splitlines()))[1:]
    quiet = [fault for fault in drawn if fault["changed"] == "0"]
    return quiet[:QUIET_FAULTS] + [fault for fault in drawn if fault["changed"] != "0"], texts


def same_texts(case: Case, subject: cled.torch.Subject, given: list[Record], kind: str) -> str:
    faults, ours = lab_runs(case, given, kind)
    same: list[bool] = []
    for fault in faults:
        if len(same) >= RUNS:
            break
        name = fault["fault"]
        if kind == "deployment":
            theirs = [record["text"] for record in cled.torch.generate(subject, given, name)]
        else:  # This spares PyTorch the healthy run and the regrets.
            with cled.torch.flipped(subject.model, name):
                theirs = list(map(subject.decode, subject.answer([r["input"] for r in given])))
        for place, text in enumerate(theirs, 1):
            healthy = ours[f"0/{place}"]
            mine = ours.get(f"{fault['number']}/{place}", healthy)
            if {mine, text} != {healthy}:
                same.append(mine == text)
            if mine != text:
                print(f"{name}\n  cled-lab {mine!r}\n  PyTorch  {text!r}", file=sys.stderr)
    return f"{sum(same[:RUNS])} of {len(same[:RUNS])}"


def main() -> None:
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    columns = []
    for case in CASES:
        sizes: Record = {"max_input": case.max_input, "max_new": case.max_new, "batch_size": INPUTS}
        subject = cled.torch.Subject.load(case.model, prefix=case.prefix, **sizes)
        texts = [t for t in case.inputs().values() if len(subject.encode(t)) == case.max_input]
        columns.append((case, subject, [{"input": text} for text in texts[:INPUTS]]))
    print_table(
        ["The same text, where it changes", *(case.model for case in CASES)],
        ([kind, *(same_texts(*one, kind) for one in columns)] for kind in sys.argv[1:] or FLAGS),
    )


if __name__ == "__main__":
    main()
