"""cled-lab's texts beside those that PyTorch wrote into the shared faults. Names pick cases.

The case `bart` has no such file, so PyTorch runs here.
"""

import csv
import random
import sys
from collections import defaultdict

from common import SHARED, output_of, print_table, records_of
from corpora import Record, read_records
from lab_cases import CASES, Case
from torch_reference import Reference

SAMPLE = 200  # Healthy records of each case, and as many faulty ones.
BART_SAMPLE = 40


def recorded(name: str) -> list[Record]:
    """All the records of random inputs, faulty ones first so that they share one healthy run."""
    by_input = defaultdict(list)
    for record in read_records(SHARED / "faults" / f"{name}.jsonl.gz"):
        if fault := record["fault"]:
            record["fault"] = f"{fault['tensor']}:{fault['index']}:{fault['bit']}"
        by_input[record["input_id"]].append(record)
    groups = list(by_input.values())
    random.Random(0).shuffle(groups)
    taken = {False: 0, True: 0}
    records = []
    for group in groups:
        for record in sorted(group, key=lambda record: not record["fault"]):
            taken[faulty := bool(record["fault"])] += 1
            if taken[faulty] <= SAMPLE:
                records.append(record)
    return records


def generated(case: Case) -> list[Record]:
    """Bit 30 of random tensors, norms and biases included, and a healthy run for every four."""
    table = output_of("cled-lab", "tensors", "--model", case.model).splitlines()
    tensors = random.Random(0).sample(list(csv.DictReader(table, delimiter="\t")), BART_SAMPLE)
    faults = [f"{tensor['tensor']}:{int(tensor['columns']) // 2}:30" for tensor in tensors]
    reference, records = Reference(case.model), []
    search = case.search | {"max_new_tokens": case.max_new}
    for index, (key, text) in enumerate(list(case.inputs().items())[: BART_SAMPLE // 4]):
        for fault in [*faults[4 * index : 4 * index + 4], None]:
            with reference.flipped(fault):
                answer = reference.text(reference.generate([text], case.max_input, search)[0])
            records.append({"input_id": key, "fault": fault, "text": answer})
    return records


def with_a_defined_order(case: Case, records: list[Record]) -> list[Record]:
    """PyTorch orders beams arbitrarily when a fault makes all scores equal or NaN."""
    reference, inputs = Reference(case.model), case.inputs()

    def collapses(record: Record) -> bool:
        with reference.flipped(record["fault"]):
            prompt = case.prefix + inputs[record["input_id"]]
            return reference.scores_collapse(prompt, case.max_input, record["text"])

    return [record for record in records if not (record["changed"] and collapses(record))]


def compare(name: str) -> list[str]:
    case = CASES[name]
    sample = generated(case) if name == "bart" else recorded(name)
    theirs = with_a_defined_order(case, sample) if "num_beams" in case.search else sample
    inputs = case.inputs()
    jobs = [
        {"id": r["input_id"], "input": inputs[r["input_id"]], "fault": r["fault"]} for r in theirs
    ]
    ours = records_of("cled-lab", "generate", *case.flags(), "--fault-field", "fault", given=jobs)
    same = defaultdict(list)
    regret_gaps = []
    for mine, reference in zip(ours, theirs, strict=True):
        equal = "".join(mine["text"].split()) == "".join(reference["text"].split())
        same[bool(reference["fault"])].append(equal)
        if not equal:
            print(f"{name} {mine['id']} {reference['fault']}", file=sys.stderr)
            print(f"  cled-lab {mine['text']!r}\n  PyTorch  {reference['text']!r}", file=sys.stderr)
        elif reference.get("changed"):
            regret_gaps.append(abs(mine["regret"] - reference["regret"]))
    counts = [same[False], same[True], [gap < 0.1 for gap in regret_gaps]]
    left_out = len(sample) - len(theirs)
    return [name, *(f"{sum(hits)} of {len(hits)}" for hits in counts), str(left_out)]


if __name__ == "__main__":
    print_table(
        ["Case", "Healthy, same text", "Faulty, same text", "Regret within 0.1", "Left out"],
        (compare(name) for name in sys.argv[1:] or CASES),
    )
