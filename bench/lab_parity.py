"""cled-lab's texts beside those that PyTorch wrote into the shared faults. Names pick cases."""

import random
import sys
from collections import defaultdict

from common import SHARED, print_table, records_of
from corpora import Record, read_records
from lab_cases import CASES

FAULTY_PER_CASE = 200


def fault_name(record: Record) -> str | None:
    fault = record["fault"]
    return f"{fault['tensor']}:{fault['index']}:{fault['bit']}" if fault else None


def sample(name: str) -> list[Record]:
    """All the records of random inputs, faulty ones first so that they share one healthy run."""
    by_input = defaultdict(list)
    for record in read_records(SHARED / "faults" / f"{name}.jsonl.gz"):
        by_input[record["input_id"]].append(record)
    groups = [group for group in by_input.values() if any(record["fault"] for record in group)]
    random.Random(0).shuffle(groups)
    records: list[Record] = []
    while groups and sum(bool(record["fault"]) for record in records) < FAULTY_PER_CASE:
        records += sorted(groups.pop(), key=lambda record: not record["fault"])
    return records


def compare(name: str) -> list[str]:
    case, theirs = CASES[name], sample(name)
    inputs = case.inputs()
    jobs = [
        {"id": r["input_id"], "input": inputs[r["input_id"]], "fault": fault_name(r)}
        for r in theirs
    ]
    ours = records_of("cled-lab", "generate", *case.flags(), "--fault-field", "fault", given=jobs)
    same = defaultdict(list)
    regret_gaps = []
    for mine, reference in zip(ours, theirs, strict=True):
        equal = "".join(mine["text"].split()) == "".join(reference["text"].split())
        same[bool(reference["fault"])].append(equal)
        if not equal:
            print(f"{name} {mine['id']} {fault_name(mine)}", file=sys.stderr)
            print(f"  cled-lab {mine['text']!r}\n  PyTorch  {reference['text']!r}", file=sys.stderr)
        elif reference["changed"]:
            regret_gaps.append(abs(mine["regret"] - reference["regret"]))
    counts = [same[False], same[True], [gap < 0.1 for gap in regret_gaps]]
    return [name, *(f"{sum(hits)} of {len(hits)}" for hits in counts)]


if __name__ == "__main__":
    print_table(
        ["Case", "Healthy, same text", "Faulty, same text", "Changed alike, regret within 0.1"],
        [compare(name) for name in sys.argv[1:] or CASES],
    )
