"""Runs the fault campaigns of cases.py, for training and for evaluation; names pick some of them.

Each writes NAME.jsonl.gz in datasets/campaigns/ or datasets/evaluation/, and a uniform one also
datasets/tallies/NAME.csv. Each takes some minutes. A stopped run resumes.
"""

import csv
import gzip
import json
import random
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from cases import CAMPAIGNS, DEPLOYMENT, EVALUATIONS, KINDS, MATRICES, Campaign, Case
from corpora import BUILD, DATASETS, Record, part_of, read_records, write_records
from fault_runs import campaign_runs, departure, shared_runs, study_runs

FAULTS_PER_INPUT = 2
# Nearly all faults of deployment change the output, so a tally of those needs fewer.
DEPLOYMENT_SHARE = 5
KEPT = ["input_id", "text", "label", "regret", "tokens", "cut", "group", "kind", "onset"]
WORK = BUILD / "campaigns"


def shuffled_inputs(name: str, case: Case) -> list[Record]:
    inputs = sorted({text: key for key, text in case.inputs().items()}.items())
    if name in EVALUATIONS and not case.has_own_prompts:
        # Neither a campaign nor the detector's real text may have met them.
        used = {run["input_id"] for run in [*shared_runs(), *campaign_runs(), *study_runs()]}
        inputs = [(t, key) for t, key in inputs if key not in used and part_of(key) == "held out"]
    random.Random(name).shuffle(inputs)
    return [{"id": key, "input": text} for text, key in inputs]


def run_lab(
    command: str, case: Case, inputs: list[Record], work: Path, *flags: object
) -> list[Record]:
    """Keeps its results in `work`."""
    listed = work.with_name(f"{work.name}.jsonl")
    write_records(listed, inputs)
    whole = list(map(str, [BUILD / "cled-lab", command, *case.flags(), *flags]))
    with listed.open() as lines:
        if command == "inject":
            subprocess.run([*whole, "--out", work], stdin=lines, check=True)
        elif not (work / "records.jsonl").exists():
            done = subprocess.run(whole, stdin=lines, stdout=subprocess.PIPE, check=True)
            replace_file(work / "records.jsonl", done.stdout)
    return list(read_records(work / "records.jsonl"))


def replace_file(file: Path, content: bytes) -> None:
    file.parent.mkdir(exist_ok=True)
    partial = file.with_suffix(".partial")
    partial.write_bytes(content)
    partial.replace(file)


def of_kind(kind: str, runs: list[Record]) -> Iterator[Record]:
    """The healthy runs, and those that a fault changed."""
    healthy = {run["input_id"]: run["text"] for run in runs if not run["fault"]}
    for run in runs:
        if not run["fault"]:
            yield run
        elif run["changed"]:
            yield run | {"kind": kind} | departure(run["text"], healthy[run["input_id"]])


def float_runs(name: str, campaign: Campaign) -> Iterator[Record]:
    """Random flips are nearly all harmless, so these set bit 30, or a lower bit of a big weight."""
    inputs = shuffled_inputs(name, campaign.case)
    top = campaign.inputs * 2 // 3
    # Most of the other models' weights with a 0 in bit 27 are tiny, and stay so.
    lower = "27-29" if "t5" in campaign.case.model else "28-29"
    for bits, chosen in [("30", inputs[:top]), (lower, inputs[top : campaign.inputs])]:
        flags = [
            *("--faults", FAULTS_PER_INPUT * len(chosen), "--inputs-per-fault", 1),
            *("--bits", bits, "--direction", "0to1", "--roles", MATRICES),
            *("--onset", campaign.onset, "--seed", 1 + list(CAMPAIGNS).index(name)),
        ]
        yield from run_lab("inject", campaign.case, chosen, WORK / f"{name}-{bits}", *flags)


def stratified_flips(case: Case, chance: random.Random) -> Iterator[str]:
    """In linear layers, by their size: half in bit 30, a quarter in bit 31 or 20 to 29, and a
    quarter that set one of bits 26 to 29 in a weight of magnitude 2 or more."""
    import torch  # Only these campaigns need it.

    from cled.torch import Subject

    weights = {
        f"{name}.weight": module.weight.data.flatten()
        for name, module in Subject.load(case.model).model.named_modules()
        if isinstance(module, torch.nn.Linear)
    }
    large = {name: (values.abs() >= 2).nonzero().flatten() for name, values in weights.items()}
    while True:
        stratum = chance.choice(["top", "top", "other", "raise"])
        names = [name for name in weights if stratum != "raise" or len(large[name])]
        (name,) = chance.choices(names, [len(weights[name]) for name in names])
        index, bits = chance.randrange(len(weights[name])), [30]
        if stratum == "other":
            bits = [31, *range(20, 30)]
        elif stratum == "raise":
            index = int(large[name][chance.randrange(len(large[name]))])
            stored = int(weights[name][index].view(torch.int32))
            bits = [bit for bit in range(26, 30) if not stored >> bit & 1]
        yield f"{name}:{index}:{chance.choice(bits)}"


def stratified_runs(name: str, campaign: Campaign) -> Iterator[Record]:
    """Each fault is used once."""
    inputs = shuffled_inputs(name, campaign.case)[: campaign.inputs]
    flips = stratified_flips(campaign.case, random.Random(name))
    jobs = [
        given | {"fault": fault}
        for place, given in enumerate(inputs)
        # With the healthy run last, all of an input's runs share it.
        for fault in [*(next(flips) for _ in range(place, campaign.faults, len(inputs))), None]
    ]
    del flips  # It holds the model.
    runs = run_lab("generate", campaign.case, jobs, WORK / name, "--fault-field", "fault")
    return of_kind("f32", runs)


def tally(kind: str, folder: Path, runs: list[Record]) -> str:
    """A fault that would begin after the end of its answer does not count."""
    lengths = [run["tokens"] for run in runs if not run["fault"]]
    faults = list(csv.DictReader((folder / "faults.csv").read_text().splitlines()))[1:]
    struck = [
        fault
        for place, fault in enumerate(faults)
        if int(fault.get("fault", "").partition("@")[2] or 0) < lengths[place % len(lengths)]
    ]
    counts = (sum(int(fault[column]) for fault in struck) for column in ("changed", "harmful"))
    return ",".join(map(str, [kind, len(struck), *counts]))


def runs_by_kind(name: str, campaign: Campaign) -> Iterator[Record]:
    inputs = shuffled_inputs(name, campaign.case)
    tallies = ["kind,outputs,changed,harmful"]
    for place, kind in enumerate(campaign.kinds):
        first = place * campaign.inputs
        chosen = [inputs[at % len(inputs)] for at in range(first, first + campaign.inputs)]
        fewer = campaign.uniform and kind in DEPLOYMENT
        flags = [
            *KINDS[kind].flags.split(),
            *([] if campaign.uniform else KINDS[kind].aim.split()),
            *(["--onset", campaign.onset] if campaign.onset else []),
            *("--faults", campaign.faults // (DEPLOYMENT_SHARE if fewer else 1)),
            *("--inputs-per-fault", 1, "--seed", random.Random(name + kind).randrange(10**6)),
        ]
        folder = WORK / f"{name}-{kind.replace(' ', '-')}"
        runs = run_lab("inject", campaign.case, chosen, folder, *flags)
        tallies.append(tally(kind, folder, runs))
        yield from of_kind(kind, runs)
    if campaign.uniform:
        replace_file(DATASETS / "tallies" / f"{name}.csv", "\n".join([*tallies, ""]).encode())


def store(file: Path, runs: Iterable[Record]) -> None:
    """A run that came twice is kept once."""
    kept = ({key: run[key] for key in KEPT if key in run} for run in runs)
    lines = dict.fromkeys(json.dumps(run, ensure_ascii=False) + "\n" for run in kept)
    replace_file(file, gzip.compress("".join(lines).encode(), mtime=0))


def main() -> None:
    known = CAMPAIGNS | EVALUATIONS
    if unknown := [name for name in sys.argv[1:] if name not in known]:
        sys.exit(f"there is no campaign {unknown[0]}; name one of {', '.join(known)}")
    WORK.mkdir(exist_ok=True)
    for name in sys.argv[1:] or known:
        campaign = known[name]
        make = (
            runs_by_kind if campaign.kinds else stratified_runs if campaign.faults else float_runs
        )
        folder = DATASETS / ("evaluation" if name in EVALUATIONS else "campaigns")
        store(folder / f"{name}.jsonl.gz", make(name, campaign))


if __name__ == "__main__":
    main()
