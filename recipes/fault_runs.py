"""Outputs of real models, healthy and under real bit flips."""

from collections.abc import Iterator
from dataclasses import replace

from cases import CAMPAIGNS, SHARED_CASES, Case
from corpora import DATASETS, SHARED, Record, files_in, name_of, part_of, read_records

HARMFUL_REGRET = 5.0
STUDY_CASES = {
    "t5_summary": SHARED_CASES["t5_beam"],
    "t5_translation": SHARED_CASES["t5_de_en"],
}


def described(runs: Iterator[Record], source: str, case: Case) -> Iterator[Record]:
    inputs = case.inputs()
    if case.data.startswith("news/"):
        inputs |= replace(case, data="news/cnndm_test").inputs()
    for line, run in enumerate(runs, start=1):
        given = inputs[run["input_id"]]
        yield run | {
            "id": f"{source}:{line}",
            "source": source,
            "model": case.model,
            "prompt": case.prefix + given,
            "harmful": bool(run["label"]) and run["regret"] >= HARMFUL_REGRET,
            # A chat prompt has an id for each model that answered it.
            "part": part_of(given if case.data.startswith("chat/") else run["input_id"]),
        }


def shared_runs() -> Iterator[Record]:
    """PyTorch's healthy runs and those that a fault changed, labelled as the paper labels them."""
    for file in files_in(SHARED / "faults"):
        runs = (
            run | {"label": int(bool(f)), "group": f and f"{f['tensor']}:{f['index']}:{f['bit']}"}
            for run in read_records(file)
            if not (f := run["fault"]) or run["changed"]
        )
        yield from described(runs, name_of(file), SHARED_CASES[name_of(file)])


def campaign_runs() -> Iterator[Record]:
    for file in files_in(DATASETS / "campaigns"):
        yield from described(read_records(file), name_of(file), CAMPAIGNS[name_of(file)].case)


def study_runs(*names: str) -> list[Record]:
    """The data sets that `cled-lab study` made; all of them by default."""
    return [
        run for name in names or STUDY_CASES for run in read_records(DATASETS / f"{name}.jsonl.gz")
    ]


def described_study_runs() -> Iterator[Record]:
    for name, case in STUDY_CASES.items():
        yield from described(iter(study_runs(name)), f"study/{name}", case)
