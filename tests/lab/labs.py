"""What the lab's tests share."""

import csv
import random

import pytest
from conftest import DATA, ROOT, as_lines, parse_lines, read_lines, run

MODELS = DATA / "models"
INPUTS = ROOT / "examples" / "inputs.jsonl"
TINY = ["--model", MODELS / "t5-gated", "--max-new", 10]


def lab(*arguments, **options):
    return run("cled-lab", *arguments, **options)


def refusal(*arguments, **options):
    return lab(*arguments, status=2, **options).stderr


def generate(*arguments, **options):
    return parse_lines(lab("generate", *arguments, **options).stdout)


def read_faults(campaign):
    """Without the first row, which is the healthy pass."""
    return list(csv.DictReader((campaign / "faults.csv").read_text().splitlines()))[1:]


def rounded(records):
    """For comparing with records whose regrets were summed in another order."""
    return [r | {"regret": pytest.approx(r["regret"], abs=0.01, rel=1e-4)} for r in records]


def results_of(campaign):
    return [(campaign / name).read_text() for name in ("records.jsonl", "faults.csv")]


def assert_keeps(campaign, stored):
    """That it has every record and column of a stored campaign, whatever it has gained."""
    for read in (lambda folder: read_lines(folder / "records.jsonl"), read_faults):
        for now, before in zip(read(campaign), read(stored), strict=True):
            assert before.items() <= now.items()


def write_inputs(file, count, prefix=""):
    """The references are the tiny model's own healthy answers, so a fault can lower a score."""
    words = " ".join(record["input"] for record in read_lines(INPUTS)).split()
    chance = random.Random(0)
    inputs = [{"id": i, "input": " ".join(chance.sample(words, 6))} for i in range(count)]
    answers = generate(*TINY, "--prefix", prefix, "--inputs", "-", given=as_lines(inputs))
    pairs = zip(inputs, answers, strict=True)
    file.write_text(as_lines(record | {"reference": answer["text"]} for record, answer in pairs))
    return file
