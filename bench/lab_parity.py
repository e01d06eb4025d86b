"""cled-lab's texts beside those that PyTorch wrote into the shared faults. Names pick cases.

The case `bart` has no such file, so PyTorch runs here.
"""

import csv
import random
import sys
from collections import defaultdict

import torch
from cases import BART, SHARED_CASES, Case
from common import output_of, print_table, records_of
from corpora import SHARED, Record, read_records

from cled.torch import Subject, flipped

SAMPLE = 200  # Healthy records of each case, and as many faulty ones.
BART_SAMPLE = 40
CASES = SHARED_CASES | {"bart": Case(BART, "news/cnndm_test", "", 128, 32)}


def subject_of(case: Case) -> Subject:
    sizes: Record = {"max_input": case.max_input, "max_new": case.max_new}
    return Subject.load(case.model, prefix=case.prefix, search=case.search, **sizes)


def text_of(subject: Subject, text: str) -> str:
    return subject.decode(subject.answer([text])[0])


def scores_collapse(subject: Subject, text: str, answer: str) -> bool:
    """Whether the scores along an encoder-decoder's answer are ever all equal, or NaN."""
    labels = subject.tokenizer([answer], return_tensors="pt")["input_ids"]
    with torch.inference_mode():
        scores = subject.model(torch.tensor([subject.encode(text)]), labels=labels).logits[0]
    scores = scores.log_softmax(-1)
    return not (scores.amax(-1) > scores.amin(-1)).all()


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
    subject, records = subject_of(case), []
    for index, (key, text) in enumerate(list(case.inputs().items())[: BART_SAMPLE // 4]):
        for fault in [*faults[4 * index : 4 * index + 4], None]:
            with flipped(subject.model, fault):
                answer = text_of(subject, text)
            records.append({"input_id": key, "fault": fault, "text": answer})
    return records


def explain(case: Case, differing: list[tuple[Record, Record]]) -> list[str]:
    """How many have scores that all tie or are NaN, and how many PyTorch does not repeat."""
    if not differing:
        return ["", ""]
    subject, inputs = subject_of(case), case.inputs()
    collapsed = unsteady = 0
    for mine, recorded_run in differing:
        text = inputs[recorded_run["input_id"]]
        with flipped(subject.model, recorded_run["fault"]):
            again = text_of(subject, text)
            collapses = "num_beams" in case.search and scores_collapse(subject, text, again)
        collapsed += collapses
        unsteady += not same_text(again, recorded_run["text"])
        texts = {"cled-lab": mine["text"], "recorded": recorded_run["text"], "PyTorch": again}
        print(
            recorded_run["fault"],
            collapses,
            *(f"\n  {k:9}{v!r}" for k, v in texts.items()),
            file=sys.stderr,
        )
    return [str(collapsed), str(unsteady)]


def same_text(one: str, other: str) -> bool:
    return "".join(one.split()) == "".join(other.split())


def compare(name: str) -> list[str]:
    case = CASES[name]
    theirs = generated(case) if name == "bart" else recorded(name)
    inputs = case.inputs()
    jobs = [
        {"id": r["input_id"], "input": inputs[r["input_id"]], "fault": r["fault"]} for r in theirs
    ]
    ours = records_of("cled-lab", "generate", *case.flags(), "--fault-field", "fault", given=jobs)
    same = defaultdict(list)
    regret_gaps = []
    differing = []
    for mine, reference in zip(ours, theirs, strict=True):
        equal = same_text(mine["text"], reference["text"])
        same[bool(reference["fault"])].append(equal)
        if not equal:
            differing.append((mine, reference))
        elif reference.get("changed"):
            regret_gaps.append(abs(mine["regret"] - reference["regret"]))
    counts = [same[False], same[True], [gap < 0.1 for gap in regret_gaps]]
    return [name, *(f"{sum(hits)} of {len(hits)}" for hits in counts), *explain(case, differing)]


if __name__ == "__main__":
    print_table(
        [
            "Case",
            "Healthy, same text",
            "Faulty, same text",
            "Regret within 0.1",
            "Differ: scores collapse",
            "Differ: so does PyTorch",
        ],
        (compare(name) for name in sys.argv[1:] or CASES),
    )
