"""cled-lab's greedy texts beside cled.torch's, for each site and format. Names pick kinds.

Each kind gets 25 faults on 4 inputs. Most flips change nothing, which would make agreement easy, so
the faults are those of a larger draw that changed the most outputs, and two that changed none.
"""

import csv
import os
import sys
from dataclasses import replace

import torch
from cases import DEPLOYMENT, KINDS, SMOL, T5_SMALL, Case, own_sentences
from common import output_of, print_table, scratch_folder
from corpora import Record, read_records

import cled.torch

INPUTS, FAULTS, QUIET_FAULTS, DRAWN = 4, 25, 2, 50
# The inputs are cut to one length, so that PyTorch can take them as a batch without padding.
CASES = [
    replace(own_sentences(T5_SMALL, "German"), max_input=20, max_new=24),
    Case(SMOL, "prompts/chat", "", 40, 20),
]
FLAGS = {
    **{name: f"{kind.flags} {kind.aim}" for name, kind in KINDS.items() if name not in DEPLOYMENT},
    **{f"{form} value": f"--fault-format {form} --bits 6-7" for form in ("int8", "fp8", "q8_0")},
    "q4_0 value": "--fault-format q4_0 --bits 3",
    "activations": "--site activations --bits 23-31",
    "cache": "--site cache --bits 26-31",
    "activations, bf16": "--site activations --fault-format bf16 --bits 11-15",
    "cache, q8_0 scale": "--site cache --fault-format q8_0 --part scale --bits 12-15",
    "deployment": "--site deployment",
}


def same_texts(case: Case, subject: cled.torch.Subject, given: list[Record], kind: str) -> str:
    flags = FLAGS[kind].split()
    with scratch_folder() as work:
        goal = ["--faults", FAULTS if kind == "deployment" else DRAWN, "--out", work / "run"]
        output_of("cled-lab", "inject", *case.flags(), *flags, *goal, given=given)
        drawn = list(csv.DictReader((work / "run" / "faults.csv").read_text().splitlines()))[1:]
        ours = {run["id"]: run["text"] for run in read_records(work / "run" / "records.jsonl")}
    drawn.sort(key=lambda fault: -int(fault["changed"]))
    same = changed = 0
    for fault in [*drawn[: FAULTS - QUIET_FAULTS], *drawn[-QUIET_FAULTS:]]:
        name = fault.get("fault") or f"{fault['tensor']}:{fault['index']}:{fault['bit']}:{kind}"
        if kind == "deployment":
            theirs = [record["text"] for record in cled.torch.generate(subject, given, name)]
        else:  # This spares PyTorch the healthy run and the regrets.
            with cled.torch.flipped(subject.model, name):
                theirs = list(map(subject.decode, subject.answer([r["input"] for r in given])))
        changed += int(fault["changed"])
        for place, text in enumerate(theirs, 1):
            mine = ours.get(f"{fault['number']}/{place}", ours[f"0/{place}"])
            same += mine == text
            if mine != text:
                print(f"{name}\n  cled-lab {mine!r}\n  PyTorch  {text!r}", file=sys.stderr)
    return f"{same} of {FAULTS * INPUTS} ({changed} changed)"


def main() -> None:
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    columns = []
    for case in CASES:
        sizes: Record = {"max_input": case.max_input, "max_new": case.max_new, "batch_size": INPUTS}
        subject = cled.torch.Subject.load(case.model, prefix=case.prefix, **sizes)
        texts = [t for t in case.inputs().values() if len(subject.encode(t)) == case.max_input]
        columns.append((case, subject, [{"input": text} for text in texts[:INPUTS]]))
    print_table(
        ["The same text", *(case.model for case in CASES)],
        ([kind, *(same_texts(*one, kind) for one in columns)] for kind in sys.argv[1:] or FLAGS),
    )


if __name__ == "__main__":
    main()
